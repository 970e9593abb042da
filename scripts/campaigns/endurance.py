"""A machine that is only 20 % off is never stopped."""
import math

from examples import EXAMPLES, Example
from proposals import GAINS
from runner import Refused, Runner, first_failure, mean

REST = 3  # settling times between moves


def play(runner: Runner, name: str, example: Example, gain: float) -> tuple[bool, str]:
    try:
        rate = math.pi / (REST * example.sound_move(runner)["settling_time"])
        moves = f"{example.here} + ({example.there - example.here})*step(sin({rate}*t))"
        scenario = example.scenario(runner, duration=60 * runner.count,
                                    setpoint={example.state: moves}, **example.drive(gain))
        episodes = runner.episodes(example.controller, [runner.write(name, scenario)], "-e1")
    except Refused as error:
        return False, f"{name:22} REFUSED {error}"
    failure = first_failure(episodes)
    return not failure, (f"{name:22}{mean(episodes, 'certified'):9.2f}"
                         f"{mean(episodes, 'outside'):9.2f}  {failure or 'never stopped'}")


def run(runner: Runner) -> bool:
    """each example moves to and fro at each gain, for COUNT simulated minutes"""
    cases = [(f"{example.name}-{gain}", example, gain)
             for example in EXAMPLES if not example.exact for gain in GAINS]
    print(f"{'Case':22}{'Cert %':>9}{'False %':>9}")
    return runner.report(lambda case: play(runner, *case),
                         [case for case in cases if runner.wants(case[0])])
