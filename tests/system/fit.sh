#!/bin/bash
# lyapctl fit on each kind of log, its verdict on a wrong model, and its report.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

cat >plant.yaml <<'END'
parameters:
  J: {value: 0.7, tolerance: 60%}
  b: {value: 0.6, tolerance: 80%}
inputs: {u: {min: -10, max: 10}}
states:
  x: {unit: <i>m, rate: v}
  v: {scale: 3, rate: (u - b*v)/J}
outputs: {x: {noise: 0.001}}
END
echo '{plant: plant.yaml, clock: {fast_hz: 100, mode: lockstep}, shm: {name: fit}}' >loop.yaml
cat >moves.yaml <<'END'
parameters: {J: 0.5, b: 1}
sensors: {noise: declared}
duration: 10
events: [{at: 1, setpoint: {x: 1}}, {at: 4, setpoint: {x: -1}}, {at: 7, setpoint: {x: 0.5}}]
END
lyapd -c loop.yaml --set telemetry.path=log.jsonl --set recorder.mode=continuous 2>daemon.txt &
lyapctl sim -c loop.yaml -q moves.yaml >/dev/null
kill $! && wait
recordings=$(dirname "$(find "$LYAP_STATE_DIR" -name '*.lyrec' -path '*/recordings/*' | head -n 1)")

# The same machine in open loop, stepped exactly, as a German spreadsheet would save it.
awk 'BEGIN {
    srand(1); print "Versuch 4"; print "Zeit (ms);Kraft;Weg"; decay = exp(-0.02)
    for (k = 0; k < 1000; k++) {
        u = k % 200 < 100 ? 4 : -4
        printf "%d;%g;%.5f\n", 10 * k, u, x + 0.003 * (rand() - 0.5)
        x += 0.01 * u + (v - u) * (1 - decay) / 2; v = u + (v - u) * decay
    }
}' | tr . , >sheet.csv
columns=(--columns 't=Zeit,u=Kraft,x=Weg')

finds_truth() {
    lyapctl fit -c loop.yaml "$@" -o fitted.yaml -r found.jsonl >shown
    jq -es --argjson truth '{"J": 0.5, "b": 1, "(delay)": 0}' '
        (map(select(.type == "fit_parameter")) | length == 3 and
            all((.value - $truth[.name] | fabs) <= .tolerance and .tolerance < 0.05)) and
        (map(select(.type == "fit_alarms")) | length > 0 and all(.alarmed == 0))' found.jsonl ||
        { cat shown && false; }
}
finds_truth log.jsonl
finds_truth "$recordings"
finds_truth "${columns[@]}" sheet.csv log.jsonl --validate "$recordings"
lyapctl report found.jsonl -o found.html
[ "$(grep -c '<svg' found.html)" = 9 ]
grep -qF '&#60;i&#62;m' found.html

score=(lyapctl fit -c loop.yaml --score "${columns[@]}" sheet.csv)
expect 0 'no alarm' "${score[@]}" --set plant=fitted.yaml
for mass in 0.25 0.75; do
    sed -E "s/J: \{value: [0-9.]+/J: {value: $mass/" fitted.yaml >wrong.yaml
    expect 3 ALARM "${score[@]}" --set plant=wrong.yaml
done

expect 1 'sheet.csv:2: no column' lyapctl fit -c loop.yaml sheet.csv -o fitted.yaml
expect 1 'is also the output' lyapctl fit -c loop.yaml log.jsonl -o plant.yaml
expect 2 'with -o' lyapctl fit -c loop.yaml log.jsonl
for log in log.jsonl "$recordings"; do
    expect 1 'outputs are not those of' lyapctl fit -c "$LYAP_SOURCE/conf/servo.yaml" --score "$log"
done
