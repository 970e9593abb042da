#!/bin/bash
# lyapctl init: what it writes closes the loop, and it overwrites nothing.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

lyapctl init rig >/dev/null
diff -r rig "$LYAP_SOURCE/conf/starter"
cd rig
lyapctl check -c controller.yaml >/dev/null
lyapctl eval -c controller.yaml --controllers certified -e 0-1 -f csv scenario.yaml >scores.csv
awk -F, 'NR == 1 { for (k = 1; k <= NF; k++) if ($k == "certified") column = k }
    NR == 2 { good = column && $column > 99 } END { exit !good }' scores.csv

rm plant.yaml
echo mine >scenario.yaml
expect 1 'exists, so nothing was written' lyapctl init
[ ! -e plant.yaml ]
[ "$(cat scenario.yaml)" = mine ]
