#!/bin/bash
# Constraints and capture as a user meets them: each command, and a slice of the campaign.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"
cp -r "$top"/conf/{plants,unicycle.yaml,swing-up.yaml} .
chmod -R u+w .

campaign constraints 1 5 --only '^(wall|pendulum|unicycle)$'

expect 0 '# APPROVED: in simulation the constraints are kept' lyapctl check -c unicycle.yaml
grep -qE 'Nearest +pillar, with a margin of 0\.0' output
expect 0 'left to the policy' lyapctl check -c swing-up.yaml
expect 3 'would promise nothing' lyapctl check -c swing-up.yaml --set certificate.decay=never
echo '{base: plants/swing-up.yaml, constraints: {tight: theta^2 <= 1e-8}}' >tight.yaml
expect 3 'Broken     tight' lyapctl check -c swing-up.yaml --set plant=tight.yaml \
    --set certificate.decay=never

lyapctl design -c unicycle.yaml -o model.safetensors
expect 1 'not stabilisable' lyapctl design -c unicycle.yaml --set certificate.decay=captured -o -
expect 1 'has no LQR' lyapctl check -c unicycle.yaml --set model=model.safetensors \
    --set certificate.decay=always
expect 1 'certificate.decay is never' lyapctl verify -c unicycle.yaml
expect 1 'certificate.decay is never' lyapctl train -c unicycle.yaml -o trained.safetensors
expect 1 'certificate.decay is never' lyapctl probe -c unicycle.yaml
echo '{"x": [1, 0, 0]}' | lyapctl query -c unicycle.yaml | jq -e '.policy == [0, 0]'
echo '{duration: 0.1, start: {x: 1.6}, proposal: min}' >inside.yaml
expect 0 'broke a constraint' lyapctl eval -c unicycle.yaml inside.yaml
grep -q 'Breached$' output

# play CONTROLLER SCENARIO SECONDS
play() {
    local options=(-c "$1.yaml" --set clock.mode=lockstep --set recorder.mode=alarms)
    start_daemon "$1.jsonl" "${options[@]}" --set udp.listen=127.0.0.1:0 --set recorder.seconds=1
    lyapctl sim "${options[@]}" --set "$daemon_channel" -q "$top/conf/scenarios/$2.yaml" \
        --duration "$3" >scores
}

# For its last seconds the robot leans on the pillar, so the recording begins at such a tick.
play unicycle unicycle-park 4
grep -q 'for the constraints alone' scores
lyapctl replay "$(lyapctl record)"
expect 1 unreachable lyapctl set x=2
lyapctl status --json | jq -e '.tubes | all(.bound == null)'
stop_daemon
expect 0 'with the bound none' lyapctl tail unicycle.jsonl
lyapctl report unicycle.jsonl -o - | grep 'No bound is promised' >/dev/null

play swing-up swing-up-betrayed 1
expect 0 'no tube' lyapctl status
sed -i s/captured/always/ swing-up.yaml
expect 1 'at the present state' lyapctl reload
sed -i s/always/never/ swing-up.yaml
lyapctl reload
stop_daemon
expect 1 '' grep -c 'screening probe' swing-up.jsonl
