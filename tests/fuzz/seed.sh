#!/bin/bash
# Makes each fuzz target's first inputs from the project's own files and programs.
# Usage, at the top of the tree with the build in PATH: tests/fuzz/seed.sh FOLDER
set -euo pipefail

seeds=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$seeds"
mkdir -p "$seeds"/{frames,yaml,equations,safetensors,onnx,recordings,logs}
motor=(-c conf/dc-motor.yaml)

# The manual's messages, cut to the motor's three measurements.
seed_frames() {
    grep -A1 '^    {' man/lyap-frames.7.md | tr -d '\n' | grep -o '{[^}]*}' | sed 's/\.\.\./0.5/' |
        split -l 1 - "$seeds/frames/manual-"
    echo '{"seq": 1, "y": [0.1, null, 0], "t": 2.5, "proposal": NaN, "applied": [1],
           "setpoint": 0.2, "enabled": true}' >"$seeds/frames/whole"
    head -c 80 /dev/zero >"$seeds/frames/bare-doubles"
    head -c 40 /dev/zero >"$seeds/frames/bare-floats"
}

seed_yaml() {
    cp conf/*.yaml conf/scenarios/*.yaml conf/starter/{controller,scenario}.yaml "$seeds/yaml"
    lyapctl check "${motor[@]}" | sed '1,/^$/d' >"$seeds/yaml/effective.yaml"
    cat >"$seeds/yaml/import.yaml" <<'END'
plant: plants/dc-motor.yaml
import:
  observations: {theta: theta, last: last_action, phase: sin(policy_steps)}
  history: {length: 5, lengths: {phase: 1}, layout: terms, order: newest_first, start: zeros}
  recurrent: {h_in: h_out}
END
}

seed_equations() {
    cp conf/plants/*.yaml conf/starter/plant.yaml "$seeds/equations"
    cat >"$seeds/equations/constraints.yaml" <<'END'
parameters: {gap: {value: 0.5, tolerance: 10%}, most: [1, 2, 3]}
inputs: {u: {size: 3, min: -1, max: 1}}
states: {x: {size: 3, rate: u - x, limits: [-4, 4], range: [-5, 5]}}
constraints:
  ball: sqrt(sum((x - 2)^2)) >= gap
  each: x <= most
  apart: {size: 2, value: "x[i + 1] - x[i] <= 1"}
END
}

seed_onnx() {
    LYAP_ONNX_SEEDS=$seeds/onnx import-suite
}

# A checksum is optional, and would stop every change: its key is spoilt in a copy of each model.
seed_safetensors() {
    local model
    lyapctl design "${motor[@]}" -o "$seeds/safetensors/designed"
    lyapctl train "${motor[@]}" -o "$seeds/safetensors/trained" --set train.iterations=2 \
        --set train.rounds=1 --set train.episodes=2 --set train.horizon=0.1 \
        --set train.growth=0 --set train.least_certified=0 \
        --set train.operator.channels=2 --set train.operator.head=2 --set train.icnn.width=2
    lyapctl import "${motor[@]}" -o "$seeds/safetensors/imported" \
        "$(grep -l LayerNormalization "$seeds"/onnx/* | head -n 1)"
    lyapctl import "${motor[@]}" -o "$seeds/safetensors/remembering" --set import.history.length=3 \
        "$(grep -l 'layout: elements' "$seeds"/onnx/*)"
    for model in designed trained imported remembering; do
        LC_ALL=C sed 's/"checksum"/"checkers"/' "$seeds/safetensors/$model" \
            >"$seeds/safetensors/$model-unchecked"
    done
}

seed_recordings() {
    local daemon options=("${motor[@]}" --set clock.mode=lockstep --set shm.name=seed)
    export LYAP_RUNTIME_DIR=$work LYAP_STATE_DIR=$work
    echo '{duration: 0.12, start: {theta: 0.2}}' >"$work/scenario.yaml"
    lyapd "${options[@]}" --set recorder.mode=continuous &
    daemon=$!
    lyapctl sim "${options[@]}" --quiet --wait 60 "$work/scenario.yaml" || true
    kill "$daemon"
    wait "$daemon"
    cp "$work"/*/recordings/*.lyrec tests/recordings/*.lyrec tests/stored/*/*.lyrec \
        "$seeds/recordings"
}

seed_logs() {
    local k
    {
        printf 'A title\nTime (ms),u [V],theta,omega,age,note\n'
        for k in {10..24}; do echo "$k,1.5,0.$k,,NaN,\"a, b\""; done
    } >"$seeds/logs/commas"
    tr ., ',;' <"$seeds/logs/commas" >"$seeds/logs/semicolons"
    sed -E 's/^[0-9]+/2030-01-31T10:00:&Z/' "$seeds/logs/commas" >"$seeds/logs/clock"
    {
        echo '{"type":"start","fast_hz":1,"inputs":[{"name":"u"}],"outputs":["theta","omega","age"]}'
        for k in {10..24}; do
            echo '{"type":"tick","t":'"$k"',"tick":'"$k"',"u":[1],"enable":true,"timing":{"age":1e8}}'
            echo '{"type":"slow","tick":'"$k"',"y":[0.1,null,0]}'
        done
    } >"$seeds/logs/telemetry"
}

for target in "$seeds"/*; do
    "seed_${target##*/}"
done

# A dictionary of the words that the manual sets as code: keys, functions, fields and choices.
# shellcheck disable=SC2016 # the backticks are Markdown's
grep -ohP '`\K[a-zA-Z][\w.]*(?=[`:(])' man/*.[57].md man/lyapctl-import.1.md |
    sort -u | sed 's/.*/"&"/' >"$seeds/words"
