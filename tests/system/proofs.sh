#!/bin/bash
# Proof files: damage, what they do not cover, and those that lyapd 0.1.0 stored.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

cp "$LYAP_SOURCE"/tests/stored/proof-1/* .

# count_proved SCENARIO ARGUMENT...: the ticks that a daemon calls proved.
count_proved() {
    rm -f log.jsonl
    echo "$1" >scenario.yaml
    start_daemon log.jsonl "${@:2}" --set clock.mode=lockstep --set udp.listen=127.0.0.1:0 >&2
    lyapctl sim -q "${@:2}" --set clock.mode=lockstep --set "$daemon_channel" scenario.yaml >&2
    stop_daemon
    jq -es 'map(select(.type == "tick")) | select(length >= 50) | map(select(.proved)) | length' \
        log.jsonl >count
}

# Whatever its verdict.
check() {
    lyapctl check "$@" || (($? == 3))
}
near='{duration: 0.3, start: {theta: 0.1}}'

# Version 1 opens whole.
expect 0 'The proof covers V <= 49.6165' lyapctl check -c controller.yaml \
    --set certificate.bound.theta=0.02 --set certificate.bound.omega=0.02
# The default no longer bounds omega, so the same region is a lower level of a flatter V.
lyapctl check -c controller.yaml | awk '/^#   omega / { omega = $3 } /proof covers/ { level = $NF }
    END { exit (level * (omega / 0.02)^2 / 49.6165 - 1)^2 > 1e-4 }'
expect 0 'proved     V <= 49.6165' lyapctl verify -c controller.yaml --recheck proof.json
expect 0 'proved     V <= 0.316879' lyapctl verify -c single.yaml --recheck single.json
lyapctl report proof.json -o - >page.html
grep -qF 'at most 49.6165' page.html
grep -qF 'plant a68b2be0f43e, model 99d174aad2c8 and settings 370b71065dce' page.html
grep -qF '>100 %<' page.html
count_proved "$near" -c controller.yaml
(($(<count) > 50))
for sample in controller:50 single:51; do
    lyapctl replay --log "${sample%:*}.lyrec" >"${sample%:*}.jsonl" 2>result || (($? == 3))
    grep -q "^replayed ${sample#*:} ticks" result
done
expect 0 50 grep -c '"proved":true' controller.jsonl
expect 1 0 grep -c '"proved":true' single.jsonl

# Its level is trusted only as far as it can be checked.
sed 's/"level": 49/"level": 99/' proof.json >damaged.json
expect 1 'damaged.json: a damaged proof' lyapd -c controller.yaml --set proof=damaged.json
sed 's/"level": 49/"level": 99/g' proof.json >forged.json
expect 3 refuted lyapctl verify -c controller.yaml --recheck forged.json
expect 0 'running unproved: single.json: this proof has no checksum' lyapctl check -c single.yaml
count_proved '{duration: 0.3, start: {x: 0.1}}' -c single.yaml
(($(<count) == 0))
expect 0 'running unproved: proof.json: this proof is for another alpha' \
    lyapctl check -c controller.yaml --set certificate.alpha=0.4

# Version 2 holds its settings, survives a new layout, and notices a wrong digit in any value.
lyapctl verify -c controller.yaml -o proof.json >/dev/null
jq -e '.version == 2 and .settings.alpha > 0 and .settings.setpoint == [0]' proof.json >/dev/null
jq -S . proof.json >pretty.json
expect 0 'The proof covers' lyapctl check -c controller.yaml --set proof=pretty.json
for value in .level .settings.{alpha,tolerance,scale,period,setpoint{,_min,_max}'[0]'} .volume '.ages[4].share' \
    '.ages[2].model.area' '.ages[0].fixed_lqr.outline[63][1]'; do
    jq -c "$value += 1e-6" proof.json >damaged.json
    expect 1 'damaged.json: a damaged proof' lyapctl check -c controller.yaml --set proof=damaged.json
done
for change in '.policy = true' '.version = 1' 'del(.checksum)' 'del(.ages[4])' '.model = .plant'; do
    jq -c "$change" proof.json >damaged.json
    expect 1 'damaged.json: a damaged proof' lyapctl report damaged.json
done
expect 1 'another setpoint (0, not 0.1)' lyapctl check -c controller.yaml --set setpoint.theta=0.1

# Limits that can bind, and forces from outside, are not covered.
count_proved "$near" -c controller.yaml --set protection.slew.u=1e6 --set protection.rms.u=1e6
(($(<count) > 50))
for limit in slew rms; do
    expect 0 "the proof does not cover protection.$limit of 'u'" \
        check -c controller.yaml --set "protection.$limit.u=0.5"
    count_proved "$near" -c controller.yaml --set "protection.$limit.u=0.5"
    (($(<count) == 0))
done
printf 'plant: other-plant.yaml\nproof: other.json\n' >other.yaml
printf 'base: single-plant.yaml\nstates: {x: {disturbance: 0.001}}\n' >other-plant.yaml
expect 0 "does not cover the disturbance of 'x'" lyapctl verify -c other.yaml -o other.json
expect 0 "running unproved: the proof does not cover the disturbance" check -c other.yaml

# Limits and an input's load are.
for change in 'states: {x: {limits: [-1, 1]}}' 'inputs: {u: {disturbance: 0.1}}'; do
    printf 'base: single-plant.yaml\n%s\n' "$change" >other-plant.yaml
    lyapctl verify -c other.yaml -o other.json >/dev/null
    count_proved '{duration: 0.3, start: {x: 0.1}}' -c other.yaml
    (($(<count) > 50))
done
expect 1 'another tick (0.005, not 0.01)' lyapctl check -c controller.yaml --set clock.fast_hz=100
