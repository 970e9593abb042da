#!/bin/bash
# The real daemon, in lockstep with lyapctl sim, gives exactly the figures of lyapctl eval.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

cat >eventful.yaml <<'END'
duration: 2
start: {theta: 0.3, T: 60, W: 0.2}
proposal: {u: -15*(theta - theta_setpoint) - 4*omega}
events:
  - {at: 0.5, setpoint: {theta: 0.2}}
  - {at: 1, until: 1.1, drive_off: true}
  - {at: 1.5, proposal: nan}
END

# agrees SCENARIO EPISODES CHANNEL POLICY [SIM_OPTION], for $example or else the actuator
agrees() {
    local controller=(-c "$top/conf/${example:-actuator}.yaml" --set clock.mode=lockstep --set "policy.kind=$4"
        --set "udp.reply=${reply:-}")
    rm -f log.jsonl
    start_daemon log.jsonl "${controller[@]}" --set "$3"
    lyapctl sim "${controller[@]}" --set "$daemon_channel" "$1" -e "$2" -q -f csv "${@:5}" \
        >daemon.csv
    stop_daemon
    lyapctl eval "${controller[@]}" "$1" -e "$2" --controllers certified --baselines '' \
        --each -f csv >eval.csv
    # Only a bridge that sends the proposals can tell how they were altered.
    local unknown
    unknown=$(head -1 eval.csv | tr , '\n' | grep -nx altered | cut -d: -f1)
    [[ $4 == external ]] || sed -i -E "s/[^,]*,/,/$unknown" daemon.csv eval.csv
    diff daemon.csv eval.csv
    [[ $(wc -l <eval.csv) -gt 1 ]]
}

agrees "$top/conf/scenarios/b.yaml" 1 udp.listen=127.0.0.1:0 model
agrees "$top/conf/scenarios/c.yaml" 20 shm.name=lockstep model
agrees eventful.yaml 0 udp.listen=127.0.0.1:0 external --json

# sim takes its replies where the file says that they go.
port=$(python3 -c 'import socket; s = socket.socket(type=socket.SOCK_DGRAM)
s.bind(("127.0.0.2", 0)); print(s.getsockname()[1])')
reply=127.0.0.2:$port agrees eventful.yaml 0 udp.listen=127.0.0.1:0 external

# An episode must not inherit the setpoint that the one before it ended with.
again=(-c "$top/conf/actuator.yaml" --set clock.mode=lockstep --set policy.kind=external)
start_daemon again.jsonl "${again[@]}" --set udp.listen=127.0.0.1:0
lyapctl sim "${again[@]}" --set "$daemon_channel" eventful.yaml -e 0-1 -q -f json |
    jq -se 'map(.outside) == [0, 0] and (.[1].rmse / .[0].rmse - 1 | fabs) < 0.05'
stop_daemon

# The log of one such episode must make a whole report.
lyapctl report log.jsonl -o page.html
grep -qE '>all<.*>401<' page.html # with the safe command at shutdown
for text in 'theta within 0.02 rad' '>tube<' '>setpoint<' 'not certified: drive_off' '>bridge<'; do
    grep -qF "$text" page.html
done

# --alone plays the same episode with no lyapd, as eval's bare does, and both can be drawn.
hostile=("${again[@]}" "$top/conf/scenarios/hostile.yaml")
start_daemon hostile.jsonl "${again[@]}" --set udp.listen=127.0.0.1:0
lyapctl sim "${hostile[@]}" --set "$daemon_channel" --alone -o both.jsonl >summary 2>progress
stop_daemon
diff <(lyapctl eval --merge both.jsonl -f csv) \
    <(lyapctl eval "${hostile[@]}" --controllers bare,certified -f csv)
jq -se 'map(.trace.error[400:] | map(fabs)) | (.[0][0] < 0.02 and (.[0] | max) > 3)
    and (.[1] | max) < 0.02' both.jsonl
grep -qE '^Limits +kept +broken at' summary
grep -q ' Alone ' progress
expect 0 '>the policy alone<' lyapctl report both.jsonl -o -
expect 1 'no policy to run' lyapctl sim "${again[@]}" --alone "$top/conf/scenarios/b.yaml"
expect 1 'policy.kind=external' lyapctl sim -c "$top/conf/actuator.yaml" --alone eventful.yaml

# A path with estimated rates, and a gain that the slow thread solves again.
cat >flight.yaml <<'END'
duration: 2
sensors: {noise: declared}
setpoint_rates: false
setpoint: {x: 0.3*(1 - cos(2*t))}
events: [{at: 0.5, setpoint: {psi: 3}}]
END
example=quadrotor agrees flight.yaml 0 udp.listen=127.0.0.1:0 lqr
