"""The real daemon in closed loop: round trips, wake-ups, rates and cost."""
import json
import math
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import robot_cases
import robot_tree
from bench_tools import (BUSY_SCENARIO, CLIENT_CORE, CONTROLLER, CORES, SERVER_CORE, TOP, Bench,
                         Daemon, figure, on_core, quantile, run, running, section, table, verdict)

PRIORITY = 80
WARMING_TICKS = 100
HOLDS, COLLAPSED = 0.999, 0.98


def round_trips(bench: Bench, kind: str, client_core: int) -> tuple[list[float], list[float]]:
    probe = bench.build / "bench-probe"
    channel: dict[str, object] = {"shm.name": f"bench{client_core}"} if kind == "shm" else {}
    with (bench.daemon({"clock.mode": "frame", "realtime.cpu": SERVER_CORE} | channel) as daemon,
          running(*on_core(SERVER_CORE, PRIORITY), probe, "echo", kind) as echo):
        assert echo.stdout
        printed = run(*on_core(client_core, PRIORITY - 10), probe, "ping", kind, CONTROLLER,
                      BUSY_SCENARIO, 1 + 20 * bench.length, daemon.channel,
                      echo.stdout.readline().strip())
    rows = [[int(word) for word in line.split()] for line in printed.splitlines()][WARMING_TICKS:]
    if sum(row[2] for row in rows) < 0.95 * len(rows):
        raise RuntimeError(f"lyapd did not keep control over {kind}; is the machine quiet?")
    return [row[0] / 1e3 for row in rows], [row[1] / 1e3 for row in rows]


def echo(bench: Bench) -> str:
    rows = []
    for place, core in (("across cores", CLIENT_CORE), ("same core", SERVER_CORE)):
        for name, kind, wanted in (("Packed UDP", "udp", 1.5), ("Shared memory", "shm", 1.5),
                                   ("JSON", "json", 2)):
            ours, bare = ([quantile(times, share) for share in (0.5, 0.99)]
                          for times in round_trips(bench, kind, core))
            ratios = [a / b for a, b in zip(ours, bare)]
            rows.append([f"{name}, {place}",
                         *(" / ".join(map(figure, pair)) for pair in (ours, bare, ratios)),
                         f"{wanted}: {verdict(max(ratios) <= wanted)}" if core != SERVER_CORE
                         else ""])
    return section(
        f"""From sending a frame to having its reply, in `frame` mode at 200 Hz, in closed loop with
        noisy sensors, over {20 * bench.length:g} s. Half a period after each frame the same bytes
        go to a bare echo, on the daemon's core and at its priority. The client's own encoding is
        left out of both. lyapd wakes shortly before each frame to warm its caches
        (`realtime.rehearse`), and the echo does not.""",
        table(["Median / p99, us", "lyapd", "Echo", "Ratio", "Target"], rows))


def paced(hz: float) -> dict[str, object]:
    """The delay stays two ticks."""
    return {"clock.fast_hz": hz, "clock.slow_hz": hz / round(hz / 10), "sensors.delay": 2 / hz,
            "realtime.cpu": SERVER_CORE}


@dataclass(slots=True)
class Tick:
    began: float  # on the monotonic clock; all times are in microseconds
    late: float
    took: float
    in_control: bool
    certified: bool


def logged_ticks(daemon: Daemon) -> Iterator[Tick]:
    with daemon.log.open() as log:
        zero = json.loads(log.readline())["monotonic"]
        for line in log:
            if '"type":"tick"' in line and line.endswith("\n"):
                tick = json.loads(line)
                yield Tick((zero + tick["t"]) * 1e6, tick["timing"]["late"] / 1e3,
                           tick["timing"]["compute"] / 1e3, tick["enable"], tick["certified"])


def run_cyclictest(bench: Bench, period: int, due: float,
                   seconds: float) -> tuple[list[float], list[tuple[int, int]], float]:
    """In step with `due`. Its latenesses, those of nearly half a period or more, and its start."""
    saved = bench.work / "cyclictest.json"
    time.sleep(1.1 - time.monotonic() % 1)
    start = math.ceil(time.monotonic()) * 1e6
    said = run("cyclictest", "--quiet", "--mlockall", f"--priority={PRIORITY + 1}",
               f"--affinity={SERVER_CORE}", f"--interval={period}",
               f"--secaligned={(due - start) % period:.0f}", f"--duration={seconds:.0f}",
               f"--json={saved}", f"--histogram={period}",
               f"--spike={0.4 * period:.0f}", "--spike-nodes=100000")
    spikes = [(int(at), int(late)) for late, at in re.findall(r"Spike: *(\d+): TS: *(\d+)", said)]
    counts = json.loads(saved.read_text())["thread"]["0"]["histogram"]
    # It counts whole microseconds, rounded down, and its histogram ends at the period.
    late = [int(value) + 0.5 for value, count in counts.items() for _ in range(count)]
    return late + [value for _, value in spikes if value >= period], spikes, start


@dataclass
class Watch:
    """A daemon's ticks, and cyclictest's wake-ups over the same time."""
    period: int
    ticks: list[Tick]
    theirs: list[float]
    spikes: list[tuple[int, int]]
    counters: Any

    def stalls(self) -> list[object]:
        """Both counts, and those that are lyapd's alone."""
        ours = [tick.began for tick in self.ticks if tick.late >= self.period]
        alone = sum(all(abs(at - other) > self.period for other, _ in self.spikes) for at in ours)
        return [f"{len(ours)} / {sum(late >= self.period for late in self.theirs)}",
                f"{alone}: {verdict(not alone)}"]


def watch(bench: Bench, hz: int, seconds: float, controller: Path = CONTROLLER,
          scenario: Path = BUSY_SCENARIO) -> Watch:
    period = 1001000 // hz
    with (bench.daemon(paced(1e6 / period) | {"telemetry.megabytes": 1e6}, controller) as daemon,
          running(*on_core(CLIENT_CORE, 1), *bench.simulator(daemon, 60 + seconds, scenario))):
        time.sleep(1)
        first = next(logged_ticks(daemon), None)
        if not first:
            raise RuntimeError(f"the daemon of {controller.name} has logged no tick")
        theirs, spikes, start = run_cyclictest(bench, period, first.began - first.late + period / 2,
                                               seconds)
        counters = bench.counters(daemon)
    ticks = [tick for tick in logged_ticks(daemon) if 0 < tick.began - start < round(seconds) * 1e6]
    shutil.rmtree(daemon.log.parent)
    return Watch(period, ticks, theirs, spikes, counters)


def lateness_row(bench: Bench, hz: int, seconds: float) -> list[object]:
    seen = watch(bench, hz, seconds)
    both = [tick.late for tick in seen.ticks], seen.theirs
    p99 = [quantile(values, 0.99) for values in both]
    return [f"{hz} Hz", " / ".join(map(figure, p99)),
            f"{figure(p99[0] / p99[1])}: {verdict(p99[0] <= 1.2 * p99[1])}",
            " / ".join(figure(max(values)) for values in both), *seen.stalls()]


def lateness_table(bench: Bench, seconds: float) -> str:
    return table(["lyapd / cyclictest", "p99, us", "Ratio, at most 1.2", "Worst, us", "Stalls",
                  "lyapd's alone"], [lateness_row(bench, hz, seconds) for hz in (200, 1000)])


def wake(bench: Bench) -> str:
    seconds = 60 * bench.length
    return section(
        f"""How late the fast thread wakes in `timer` mode while it controls the simulator, over
        {seconds:g} s on an idle machine. cyclictest runs at the same time, on the same core and at
        the same period, but half a period apart, so that neither finds the core still awake from
        the other. The period is 0.1 % long, so that both drift through the machine's own timers:
        at a fixed phase, one of them can meet those at every turn while the other never does.
        A stall is a wake-up a whole period late, which misses a tick. It is lyapd's
        alone unless cyclictest was held up until the same moment, to within a period. The two
        counts can differ because a pause of the machine catches one nearer to its deadline.""",
        lateness_table(bench, seconds))


def load(bench: Bench) -> str:
    stress = ["--cpu", len(CORES), "--vm", 1, "--vm-bytes", "256M", "--io", 1, "--switch", 1]
    with running("stress-ng", *stress, "--temp-path", bench.work):
        return section(
            f"""The same for {bench.load_seconds:g} s at each rate, under
            `stress-ng {' '.join(map(str, stress))}`.""", lateness_table(bench, bench.load_seconds))


def robot_row(bench: Bench, name: str, hz: int, controller: Path,
              pose: list[float]) -> list[object]:
    scenario = bench.work / "sway.yaml"
    robot_cases.save(scenario, {"sensors": {"noise": "declared"}} | robot_cases.sway(pose))
    seen = watch(bench, hz, bench.load_seconds, controller, scenario)
    took = [tick.took for tick in seen.ticks]
    shares = [sum(tick.in_control for tick in seen.ticks) / len(took),
              sum(tick.certified for tick in seen.ticks) / len(took)]
    return [f"{name}, {hz} Hz", " / ".join(figure(quantile(took, at)) for at in (0.5, 0.999, 1)),
            " / ".join(f"{100 * share:.2f}" for share in shares), seen.counters["lost_records"],
            *seen.stalls()]


def robot_rate(bench: Bench) -> str:
    arm, = robot_cases.robots(None)
    rows = [robot_row(bench, "7 joints", 1000, TOP / "conf/arm.yaml", arm.pose),
            robot_row(bench, "30 joints", 500, robot_tree.write(bench.work), [0] * 30)]
    return section(
        f"""As in WAKING, for {bench.load_seconds:g} s each: `conf/arm.yaml`, and the humanoid of
        `scripts/benchmark/robot_tree.py`. Every joint follows a moving setpoint, with the URDF's
        limits in force, and every tick is logged. A tick lasts from waking to the reply.""",
        table(["Robot", "Tick: median / p99.9 / worst, us", "In control / certified, %",
               "Lost records", "Stalls, lyapd / cyclictest", "lyapd's alone"], rows))


def kept(before: Any, after: Any) -> float:
    """The share of periods that had a tick, with a command from the policy and a line of log."""
    change = {key: after[key] - before[key] for key in after}
    periods = change["ticks"] + change["missed"]
    return float((change["ticks"] - change["safe"] - change["lost_records"]) / max(periods, 1))


def share_kept(bench: Bench, stack: ExitStack, daemons: list[Daemon], seconds: float,
               cores: list[object]) -> float:
    """Feeds the daemons, and returns the worst one's share over the time in which all ran."""
    for daemon in daemons:
        stack.enter_context(running(*cores, *bench.simulator(daemon, 60 + seconds)))
    time.sleep(1 + 0.05 * len(daemons))
    before = [bench.counters(daemon) for daemon in daemons]
    time.sleep(seconds)
    return min(kept(first, bench.counters(daemon)) for first, daemon in zip(before, daemons))


def most_held(shares: dict[int, float]) -> int:
    return max((count for count, share in shares.items() if share >= HOLDS), default=0)


def share_table(title: str, shares: dict[int, float]) -> str:
    return table([title, *map(str, shares)], [["%", *(f"{100 * s:.2f}" for s in shares.values())]])


def rate(bench: Bench) -> str:
    shares = {}
    for hz in (1000, 2000, 5000, 10000, 20000):
        with ExitStack() as stack:
            daemon = stack.enter_context(bench.daemon(paced(hz) | {"shm.name": f"rate{hz}"}))
            shares[hz] = share_kept(bench, stack, [daemon], 5 * bench.length,
                                    on_core(CLIENT_CORE, 1))
    return section(
        f"""The share of periods with a tick that was in control and reached the log, over
        {5 * bench.length:g} s in `timer` mode on shared memory. A rate holds at 99.9 %. The highest
        that does is {most_held(shares)} Hz; `clock.fast_hz` ends at 20000.""",
        share_table("Hz", shares))


def busy_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def one_instance(bench: Bench, name: str, values: dict[str, object],
                 seconds: float) -> list[object]:
    with (bench.daemon(values) as daemon,
          running("chrt", "--fifo", 1, *bench.simulator(daemon, 60 + seconds))):
        time.sleep(1)
        before = busy_seconds(daemon.pid)
        time.sleep(seconds)
        share = 100 * (busy_seconds(daemon.pid) - before) / seconds
        status = Path(f"/proc/{daemon.pid}/status").read_text()
    resident = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return [name, share, verdict(share < 3), resident, verdict(resident < 16)]


def cost(bench: Bench) -> str:
    clocks: dict[str, dict[str, object]] = {
        "`timer`, the default": {}, "`frame`": {"clock.mode": "frame"},
        "`frame`, not rehearsing": {"clock.mode": "frame", "realtime.rehearse": "false"}}
    rows = [one_instance(bench, name, values, 20 * bench.length) for name, values in clocks.items()]
    shares = {}
    for count in (4, 8, 16, 24, 32, 48, 64):
        with ExitStack() as stack:
            daemons = [stack.enter_context(bench.daemon({})) for _ in range(count)]
            shares[count] = share_kept(bench, stack, daemons, 8 * bench.length,
                                       ["chrt", "--fifo", 1])
        if shares[count] < COLLAPSED:
            break
    return section(
        "One daemon at 200 Hz with default telemetry, probes and flight recorder, in closed loop:",
        table(["Clock", "% of a core", "Under 3", "Peak resident MiB", "Under 16"], rows),
        f"""{len(CORES)} cores hold {most_held(shares)} instances in `timer` mode, each with its own
        simulator on the same cores. This is the worst one's share of ticks kept, which must be
        99.9 %:""", share_table("Instances", shares))
