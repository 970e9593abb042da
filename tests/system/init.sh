#!/bin/bash
# lyapctl init: what it writes closes the loop, and it overwrites nothing.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed at line $LINENO" >&2' ERR
cd "$work"

lyapctl() { "$LYAP_BUILD/lyapctl" "$@"; }

lyapctl init rig >/dev/null
diff -r rig "$LYAP_SOURCE/conf/starter"
cd rig
lyapctl check -c controller.yaml >/dev/null
lyapctl eval -c controller.yaml --controllers certified -e 0-1 -f csv scenario.yaml >scores.csv
awk -F, 'NR == 1 { for (k = 1; k <= NF; k++) if ($k == "certified") column = k }
    NR == 2 { good = column && $column > 99 } END { exit !good }' scores.csv

rm plant.yaml
echo mine >scenario.yaml
if lyapctl init 2>refusal; then exit 1; fi
grep -q 'exists, so nothing was written' refusal
[ ! -e plant.yaml ]
[ "$(cat scenario.yaml)" = mine ]
