#!/bin/bash
# An operator's day with the package, from installing to purging. Only for systemd.sh's own system.
set -eEuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"' ERR
[[ -f /test/lyapd.deb && -d /units ]]

examples=/usr/share/lyapd/conf
controller=/etc/lyapd/controller.yaml
log=/var/log/lyapd/lyapd.jsonl

await() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline))
        sleep 0.05
    done
}

property() {
    systemctl show --value --property "$1" lyapd
}

# holds FILTER [INSTANCE]: whether the filter is true of the status.
holds() {
    lyapctl status --json -n "${2:-lyapd}" 2>/dev/null | jq -e "$1" >/dev/null
}

thread_named() {
    grep -lx "$1" "/proc/$(property MainPID)"/task/*/comm | cut -d/ -f5
}

start_simulator() {
    chrt --fifo 1 lyapctl sim -c $controller --quiet --duration 250 \
        $examples/scenarios/b.yaml >/tmp/sim.txt &
    simulator=$!
}

stop_simulator() {
    kill -INT "$simulator"
    wait "$simulator"
}

installs_and_starts_nothing() {
    dpkg --install /test/lyapd.deb
    id lyapd
    [[ $(property ActiveState) == inactive ]]
    systemd-analyze security --threshold=20 lyapd.service lyapd@axis.service | grep Overall
}

starts_with_its_rights_and_no_more() {
    cp -r $examples/{plants,models} /etc/lyapd
    # The long timeout keeps a stall of the whole computer from stopping the loop.
    cat $examples/actuator.yaml - >$controller <<END
clock.mode: frame
sensors.timeout: 0.5
telemetry.path: $log
END
    systemctl start lyapd
    holds '.scheduling == "fifo" and .locked'
    chrt --pid "$(thread_named lyap-fast)" | grep SCHED_FIFO
    local process
    process=/proc/$(property MainPID)
    [[ $(stat -c %U "$process/task") == lyapd ]]
    grep -P '^VmLck:\s+[1-9]' "$process/status"
    grep -P '^CapEff:\s+0+804000$' "$process/status"
    grep -P '^Seccomp:\s+2' "$process/status"
}

runs_an_axis_with_a_designed_model() {
    lyapctl init /etc/lyapd/axis
    printf 'shm.name: axis\nrealtime.cpu: 0\n' >>/etc/lyapd/axis/controller.yaml
    systemctl start lyapd@axis
    lyapctl sim -c /etc/lyapd/axis/controller.yaml --quiet --duration 0.3 \
        /etc/lyapd/axis/scenario.yaml
    holds '.scheduling == "fifo" and .counters.ticks > 0' axis
    systemctl reload lyapd@axis
}

is_not_restarted_while_it_waits() {
    local pid
    pid=$(property MainPID)
    sleep 4.5 # over two of the watchdog's periods
    [[ $(property MainPID) == "$pid" && $(property NRestarts) == 0 ]]
    holds '.state == "waiting"'
}

controls_the_simulator() {
    start_simulator
    await holds '.counters.certified > 200 and (.last.x[0] | fabs) < 0.05'
}

reloads_good_files_and_refuses_bad_ones() {
    cp $controller /tmp/good.yaml
    echo 'protection.rms_window: fast' >>$controller
    if systemctl reload lyapd; then false; fi
    grep -q 'controller.yaml:[0-9]*:.*not a number' /test/log
    cat /tmp/good.yaml - >$controller <<<'setpoint: {theta: -0.3}'
    lyapctl set -n lyapd theta=0.3
    systemctl reload lyapd
    await holds '.counters.reloads == 1 and .state == "running" and (.last.x[0] - 0.3 | fabs) < 0.05'
    [[ $(property NRestarts) == 0 ]]
}

has_its_log_rotated() {
    logrotate --force --state /tmp/logrotate.state /etc/logrotate.d/lyapd
    await grep -qs '"tick"' $log
    # The ticks of the two files follow one another with no gap.
    cat $log-* <(grep -m 1 '"type": *"tick"' $log) |
        jq -es 'map(select(.type == "tick").tick) | last - first + 1 == length'
}

# stall THREAD RESTARTS
stall() {
    /test/stall "$(thread_named "$1")"
    await holds '.latch == "crash" and .last.verdict == "safe"'
    [[ $(property NRestarts) == "$2" ]]
    lyapctl resume -n lyapd
    await holds '.state == "running"'
}

comes_back_latched_after_either_loop_stalls() {
    stall lyap-fast 1
    stall lyap-slow 2
    ls /var/lib/lyapd/lyapd/recordings/*crash*
}

stops_with_the_safe_command_last() {
    systemctl stop lyapd
    [[ $(property Result) == success ]]
    stop_simulator
    grep 'safe command (shutdown)' /tmp/sim.txt
    jq -es '(map(select(.type == "tick")) | .[-2].enable and (last | .u == [0] and (.enable | not)))
            and last.type == "stop"' $log
}

is_left_running_by_an_upgrade() {
    local pid
    pid=$(systemctl show --value --property MainPID lyapd@axis)
    dpkg --install /test/lyapd.deb
    kill -0 "$pid"
}

is_purged() {
    dpkg --purge lyapd
    if systemctl is-active lyapd@axis; then false; fi
    [[ ! -e /var/lib/lyapd && ! -e /usr/sbin/lyapd && -f $controller ]]
}

for step in installs_and_starts_nothing starts_with_its_rights_and_no_more \
    runs_an_axis_with_a_designed_model is_not_restarted_while_it_waits controls_the_simulator \
    reloads_good_files_and_refuses_bad_ones has_its_log_rotated \
    comes_back_latched_after_either_loop_stalls stops_with_the_safe_command_last \
    is_left_running_by_an_upgrade is_purged; do
    "$step"
    echo "ok ${step//_/ }"
done
echo "ok all"
