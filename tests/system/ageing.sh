#!/bin/bash
# A machine that wears faster than declared: the daemon forecasts its end, warns, and remembers.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign life 1 1 --only '^pump-(hard-)?fast'

cat >plant.yaml <<'END'
inputs: {u: {min: -4, max: 4}}
states: {x: {rate: 50*((1 - W)*u - x), setpoint: 1, noise: 0.002}}
context: {W: {range: [0, 0.6], initial: 0, spread: 0.05, rate: 0.005}}
outputs: [x]
END
cat >valve.yaml <<'END'
{plant: plant.yaml, name: valve, udp: {listen: '127.0.0.1:0'}, realtime: {required: false},
 estimator: {exact: true}, sensors: {timeout: 60}}
END

# start CLOCK
start() {
    lyapd -c valve.yaml --set "clock.mode=$1" --set "telemetry.path=$1.jsonl" &
    daemon=$!
    until lyapctl status -n valve --json >status.json 2>/dev/null; do
        kill -0 "$daemon"
        sleep 0.02
    done
}

# run CLOCK SECONDS
run() {
    echo "{duration: $2, pace: {W: 3}, sensors: {noise: declared}}" >fast.yaml
    lyapctl sim -c valve.yaml --set "clock.mode=$1" --quiet fast.yaml \
        --set "udp.listen=$(jq -r '.listen | ltrimstr("udp://")' status.json)"
}

# The truth ends at 40 s.
start lockstep
jq -e '.life | .expected == null and .least == null and .known == false' status.json
run lockstep 34
lyapctl status -n valve --json | jq -e '.life | .least < 6 and 6 < .most and .short and
    .end == "context_range" and .variable == "W" and (.pace[0] - 3 | fabs) < 0.15'
expect 0 'until W leaves its range' lyapctl status -n valve
expect 0 'lyapd_life_short{name="valve"} 1' lyapctl status -n valve --prometheus
grep -Eq '^lyapd_life_seconds\{name="valve",statistic="expected"\} [56]\.' output
grep -Eq '^lyapd_wear_pace\{name="valve",variable="W"\} [23]' output
expect 0 reloaded lyapctl reload -n valve
lyapctl status -n valve --json | jq -e '.life.watched > 33 and .life.expected < 7'
kill "$daemon" && wait "$daemon"
jq -ne 'first(inputs | select(.type == "slow" and .t >= 20)).life.expected - 20 | fabs < 3' \
    lockstep.jsonl
jq -ne 'isempty(inputs | select(.event == "alarm"))' lockstep.jsonl
jq -ne '[inputs | select(.event == "life").t] | length == 1 and .[0] > 25 and .[0] < 33' \
    lockstep.jsonl
lyapctl report lockstep.jsonl -o page.html
for text in '>Remaining life, as forecast<' '>Pace of wear<' 'until W leaves its range'; do
    grep -qF "$text" page.html
done

# Only a run in real time has a state file and a trend.
start frame
run frame 1.5
kill "$daemon" && wait "$daemon"
state=state/valve/state.json
jq .life "$state" >learnt.json
start frame
jq -e --slurpfile learnt learnt.json \
    '.life | .known and .expected == $learnt[0].forecast.expected and .watched > 0' status.json
kill "$daemon" && wait "$daemon"
jq .life "$state" | diff - learnt.json
jq -ne 'last(inputs | select(.type == "summary")) | .life.known and .context[0] > 0' \
    state/valve/trend.jsonl
expect 0 '>Pace of wear<' lyapctl report state/valve/trend.jsonl -o -

# Damage to what was learnt loses only that.
jq '.life.blocks[0].level = "?"' "$state" >edited.json
cp edited.json "$state"
start frame
jq -e '.life.known == false and .latch == null' status.json

echo 'pace: {x: 2}' >state.yaml
expect 1 "state.yaml:1:8: the plant has no context value 'x'" lyapctl eval -c valve.yaml state.yaml
