#!/bin/bash
# No command overwrites one of its own inputs, under any name.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

mkdir files
cd files
echo 'inputs: {u: {min: -1, max: 1}}' >base.yaml
echo -1 >A.csv
printf 'base: base.yaml\nparameters: {k: A.csv}\nstates: {x: {range: [-2, 2], rate: u + k*x}}\n' >plant.yaml
echo 'plant: plant.yaml' >c.yaml
echo '{duration: 0.1, episodes: 1, start: {x: 0.1}}' >scenario.yaml
echo '{"type": "tick", "t": 0, "verdict": "passed"}' | tee log.jsonl >report.html
echo 'a network' >policy.onnx
lyapctl design -c c.yaml -o model.safetensors
cp model.safetensors new.rejected
lyapctl eval -c c.yaml scenario.yaml -o episodes.jsonl >/dev/null
lyapctl verify -c c.yaml -o proof.json >/dev/null
ln -s plant.yaml soft
ln plant.yaml hard
ln -s log.jsonl log.html
cp -a . ../before

refused() {
    expect 1 'is also the output' lyapctl "$@"
    rm output
    diff -r . ../before
}

for input in c.yaml plant.yaml base.yaml A.csv ../files/plant.yaml soft hard; do
    refused design -c c.yaml -o "$input"
    refused import -c c.yaml policy.onnx -o "$input"
    refused train -c c.yaml -o "$input"
    refused verify -c c.yaml -o "$input"
    refused verify -c c.yaml --counterexample "$input"
    refused eval -c c.yaml scenario.yaml -o "$input"
done
refused import -c c.yaml policy.onnx -o policy.onnx
refused verify -c c.yaml --set model=model.safetensors -o model.safetensors
refused verify -c c.yaml --recheck proof.json --counterexample proof.json
refused train -c c.yaml --set train.policy=keep --set model=model.safetensors
refused train -c c.yaml --set train.policy=keep --set model=new.rejected -o new
refused train -c c.yaml --set model=plant.yaml
refused train -c c.yaml --set model=c.yaml
refused eval -c c.yaml scenario.yaml -o scenario.yaml
refused eval -c c.yaml --set proof=proof.json scenario.yaml -o proof.json
refused eval --merge episodes.jsonl -o episodes.jsonl
refused report log.jsonl -o log.html
refused report - -o log.html <log.jsonl
refused report report.html
expect 1 'is also the output (standard output)' bash -c 'lyapctl export log.jsonl >>log.jsonl'
cmp log.jsonl ../before/log.jsonl

# An old output, which is not read, is replaced.
lyapctl design -c c.yaml --set model=model.safetensors --set weights.x=50 -o model.safetensors
expect 1 differ cmp model.safetensors ../before/model.safetensors
