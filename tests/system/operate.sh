#!/bin/bash
# The Python examples close the loop over JSON, and lyapctl operates the daemon and reads its log.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"
examples=$LYAP_SOURCE/scripts/examples

# await COMMAND...: tries for a minute.
await() {
    for _ in {1..1200}; do
        "$@" >/dev/null 2>&1 && return
        sleep 0.05
    done
    return 1
}

# start NAME [--set KEY=VALUE]...
start() {
    lyapd -c "$LYAP_SOURCE/conf/actuator.yaml" --set clock.mode=lockstep \
        --set udp.listen=127.0.0.1:0 --set name="$1" "${@:2}" &
    daemon=$!
    await lyapctl status -n "$1"
}

port() {
    lyapctl status -n "$1" --json | jq -r ".$2 | split(\":\")[-1]"
}

# has PATTERN COMMAND...: the command succeeds, and prints a line that matches.
has() {
    "${@:2}" >out
    grep -Eq -- "$1" out
}

settled='^theta -?0\.0[01][0-9]* rad, certified True$'
start advised --set policy.kind=external --set policy.listen=127.0.0.1:0 --set telemetry.path=advised
python3 "$examples/policy.py" "$(port advised policy_listen)" &
await grep -q subscribed advised
has "$settled" python3 "$examples/bridge.py" "$(port advised listen)"
lyapctl status --json | jq -e '.counters | .proposals > 900 and .passed > 100'

start axis --set recorder.mode=alarms
lyapctl tail -n axis --follow --only events >followed &
has "$settled" python3 "$examples/bridge.py" "$(port axis listen)"
has 'certified +[0-9.]+ % of 1000 ticks' lyapctl status -n axis
grep -Eq 'error +theta [-0-9.e]+ rad, inside a tube of 0\.[0-9]+ rad; bound 0.02 rad, not settled' out
has '^lyapd_ticks_total\{name="advised"\} 1000$' lyapctl status --prometheus
grep -q '^lyapd_state{name="axis",state="running"} 1$' out
for metric in error tube bound; do
    [[ $(grep -c "^lyapd_$metric{name=\"axis\",variable=\"theta\",unit=\"rad\"} " out) == 1 ]]
done
[[ $(grep -c '^# TYPE lyapd_ticks_total' out) == 1 ]]
expect 1 'several instances' lyapctl stop
expect 1 "no lyapd named 'nobody'" lyapctl resume -n nobody
expect 1 unreachable lyapctl set -n axis theta=3
lyapctl set -n axis theta=0.1
await grep -q 'setpoint theta=0.1' followed
expect 2 'not both' lyapctl set -n axis theta=0 --over 1 --rate 1
lyapctl set -n axis theta=0 --over 2.5
lyapctl set -n axis theta=0.1 --rate 0.5
await grep -q 'setpoint theta=0.1 at 0.5 a second' followed
grep -q 'setpoint theta=0 over 2.5 s' followed
has reloaded lyapctl reload -n axis

recording=$(lyapctl record -n axis)
has 'bit for bit' lyapctl replay "$recording"
LYAP_VECTOR=baseline has 'no difference' lyapctl replay "$recording"
lyapctl replay --log "$recording" | lyapctl export - >again.csv
lyapctl replay --log "$recording" | jq -se 'map(.timing.compute) | unique == [null]'
kill "$daemon"
wait "$daemon"

log=$work/state/axis/telemetry.jsonl
has '^1001 ticks' lyapctl tail -n axis --summary
has 'safe +no +shutdown' lyapctl tail --only uncertified "$log"
jq -se 'map(select(.type == "tick" and .certified)) | length > 900 and
    all(.error[0] == .x[0] - .setpoint[0] and (.error[0] | fabs) < .tube[0])' "$log"
last=$(jq -r 'select(.type == "tick" and .tick == 999) | [.error[0], .tube[0]] | @tsv' "$log" |
    awk '{ printf "%.3g +%.3g", $1, $2 }')
has " 999 .* $last " lyapctl tail --only ticks "$log"
has 'safe +theta error +tube' lyapctl tail "$log"
expect 1 "did you mean 'fallback'" lyapctl tail --only falback "$log"
expect 2 "unknown option '-x'" lyapctl tail -xf
expect 1 'holds no recording' lyapctl replay "$work"
expect 1 'not a lyapd log' lyapctl tail "$examples/bridge.py"
lyapctl export "$log" >ticks.csv
grep -q '^t,seq,tick,u.u,enable,.*,tube.theta,.*,x.theta,x.omega,.*,error.theta,' ticks.csv
diff <(tail -n +2 ticks.csv | cut -d, -f4 | jq .) <(jq 'select(.type == "tick") | .u[0]' "$log")
diff <(head -n 1001 ticks.csv | cut -d, -f1-16) <(cut -d, -f1-16 again.csv)
has ',context.T,.*,y.x\[95\],' lyapctl export --type slow "$log"

# Ticks that are certified with no tube.
jq -c 'if .type == "tick" and .tick < 500 then .tube = null else . end' "$log" >captured
jq -c 'if .type == "tick" then .tube = null else . end' "$log" >tubeless
has ' 499 .* yes +[-0-9.e]+ +- ' lyapctl tail --only ticks captured
column=$(head -n 1 ticks.csv | tr , '\n' | grep -nx tube.theta | cut -d: -f1)
[[ $(lyapctl export captured | cut -d, -f"$column" | grep -c '^[0-9]') == 500 ]]
for name in captured tubeless; do
    lyapctl report "$name" -o page.html
    [[ $(grep -ciw nan page.html) == 0 ]]
    grep -q 'Error and its tube' page.html
done

# Other spellings of a log, a line that a crash cut short, and text that looks like a formula.
{ printf '\xef\xbb\xbf' && sed 's/$/\r\n/' "$log" && printf '{"type":"tick","t":9,"u":[1'; } >variant
lyapctl export variant 2>warnings | cmp - ticks.csv
grep -q 'skipping a broken line' warnings
echo '{"type": "event", "t": 1, "message": "=1+1,\"\u001b"}' >formula
has ",\"'=1\\+1,\"\"\\?\"\$" lyapctl export --type event formula

expect 1 'is not a name' lyapd -c "$LYAP_SOURCE/conf/actuator.yaml" --set name=../up
printf 'inputs: {u: {min: -1, max: 1}}\nstates: {x: {rate: u + z}}\n' >plant.yaml
echo 'plant: plant.yaml' >bad.yaml
expect 1 'plant.yaml:2' lyapd -c bad.yaml
sed -i 's/u + z}/u}, y: {rate: y}/' plant.yaml
expect 1 'stabilis' lyapd -c bad.yaml
