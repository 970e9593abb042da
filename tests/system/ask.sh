#!/bin/bash
# lyapctl design, query, check and bench, as a user runs them.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

cat >plant.yaml <<'END'
inputs: {u: {min: -10, max: 10}}
states: {x: {unit: m, deadband: 0.01, rate: gain*u}}
context: {gain: {range: [1, 2], rate: 0.1}}
END
printf 'plant: plant.yaml\nsensors: {delay: 0.01}\ncertificate: {alpha: 0.5}\n' >c.yaml

lyapctl design -c c.yaml -o model.safetensors
lyapctl design -c c.yaml -o - | cmp - model.safetensors

# With one state, V = p x^2: so grad V = 2 V / x, and at the default bound V reaches tol / alpha.
printf '\xef\xbb\xbf{"x": [0.02, 2], "u": [-1]}\r\n\n{"x": [2e-2, 1.5]}' |
    lyapctl query -c c.yaml --set model=model.safetensors >answers
jq -es 'def near(a; b): (a - b | fabs) < 1e-9;
    length == 2 and (.[0] | near(.V; 2e-4) and near(.grad_z[0]; 0.02) and near(.decay; 1e-4 - 0.04))
    and (.[1] | .grad_c[0] < 0 and near(.drift; 0.1 * .grad_c[0])
        and near(.decay; .grad_z[0] * 1.5 * .policy[0] + 0.5 * .V))' answers >/dev/null
expect 1 'standard input:2: "x" must be an array of 2' lyapctl query -c c.yaml <<<$'\n{"x": [1]}'
expect 1 'u[0] is not a number' lyapctl query -c c.yaml <<<'{"x": [1, 1], "u": [null]}'
expect 1 'standard input:1:' lyapctl query -c c.yaml <<<'{"x": [1, 1'

# The gain soon drifts out of its range, so the verdict is against it.
lyapctl check -c c.yaml >checked.yaml || (($? == 3))
for text in 'x            0.02 m' 'under the LQR' '0.01 m, which is' 'can be met' 'a step that repairs'; do
    grep -qF "$text" checked.yaml
done
expect 1 0 grep -c 'tight\|CANNOT FIT' checked.yaml
# Several rates of 1,600 sines each in 50 us are beyond any processor.
cat >crowd.yaml <<'END'
inputs: {u: {min: -9, max: 9}}
states: {a: {size: 40, rate: '2000*(u - 2*a) + mean(sin(a[i] - 2*a))'}}
END
expect 0 'of 50 us, which it CANNOT FIT' lyapctl check -c c.yaml --set plant=crowd.yaml \
    --set clock.fast_hz=20000 --set sensors.delay=0 --set certificate.alpha=1000
lyapctl design -c checked.yaml -o - | cmp - model.safetensors
expect 1 'no feedback was found' lyapctl check -c c.yaml --set model=model.safetensors \
    --set plant=<(sed 's/gain\*u/x + (gain - 1)*u/' plant.yaml)
expect 1 99999 lyapctl check -c c.yaml --set udp.listen=127.0.0.1:99999
expect 1 a/b lyapctl check -c c.yaml --set name=a/b
head -c -8 model.safetensors >cut.safetensors
expect 1 'cut.safetensors: the file is cut off' lyapctl check -c c.yaml --set model=cut.safetensors
expect 1 'c.yaml: not an ONNX model' lyapctl import -c c.yaml c.yaml -o imported.safetensors
[[ ! -e imported.safetensors ]]

lyapctl bench -c c.yaml --hot 0.02 --paced 0.05 --json |
    jq -es '.[:2] | map(.run) == ["step, hot", "step, paced"] and all(.count > 0 and .p99 >= .median) and
        all(.constrained == 0 and .safe < 1)' \
        >/dev/null
