#!/bin/bash
# A parameter's estimate is shown by name, and what lyapd remembers outlasts a new tolerance.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"
servo=(-c servo.yaml --set shm.name= --set udp.listen=127.0.0.1:0 --set sensors.timeout=60)
state=state/servo/state.json
echo '{plant: plant.yaml, name: servo}' >servo.yaml

# start J: a daemon whose plant has this inertia.
start() {
    cat >plant.yaml <<END
parameters: {J: $1}
inputs: {u: {min: -2, max: 2}}
states: {theta: {rate: omega}, omega: {rate: (1 - wear)*u/J}}
context: {wear: {range: [0, 0.5]}}
outputs: [theta, omega]
END
    lyapd "${servo[@]}" &
    daemon=$!
    until lyapctl status -n servo --json >status.json 2>/dev/null; do
        kill -0 "$daemon"
        sleep 0.02
    done
}

# remembers CONTEXT J EXPECTED: with no frames, a run passes on what it took from the last.
remembers() {
    jq ".context = $1" "$state" >edited.json
    cp edited.json "$state"
    start "$2"
    kill "$daemon" && wait "$daemon"
    jq -e ".context == $3" "$state"
}

start 0.5
kill "$daemon" && wait "$daemon"
remembers '[0.375]' '{value: 0.5, tolerance: 20%}' '[0.375, 0.5]'
remembers '[0.375, 0.5625]' '{value: 0.5, tolerance: 20%}' '[0.375, 0.5625]'
remembers '[0.375, 0.5625]' '{value: 0.25, tolerance: 20%}' '[0.375, 0.25]'
remembers '[0.375, 0.25]' 0.25 '[0.375]'

start '{value: 0.5, tolerance: 20%, unit: kg m^2}'
echo '{duration: 0.3}' >still.yaml
lyapctl sim "${servo[@]}" --set "udp.listen=$(jq -r '.listen | ltrimstr("udp://")' status.json)" \
    --quiet still.yaml
lyapctl status -n servo | tee status.txt
grep -Eq '\bJ\b.*0\.[456].*kg m\^2' status.txt
sed -i 's/J: .*/J: 0.5}/' plant.yaml
expect 1 'need a restart' lyapctl reload -n servo
