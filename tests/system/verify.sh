#!/bin/bash
# lyapctl verify and probe as a user meets them: exit codes, proof files, and the daemon's flag.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

cp "$LYAP_SOURCE/conf/plants/dc-motor.yaml" plant.yaml
printf 'plant: plant.yaml\nproof: proof.json\ncertificate: {alpha: 2}\n' >motor.yaml

expect 0 'fixed LQR' lyapctl verify -c motor.yaml -o proof.json
expect 0 'interval' lyapctl verify -c motor.yaml --method interval --recheck proof.json
expect 0 'the policy decays V' lyapctl verify -c motor.yaml --policy
expect 4 'out of time' lyapctl verify -c motor.yaml --seconds 0 -o none.json
expect 3 'refuted' lyapctl verify -c motor.yaml --level 1e4 --counterexample bad.jsonl -o none.json
[[ ! -e none.json ]]
expect 0 'the region is small' lyapctl verify -c motor.yaml --level 1e-3
expect 0 ' 0 violations' lyapctl verify -c motor.yaml --recheck proof.json --samples 1000
expect 2 'not '\''crown'\' lyapctl verify -c motor.yaml --method crown
expect 1 'at most 12' lyapctl verify -c "$LYAP_SOURCE/conf/actuator.yaml" --method interval

cat >spare-plant.yaml <<'END'
inputs: {u: {min: -1, max: 1}, w: {min: -1, max: 1}}
states: {x: {rate: x + u + w*(1 + c) - c/2}}
context: {c: {range: [0, 1], rate: 0}}
END
expect 1 'as many states' lyapctl verify -c motor.yaml --set plant=spare-plant.yaml

lyapctl query -c motor.yaml <bad.jsonl | jq -e '.V > 0 and .V <= 1e4'
expect 0 'wrote' lyapctl train -c "$LYAP_SOURCE/conf/dc-motor.yaml" -o model.safetensors \
    --set train.counterexamples=bad.jsonl --set train.iterations=8 --set train.rate=1e-4

jq -c '.level *= 1.5' proof.json >inflated.json
expect 1 'a damaged proof' lyapctl verify -c motor.yaml --recheck inflated.json
head -c 300 proof.json >cut.json
expect 1 'cut.json:1:' lyapctl check -c motor.yaml --set proof=cut.json
jq -c '.version = 3' proof.json >later.json
expect 1 'version 3' lyapctl check -c motor.yaml --set proof=later.json
sed 's/b: 0.1/b: 0.11/' plant.yaml >other.yaml
settings=(--set clock.mode=lockstep --set udp.listen=127.0.0.1:0 --set telemetry.path=log.jsonl)
expect 1 'another plant' lyapd -c motor.yaml "${settings[@]}" --set plant=other.yaml
expect 1 'another model' lyapd -c motor.yaml "${settings[@]}" --set model=model.safetensors
expect 1 'another tolerance' lyapd -c motor.yaml "${settings[@]}" --set certificate.tolerance=2e-4

expect 0 'Wrote' lyapctl report proof.json -o region.svg
grep -q 'fixed LQR' region.svg
expect 0 'spectral radius' lyapctl probe -c motor.yaml --states 2

lyapd -c motor.yaml "${settings[@]}" &
daemon=$!
until address=$(jq -ers 'first | .listen' log.jsonl 2>/dev/null); do
    kill -0 "$daemon"
    sleep 0.05
done
echo '{duration: 4, start: {theta: 1.1}}' >release.yaml
lyapctl sim -q -c motor.yaml --set clock.mode=lockstep --set udp.listen="${address#udp://}" release.yaml
kill "$daemon"
wait "$daemon"
jq -es 'map(select(.type == "tick" and .enable).proved) | first == false and last == true' log.jsonl
jq -es 'map(select(.type == "slow").probes.gain | numbers) | length > 30' log.jsonl
