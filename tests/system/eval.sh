#!/bin/bash
# lyapctl eval and report: repeatable, divisible, and safe with users' text.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

cat >plant.yaml <<'END'
inputs: {u: {min: -10, max: 10}}
states:
  x: {unit: "<m>", noise: 0.001, rate: v}
  v: {noise: 0.001, rate: u - v}
END
echo '{plant: plant.yaml, certificate: {alpha: 0.5}, weights: {x: 1, v: 1, u: 0.01}}' >controller.yaml
cat >baselines.yaml <<'END'
"=cmd,<script>": {command: {u: -40*x}}
wrong way: {command: {u: 10}}
scheduled: {lqr: {x: 10, v: 3}}
" =1+1": {command: {u: 10}}
eager: {set: {weights.x: 1000}}
END
cat >scenario.yaml <<'END'
baselines: baselines.yaml
episodes: 6
duration: 3
start: {x: {uniform: [0.5, 1], sign: random}}
sensors: {noise: declared}
score: {diverged: 5}
END
run=(eval -c controller.yaml scenario.yaml)

lyapctl "${run[@]}" -j 1 -f json -o whole.jsonl >whole.json
lyapctl "${run[@]}" -j 3 -f json | cmp - whole.json
{
    lyapctl "${run[@]}" --each -f json -e 4-5
    lyapctl "${run[@]}" --each -f json -e 0-3
} | lyapctl eval --merge -f json - | cmp - whole.json

# With noise and delay, the policy does worse on the readings than on the estimate.
lyapctl "${run[@]}" --set sensors.delay=0.1 --controllers bare,raw -f json |
    jq -e 'map(.controller) == ["bare", "raw"] and .[0].mean.effort > .[1].mean.effort'

# Means, spreads and dominance, computed again from the episodes' lines.
jq -e --slurpfile lines whole.jsonl 'length == 7 and all(.[]; . as $row
    | [$lines[] | select(.controller == $row.controller)] as $own
    | [$own[] | select(.diverged | not) | .effort] as $effort
    | .episodes == 6 and .diverged == 6 - ($effort | length)
    and ($effort == [] or (($effort | add / length) as $mean
        | (.mean.effort - $mean | fabs) < 1e-9
        and (.spread.effort - ([$effort[] | pow(. - $mean; 2)] | add / 5 | sqrt) | fabs) < 1e-9
        and .dominated == ([$own[] | . as $ours | select(any($lines[];
            .baseline and .episode == $ours.episode and (.diverged | not)
            and .overshoot <= $ours.overshoot and .effort < $ours.effort))] | length))))' whole.json
jq -e 'INDEX(.controller) | .["wrong way"].diverged == 6 and .["=cmd,<script>"].dominated == 6
    and .eager.mean.rmse < .certified.mean.rmse and .certified.bound > 0' whole.json

lyapctl eval --merge whole.jsonl -f csv >table.csv
grep -qF "scenario,\"'=cmd,<script>\",6," table.csv
grep -qF "scenario,\"' =1+1\",6," table.csv
[[ $(wc -l <table.csv) == 8 ]]

lyapctl report whole.jsonl -o page.html
lyapctl report whole.jsonl -o figure.svg
[[ $(grep -c '<svg' page.html) == 6 ]]
[[ $(cat page.html figure.svg | grep -cE '<script|<m>|[ M"]-?(nan|inf)') == 0 ]]
python3 -c 'import sys, xml.dom.minidom as dom; dom.parse(sys.argv[1])' figure.svg

# One bad tick in a long log must show, and only in the part that holds it.
awk 'BEGIN {
    for (i = 0; i < 20000; i++)
        printf "{\"type\":\"tick\",\"t\":%g,\"u\":[%d],\"verdict\":\"%s\",\"certified\":%s}\n",
            i / 200, i == 12345 ? 700 : 0, i == 12345 ? "infeasible" : "passed",
            i == 12345 ? "false" : "true"
    print "{\"type\":\"event\",\"t\":99,\"event\":\"alarm\",\"message\":\"<script>\"}"
}' >log.jsonl
lyapctl report log.jsonl -o all.html
lyapctl report log.jsonl --to 60 -o early.html
grep -qE '>certified<.*>19999<.*>99.99<' all.html
grep -qE '>certified<.*>12001<.*>100.00<' early.html
[[ $(grep -c '>600</text>' all.html) == 1 && $(grep -c '>600</text>' early.html) == 0 ]]
[[ $(grep -c '<script' all.html) == 0 ]]

# A history file holds seconds in place of ticks. The bound shown is the loosest that applied.
cat >history.jsonl <<'END'
{"type":"start","t":0,"run":"a","states":[{"name":"x","unit":"m","bound":0.1}]}
{"type":"summary","t":1,"ticks":200,"certified":150,"passed":200,"u_rms":[2],"V_max":1}
{"type":"event","t":1.5,"event":"reload","states":[{"name":"x","unit":"m","bound":0.3}]}
{"type":"summary","t":2,"ticks":200,"certified":200,"passed":200,"u_rms":[1],"V_max":0.5}
END
lyapctl report history.jsonl -o history.html
grep -qE '>certified<.*>350<.*>87.50<' history.html
grep -qF 'x within 0.3 m' history.html
grep -qF '>V (flat below 1e-08)<' history.html

lyapctl "${run[@]}" --set certificate.alpha=0.4 -e 9 -o other.jsonl >/dev/null
expect 1 'given twice' lyapctl eval --merge whole.jsonl whole.jsonl
expect 1 'other.jsonl:1: ' lyapctl eval --merge whole.jsonl other.jsonl
expect 1 "no controller is called 'PID'" lyapctl "${run[@]}" --controllers PID
expect 1 'a second scenario' lyapctl "${run[@]}" scenario.yaml
expect 1 'a report each' lyapctl report whole.jsonl log.jsonl
expect 2 'must end in .html' lyapctl report log.jsonl -o log.jsonl
mkfifo pipe
expect 1 'not a regular file' lyapctl eval --merge whole.jsonl -o pipe
echo 'proposal: max' >>scenario.yaml
expect 1 'policy.kind=external' lyapctl "${run[@]}"

# A refused setpoint is named, and with no decay there is no tube to miss.
echo '{base: plant.yaml, constraints: {wall: x <= 1}}' >walled.yaml
echo '{duration: 1, setpoint: {x: 2}}' >beyond.yaml
lyapctl eval -c controller.yaml --set plant=walled.yaml --set certificate.decay=never \
    --controllers certified beyond.yaml -o beyond.jsonl >/dev/null
jq -e '.refused and .certified == 0 and .outside == null' beyond.jsonl
lyapctl eval --merge beyond.jsonl >/dev/null 2>warnings
grep -q 'in 1 of 1 episodes a setpoint was refused' warnings
