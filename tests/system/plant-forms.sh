#!/bin/bash
# Sampled matrices in check; and a curve, feedthrough, a late sensor and a setpoint on a sum, all at
# once, through lyapd and then fit.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

echo '{plant: plant.yaml, clock: {fast_hz: 100, mode: lockstep}, shm: {name: forms}}' >loop.yaml
printf '%s\n' 'inputs: {u: {min: -10, max: 10}}' 'A: [1 0.005; 0 1]' 'B: [1.25e-5; 0.005]' >plant.yaml
lyapctl check -c loop.yaml >shown 2>&1 || true
grep -q 'look sampled' shown
echo 'dt: 0.005' >>plant.yaml
expect 0 '# APPROVED' lyapctl check -c loop.yaml
[[ $(<output) != *'look sampled'* ]]

cat >plant.yaml <<'END'
parameters:
  k: {value: 0.12, tolerance: 50%}
  b: {value: 2.5, tolerance: 50%}
inputs: {V: {min: 0, max: 10}}
let: {flow: k*V^2 - x1}
states:
  x1: {rate: flow}
  x2: {rate: x1 - b*x2}
outputs:
  y: {value: x1 + x2, setpoint: 3, scale: 3, noise: 0.003, delay: 0.05}
  flow: {noise: 0.02}
END
cat >moves.yaml <<'END'
parameters: {k: 0.1, b: 2}
sensors: {noise: declared}
duration: 20
events: [{at: 2, setpoint: {y: 5}}, {at: 8, setpoint: {y: 2}}, {at: 14, setpoint: {y: 4}}]
END
lyapd -c loop.yaml --set telemetry.path=log.jsonl --set recorder.mode=continuous 2>daemon.txt &
lyapctl sim -c loop.yaml -q moves.yaml >/dev/null
kill $! && wait
# At rest y = 1.5 x1 = 0.15 V^2, so 4 needs 5.16 V.
jq -es 'map(select(.type == "tick" and .enable)) | last | .certified and (.u[0] - 5.16 | fabs) < 0.1' log.jsonl
recordings=$(dirname "$(find "$LYAP_STATE_DIR" -name '*.lyrec' -path '*/recordings/*' | head -n 1)")
expect 0 'no difference' lyapctl replay "$recordings"
lyapctl fit -c loop.yaml "$recordings" -o fitted.yaml -r found.jsonl >shown
jq -es --argjson truth '{"k": 0.1, "b": 2, "(delay)": 0}' '
    (map(select(.type == "fit_parameter")) | length == 3 and
        all((.value - $truth[.name] | fabs) <= 0.01 * $truth[.name] + 0.001)) and
    (map(select(.type == "fit_alarms")) | length > 0 and all(.alarmed == 0))' found.jsonl ||
    { cat shown && false; }
expect 0 '# APPROVED' lyapctl check -c loop.yaml --set plant=fitted.yaml
