#!/bin/bash
# Through the real daemon, the gearmotor's sound PD loop raises no alarm, of the probes either.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

controller=(-c "$top/conf/gearmotor.yaml" --set clock.mode=lockstep)
start_daemon log.jsonl "${controller[@]}" --set udp.listen=127.0.0.1:0
lyapctl sim "${controller[@]}" --set "$daemon_channel" --json -q \
    "$top/conf/scenarios/gearmotor-steps.yaml"
stop_daemon
[ "$(grep -c '"certified":true' log.jsonl)" -gt 1590 ]
if grep -E '"event":"(alarm|probe)"' log.jsonl | grep -v '"reason":"uncertain"'; then exit 1; fi
