#!/bin/bash
# train.policy: keep fits the promise to an imported policy, and says so where it cannot.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

# An ONNX network that passes its one input on, so that the observation is the control law.
shape='\x12\x0e\x0a\x0c\x08\x01\x12\x08\x0a\x02\x08\x01\x0a\x02\x08\x01'
printf '%b' '\x08\x07\x42\x02\x10\x0d\x3a\x3c\x0a\x10\x0a\x01x\x12\x01y\x22\x08Identity' \
    "\\x5a\\x13\\x0a\\x01x$shape\\x62\\x13\\x0a\\x01y$shape" >identity.onnx
cat >plant.yaml <<END
inputs: {u: {min: -5, max: 5}}
states:
  x: {range: [-2, 2], rate: v}
  v: {rate: sin(x) + u}
END
cat >c.yaml <<END
plant: plant.yaml
clock: {fast_hz: 20}
import: {hz: 10}
train: {policy: keep, episodes: 8}
END
echo '{duration: 30, episodes: 2, start: {x: {each: [-0.1, 0.1]}}, sensors: {noise: declared}}' >rest.yaml
echo '{duration: 10, events: [{proposal: model}, {at: 3, proposal: max}]}' >betrayal.yaml

adopt() { lyapctl import -c c.yaml --set "import.observations.law=$1" identity.onnx -o imported >/dev/null; }
keep=(lyapctl train -c c.yaml -j 1 --set model=imported -o kept)
# score SCENARIO FILTER [OPTION]...
score() {
    lyapctl eval -c c.yaml "$1" --controllers certified --each -f json "${@:3}" >scores
    jq -es "length > 0 and all($2)" scores >/dev/null || { cat scores && return 1; }
}

# It rests at 0.15, far outside the default bound of 0.02, and settles much more slowly than the LQR.
adopt '0.15 - x - sin(x) - 3*v'
score rest.yaml '.altered > 50' --set model=imported
expect 0 'wrote kept' "${keep[@]}"
score rest.yaml '.altered < 1 and .certified > 99 and .outside == 0 and .bound > 0.25 and .bound < 0.8' \
    --set model=kept
score betrayal.yaml '.altered > 50 and .certified > 99 and .outside == 0 and .breach_time == null' \
    --set model=kept --set policy.kind=external

# A bound that is asked for stands, at the policy's expense.
keep+=(--set train.horizon=10)
expect 0 'It can keep certificate: {alpha: ' "${keep[@]}" --set certificate.bound.x=0.1
score rest.yaml '.altered > 50 and .outside == 0 and .bound <= 0.1 and .offset < 0.1' \
    --set model=kept --set certificate.bound.x=0.1

rm kept
adopt '5*x + 3*v'
expect 1 'the policy does not hold this plant' "${keep[@]}"
[[ ! -e kept ]]
