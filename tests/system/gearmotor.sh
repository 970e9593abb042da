#!/bin/bash
# Through the real daemon, the gearmotor's sound PD loop raises no alarm, of the probes either.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$LYAP_SOURCE/scripts/common.sh"
work=$(mktemp -d)
trap 'stop_daemon; rm -rf "$work"' EXIT
trap 'echo "failed at line $LINENO" >&2' ERR
cd "$work"

controller=(-c "$top/conf/gearmotor.yaml" --set clock.mode=lockstep)
start_daemon log.jsonl "${controller[@]}" --set udp.listen=127.0.0.1:0
"$build/lyapctl" sim "${controller[@]}" --set "$daemon_channel" --json -q \
    "$top/conf/scenarios/gearmotor-steps.yaml"
stop_daemon
[ "$(grep -c '"certified":true' log.jsonl)" -gt 1590 ]
if grep -E '"event":"(alarm|probe)"' log.jsonl | grep -v '"reason":"uncertain"'; then exit 1; fi
