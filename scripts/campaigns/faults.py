"""Each kind of fault in each sensor of each example, at random times.

The machine rests, moves, and rests again. A run passes if the loop latches before any state leaves
its limits or range, or if none ever does and the loop ends certified and truly inside its tube.
"""
import re
from dataclasses import dataclass
from random import Random

from examples import EXAMPLES, Example
from runner import Json, Refused, Runner

KINDS = ("spike", "frozen-at-rest", "frozen-in-motion", "garbage", "dropout", "reversed")
LAST_POINTS = 50  # of a trace's thousand
BATCH = 100


class Timing:
    """Of one example, in seconds, from a move with no fault."""

    def __init__(self, runner: Runner, example: Example):
        episode = example.sound_move(runner)
        times, errors = episode["trace"]["t"], episode["trace"]["error"]
        self.tick = episode["period"]
        self.move = episode["settling_time"]  # the machine rests that long first
        self.motion = next(time for time, error in zip(times, errors)
                           if abs(error) < 0.3 * abs(errors[0]))
        self.duration = 5 * self.move


def draw_fault(random: Random, kind: str, sensor: str, timing: Timing) -> Json:
    """An event. Each sensor of the examples is named for the variable that it reads."""
    start = timing.move * random.uniform(0.3, 2)
    if kind == "frozen-at-rest":
        return {"at": timing.move * random.uniform(0.3, 0.9), "stuck": [sensor]}
    if kind == "frozen-in-motion":
        return {"at": timing.move + timing.motion * random.uniform(0.1, 1), "stuck": [sensor]}
    if kind == "reversed":
        return {"at": start, "bias": {sensor: f"-2*{sensor}"}}
    size = random.choice([-1, 1]) * 10 ** random.uniform(-1, 5)
    if kind == "spike":
        tick = round(start / timing.tick)
        return {"at": tick * timing.tick, "until": (tick + 1) * timing.tick, "bias": {sensor: size}}
    span = {"at": start}
    if random.random() < 0.5:
        span["until"] = start + timing.tick * random.randint(2, 20)
    if kind == "dropout":
        return {**span, "dead": [sensor]}
    return {**span, "bias": {sensor: f"{size}*sin((t/{timing.tick})^2) - {sensor}"}}


@dataclass
class Run:
    name: str
    kind: str
    verdict: str  # latched, recovered, or what went wrong
    detected: bool
    time_to_stop: float
    ticks_to_stop: float


def has_recovered(trace: Json) -> bool:
    last = list(zip(trace["certified"], trace["error"], trace["tube"]))[-LAST_POINTS:]
    kept = sum(1 for certified, error, tube in last if certified and abs(error) <= tube)
    return kept >= 0.9 * len(last)


def judge(episode: Json, kind: str, start: float, tick: float) -> Run:
    stop = re.match(r"at (\S+) s", episode["stop"] or "")
    stop_time, breach = float(stop[1]) if stop else None, episode["breach_time"]
    if breach is not None and (stop_time is None or breach <= stop_time):
        verdict = (f"the fault came at {start:.4g} s and it left its limits at {breach:g} s; "
                   f"stopped {episode['stop'] or 'never'}")
    elif stop_time is not None:
        verdict = "latched" if stop_time >= start - tick else "stopped before the fault"
    elif not episode["diverged"] and has_recovered(episode["trace"]):
        verdict = "recovered"
    else:
        verdict = (f"neither latched nor recovered; {episode['certified']:.0f} % certified, "
                   f"{episode['outside']:.0f} % of that falsely")
    delay = max(stop_time - start, 0) if stop_time is not None else 0
    detected = bool(stop or episode["dropped"]) or kind == "dropout"  # the frame itself says so
    return Run(episode["scenario"], kind, verdict, detected, delay, delay / tick)


def play(runner: Runner, example: Example) -> list[Run]:
    cases = [(re.sub(r"\W+", "-", f"{example.name} {sensor} {kind} {number}"), kind, sensor)
             for sensor in example.sensors for kind in KINDS for number in range(runner.count)]
    cases = [case for case in cases if runner.wants(case[0])]
    runs = []
    timing = Timing(runner, example) if cases else None
    while timing and cases:
        batch, cases = cases[:BATCH], cases[BATCH:]
        faults = [draw_fault(runner.random(name), kind, sensor, timing)
                  for name, kind, sensor in batch]
        scenarios = [runner.write(name, example.scenario(
            runner, seed=runner.random(name).getrandbits(32), duration=timing.duration,
            events=[example.move(timing.move), fault]))
            for (name, _, _), fault in zip(batch, faults)]
        episodes = runner.episodes(example.controller, scenarios)
        runs += [judge(episode, kind, fault["at"], timing.tick)
                 for episode, (_, kind, _), fault in zip(episodes, batch, faults, strict=True)]
    return runs


def print_kind(kind: str, runs: list[Run]) -> None:
    latched = [run for run in runs if run.verdict == "latched"]
    recovered = sum(run.verdict == "recovered" for run in runs)
    worst = max(latched, key=lambda run: run.ticks_to_stop, default=None)
    print(f"{kind:17}{len(runs):5}{len(latched):9}{recovered:11}"
          f"{len(runs) - len(latched) - recovered:8}{sum(not run.detected for run in runs):12}  "
          + (f"{worst.ticks_to_stop:.0f} ticks, {worst.time_to_stop:.3g} s ({worst.name})"
             if worst else "-"))


def run(runner: Runner) -> bool:
    """each sensor fault in each sensor of each example, COUNT times"""
    def work(example: Example) -> list[Run]:
        try:
            return play(runner, example)
        except Refused as error:
            return [Run(example.name, "", f"REFUSED {error}", True, 0, 0)]

    runs = [run for some in runner.each(work, EXAMPLES) for run in some]
    failed = [run for run in runs if run.verdict not in ("latched", "recovered")]
    print(f"{'Fault':17} Runs  Latched  Recovered  Failed  Undetected  Worst time to stop")
    for kind in KINDS:
        print_kind(kind, [run for run in runs if run.kind == kind])
    print_kind("all", runs)
    print("\nNot detected:", " ".join(run.name for run in runs if not run.detected) or "none")
    for run in failed:
        print(f"FAILED {run.name}: {run.verdict}")
    return bool(runs) and not failed
