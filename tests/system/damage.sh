#!/bin/bash
# Damage inside a log is reported and skipped by export, tail and report, and invents nothing.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

lyapctl init . >/dev/null
controller=(-c controller.yaml --set clock.mode=lockstep)
start_daemon whole.jsonl "${controller[@]}" --set udp.listen=127.0.0.1:0
lyapctl sim -q "${controller[@]}" --set "$daemon_channel" --duration 0.5 scenario.yaml >/dev/null
stop_daemon

# spoil KIND SEED: writes log.jsonl, and sound.jsonl with the lines that it has left untouched.
spoil() {
    python3 - "$@" <<'END'
import random, sys
kind, chance = sys.argv[1], random.Random(sys.argv[2])
data = open("whole.jsonl", "rb").read()
size = 1 if kind == "byte" else 4096
first = 0 if kind == "head" else chance.randrange(len(data) // 4, len(data) // 2)
# Damage that ends with a line would leave the next one whole.
while b"\n" in data[first + size - 1:first + size + 1]:
    first += 1
filling = {"ones": b"\xff" * size, "noise": bytes(chance.choices(range(1, 256), k=size)),
           "byte": b"\x01", "hole": bytes(3 << 20)}.get(kind, bytes(size))
before, after = data[:first], data[first + size:]
open("log.jsonl", "wb").write(before + filling + after)
open("sound.jsonl", "wb").write(before[:before.rfind(b"\n") + 1] + after[after.find(b"\n") + 1:])
END
}

# agrees COMMAND...: it warns of log.jsonl, and shows what it shows of sound.jsonl.
agrees() {
    lyapctl "$@" log.jsonl 2>warnings | grep -v 'The log is damaged in 1 place' >shown
    grep -q '^log.jsonl:[0-9]*: skipping' warnings
    lyapctl "$@" sound.jsonl 2>/dev/null | cmp - shown
}

for kind in zeros ones noise byte hole head; do
    for seed in 1 2; do
        spoil "$kind" "$seed"
        agrees export
        agrees export --type slow
        agrees tail --only ticks
        agrees report -o -
    done
done
expect 0 'The log is damaged in 1 place' lyapctl report log.jsonl -o -

# After a power cut, the next run's first line may follow the zeros at once.
{ head -n 20 whole.jsonl && head -c 4096 /dev/zero && tail -n +21 whole.jsonl; } >log.jsonl
cp whole.jsonl sound.jsonl
agrees export

# Values that a scan would have taken.
for value in 1.2.3 1e - 01 tru '[1,]' '[1}' '{"a"}' '"\x"' '"\u12"' '1,' '1}{"u":2'; do
    { cat whole.jsonl && printf '{"type":"tick","t":9,"verdict":"passed","V":%s}\n' "$value"; } >log.jsonl
    agrees export
done
expect 1 'plant.yaml:1: not a lyapd log' lyapctl export plant.yaml
expect 1 'plant.yaml:1: not a lyapd log' lyapctl tail --follow plant.yaml
