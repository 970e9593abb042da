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

# Dry friction turns one probe off, and what `check` prints must not turn it on again.
lyapctl check -c "$top/conf/gearmotor.yaml" --set estimator.exact=true >checked.yaml
expect 0 '# probes.lipschitz is not set' lyapctl check -c checked.yaml
expect 0 'probes.lipschitz: 50' lyapctl check -c checked.yaml --set probes.lipschitz=50
