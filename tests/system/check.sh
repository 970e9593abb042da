#!/bin/bash
# The verdict of lyapctl check: what it approves, and what it says of the rest.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

# plant NAME TEXT: NAME.yaml is a controller file that names only that plant.
plant() {
    echo "$2" >"$1-plant.yaml"
    echo "plant: $1-plant.yaml" >"$1.yaml"
}
input='inputs: {u: {min: -10, max: 10}}'
plant mass "$input
states: {x: {rate: v}, v: {rate: u}}
outputs: {x: {noise: 0.001}}"

# The verdict leads, and the whole loads again as the same controller.
lyapctl check -c mass.yaml >checked.yaml
head -5 checked.yaml >verdict
for text in '# APPROVED' 'Bound      x 0.02' '100.0 % of ticks once settled' 'Settles    in' Limited; do
    grep -qF "$text" verdict
done
lyapctl design -c mass.yaml -o - | cmp - <(lyapctl design -c checked.yaml -o -)

# The bound that it offers is one that it approves.
expect 3 'noise and bias of the sensor of x' \
    lyapctl check -c mass.yaml --set certificate.bound.x=0.001
kept=$(lyapctl check -c mass.yaml --set certificate.bound.x=0.001 | sed -n 's/.*Can keep *x //p' || true)
expect 0 '# APPROVED' lyapctl check -c mass.yaml --set "certificate.bound.x=$kept"

expect 3 'by protection.slew' lyapctl check -c mass.yaml --set protection.slew.u=1

# A pace that the inputs cannot give loses an unstable machine.
plant tilt 'inputs: {u: {min: -1, max: 1}}
states: {x: {rate: v}, v: {rate: a + x}, a: {rate: 2*(u - a)}}
outputs: [x]'
expect 0 '# APPROVED' lyapctl check -c tilt.yaml
expect 3 'by saturation' lyapctl check -c tilt.yaml --set certificate.alpha=10

plant quick "$input
states: {x: {rate: v}, v: {rate: 100*x + 100*u}}
outputs: [x]"
expect 0 '# APPROVED' lyapctl check -c quick.yaml
expect 3 'the delay, which are too long' lyapctl check -c quick.yaml --set sensors.delay=0.3

# An hour at the default tick would be millions of steps.
plant slow "$input
states: {x: {rate: (u - x)/3600}}"
expect 0 'for speed' lyapctl check -c slow.yaml
expect 0 'on an exact model' lyapctl check -c mass.yaml --set estimator.exact=true
