#!/bin/bash
# What lyapd 0.1.0 stored opens whole, with the values that it had. tests/stored/make made it.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"
stored=$top/tests/stored/0.1.0
rod=(-c "$top/tests/stored/rod.yaml" --set shm.name= --set udp.listen=127.0.0.1:0)

# same_columns OLD NEW: every column of the first CSV file is in the second, with its values.
same_columns() {
    python3 - "$@" <<'END'
import csv, sys
old, new = (list(csv.DictReader(open(path))) for path in sys.argv[1:])
assert old and len(old) == len(new), (len(old), len(new))
for was, now in zip(old, new):
    assert was.items() <= now.items(), was.items() - now.items()
END
}

# V is scaled at load, so it is compared as a share of the first point's.
check_models() {
    local model
    for model in designed trained imported; do
        printf '{"x": %s}\n' '[0.1, 0, 0]' '[-0.4, 1.5, 0.5]' '[0.02, -3, 1]' |
            lyapctl query -c "$stored/conf/dc-motor.yaml" --set "model=$stored/$model.safetensors" \
                >answers
        jq -en --slurpfile was "$stored/$model.answers.jsonl" --slurpfile now answers '
            def figures: .[0].V as $V | map(.policy[], (.V, .grad_z[], .grad_c[]) / $V);
            [($was, $now) | figures] | transpose |
                length == 15 and all(.[0] - .[1] | fabs < 1e-4)'
    done
}

check_logs() {
    lyapctl export "$stored/telemetry.jsonl" >ticks.csv
    same_columns "$stored/telemetry.csv" ticks.csv
    lyapctl export --type summary "$stored/history.jsonl" >seconds.csv
    printf '%s\n' ticks,certified,safe 50,50,0 36,0,36 >expected.csv
    same_columns expected.csv seconds.csv
    local log
    for log in "$stored"/{telemetry,history}.jsonl; do
        expect 0 '86 ticks' lyapctl tail "$log"
        grep -q 'certified  *58.14 %' output
        grep -q 'reloaded rod.yaml' output
        expect 0 'alarm: silence' lyapctl report "$log" -o -
        grep -q 58.14 output
    done
}

check_episodes() {
    lyapctl eval --merge "$stored/episodes.jsonl" -f csv >episodes.csv
    same_columns "$stored/episodes.csv" episodes.csv
    expect 0 '0.1123 (0.028)' lyapctl report "$stored/episodes.jsonl" -o -
}

# This release may decide otherwise, which is a finding, but the log is what happened.
check_recording() {
    lyapctl replay "$stored/rod.lyrec" >output || (($? == 3))
    grep -q 'replayed 87 ticks, 0 to 86; gaps: 0' output
    grep -q 'recorded by lyapd 0.1.0' output
    lyapctl replay --log "$stored/rod.lyrec" | lyapctl export - | sed 2d >replayed.csv
    cut -d, -f1-6,8-14 "$stored/telemetry.csv" >expected.csv
    same_columns expected.csv replayed.csv
}

# start_with FILE LATCH: a daemon that finds this as its state.json is latched.
start_with() {
    mkdir -p state/rod
    cp "$stored/$1" state/rod/state.json
    chmod u+w state/rod/state.json
    rm -f log.jsonl
    lyapd "${rod[@]}" --set telemetry.path=log.jsonl &
    daemon=$!
    until lyapctl status -n rod --json >status.json 2>/dev/null; do
        kill -0 "$daemon"
        sleep 0.02
    done
    jq -e --arg latch "$2" '.latch == $latch' status.json
}

# While the loop is stopped nothing tells of the wear, so its estimate is the one remembered.
check_state() {
    start_with state-running.json crash
    kill "$daemon" && wait "$daemon"
    start_with state.json silence
    echo '{duration: 0.6, start: {T: 70}}' >still.yaml
    lyapctl sim "${rod[@]}" --set "udp.listen=$(jq -r '.listen | ltrimstr("udp://")' status.json)" \
        --quiet still.yaml
    kill "$daemon" && wait "$daemon"
    jq -se 'map(select(.type == "tick")) | length > 0 and all(.enable | not)' log.jsonl
    jq -e '.latch == "silence" and (.context[0] - 70 | fabs < 1) and
        (.context[1] - 0.647 | fabs < 0.01)' state/rod/state.json
}

# CONTROLLER SCENARIO...
runs() {
    lyapctl check -c "$stored/conf/$1" >/dev/null || (($? == 3))
    lyapctl eval -c "$stored/conf/$1" -e 0 --controllers certified -f csv "${@:2}" >rows
    (($(wc -l <rows) == $#))
}

check_settings() {
    local scenarios=$stored/conf/scenarios controller
    runs actuator.yaml "$scenarios"/[abc].yaml
    runs cart-pole.yaml "$scenarios/cart-pole-release.yaml"
    runs gearmotor.yaml "$scenarios"/gearmotor-*.yaml
    runs grid.yaml "$scenarios"/grid-*.yaml
    runs starter/controller.yaml "$stored/conf/starter/scenario.yaml"
    for controller in dc-motor three-sensors torque-pendulum; do
        lyapctl check -c "$stored/conf/$controller.yaml" >/dev/null || (($? == 3))
    done
}

set -E
check_models
check_logs
check_episodes
check_recording
check_state
check_settings
