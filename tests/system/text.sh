#!/bin/bash
# Control characters in users' text reach no terminal, metric, page or log.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

evil=$'\e[2J\x7f\xc2\x9b\xff'

is_clean() {
    python3 -c 'import re, sys
text = open(sys.argv[1], "rb").read().decode("utf-8")
sys.exit(not text or bool(re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)))' "$1"
}

# shows STATUS TEXT COMMAND...
shows() {
    expect "$@"
    is_clean output
}

cat >plant.yaml <<'END'
inputs: {u: {min: -1, max: 1}}
states:
  x: {unit: "µ\e[2J\x7f\x9b\nm", range: [-2, 2], deadband: 0.001, rate: v}
  v: {range: [-2, 2], rate: u - v}
END
printf 'plant: plant.yaml\nclock: {mode: lockstep}\n' >c.yaml
printf 'name: "a\\e\\x9bb"\nduration: 0.2\nepisodes: 1\nstart: {x: 0.1}\n' >scenario.yaml
unit='µ?[2J???m'

shows 0 "$unit" lyapctl check -c c.yaml --set "telemetry.path=/log$evil"
grep -qF '"/log\x1b[2J\x7f\x9b?"' output
shows 0 "$unit" lyapctl verify -c c.yaml
shows 0 "$unit" lyapctl eval -c c.yaml scenario.yaml -o episodes.jsonl
shows 0 'a??b' lyapctl eval --merge episodes.jsonl -f csv
shows 0 "$unit" lyapctl report episodes.jsonl -o -
shows 0 'Wrote ?[2J???.svg' lyapctl report episodes.jsonl -o "$evil.svg"
is_clean "$evil.svg"
shows 0 'in ?[2J???.' lyapctl init "$evil"
shows 1 '?[2J???: No such file' lyapctl check -c "no$evil"
shows 2 "unexpected '?[2J???'" lyapctl check -c c.yaml "$evil"
shows 2 "unknown command '?[2J???'" lyapctl "$evil"

start_daemon log.jsonl -c c.yaml --set udp.listen=127.0.0.1:0 2>messages
python3 - "${daemon_channel##*:}" <<'END'
import socket, sys
bridge = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
bridge.settimeout(60)
bridge.sendto('{"seq": 1, "y": [0, 0], "a\u009b\x7fb": 1}'.encode(), ("127.0.0.1", int(sys.argv[1])))
bridge.recv(4096)
END
shows 0 "unit=\"$unit\"" lyapctl status --prometheus
stop_daemon
is_clean log.jsonl
grep -qF 'a??b' log.jsonl
[[ ! -s messages ]] || is_clean messages
shows 0 "$unit" lyapctl tail log.jsonl
shows 0 'a??b' lyapctl export --type event log.jsonl
shows 0 'µ?[2J???m' lyapctl report log.jsonl -o -
