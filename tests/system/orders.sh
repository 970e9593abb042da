#!/bin/bash
# Orders reach only the machine that was meant, and fail on a frozen one.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

await() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline))
        sleep 0.05
    done
}

holds() {
    lyapctl status -n axis --json | jq -e "$1"
}

lyapctl init . >/dev/null
cat >>controller.yaml <<'END'
name: axis
realtime.required: false
supervisor.action.silence: continue
END
own=(--set clock.mode=frame --set udp.listen=127.0.0.1:0)

# SIGHUP comes while the daemon loads: it has opened its file, and waits for the text.
mv controller.yaml text.yaml
mkfifo controller.yaml
lyapd -c controller.yaml "${own[@]}" &
daemon=$!
exec 3>controller.yaml
kill -HUP "$daemon"
cat text.yaml >&3
mv text.yaml controller.yaml
exec 3>&-
await holds .

# One simulation after another is the same bridge.
port=$(lyapctl status -n axis --json | jq -r '.listen | split(":")[-1]')
for _ in 1 2; do
    lyapctl sim -c controller.yaml --set clock.mode=frame --set "udp.listen=127.0.0.1:$port" \
        --wait 60 --duration 0.1 -q scenario.yaml
done
await holds '.counters.restarts == 1 and .latch == null'

lyapctl stop -c controller.yaml "${own[@]}"
cp controller.yaml b.yaml
for command in resume stop status reload; do
    expect 1 'another channel' lyapctl "$command" -c b.yaml --set udp.listen=127.0.0.2:1
done
expect 1 'another channel' lyapctl resume -c controller.yaml --set shm.name=other
expect 1 'another plant' lyapctl resume -c b.yaml "${own[@]}" \
    --set "plant=$top/conf/plants/actuator.yaml"
holds '.latch == "operator"'
lyapctl resume -c b.yaml "${own[@]}"
lyapctl stop -c controller.yaml --set udp.listen=127.0.0.2:1

# A resume that has failed must not take effect when the daemon thaws.
kill -STOP "$daemon"
trap 'kill -CONT "$daemon"; clean_up' EXIT
lyapctl resume -n axis 2>resume.txt &
expect 1 "kill -9 $daemon" lyapctl stop -n axis
if wait $!; then false; fi
kill -CONT "$daemon"
holds '.latch == "operator"'
lyapctl stop -n axis
if grep -c '"event":"resume"' state/axis/telemetry.jsonl | grep -vx 1; then false; fi
