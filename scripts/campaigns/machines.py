"""The shipped scenarios in which a machine differs from its model, under default settings."""
import math

from runner import CONF, Figures, Refused, Runner, Sensor

ANGLE = [Sensor(1, 0.001)]
ENCODER = [Sensor(1, 0.001, 2 * math.pi / 4096)]
# Scenario, controller file, and the sensors of the setpoints.
ROWS = [
    ("plain-servo-exact", "plain-servo", ANGLE),
    ("plain-servo-load", "plain-servo", ANGLE),
    ("plain-servo-coloured", "plain-servo", ANGLE),
    ("biased-servo-high", "biased-servo", [Sensor(1, 0.001, bias=0.01)]),
    ("servo-as-built", "servo", ENCODER),
    ("servo-load", "servo", ENCODER),
    ("heater-board-weak", "heater-board", [Sensor(25, 0.15)] * 2),
    ("four-tanks-outlets", "four-tanks", [Sensor(10, 0.05)] * 2),
    ("reactor-fouled", "reactor", [Sensor(20, 0.1)]),
    ("pmsm-load", "pmsm", [Sensor(100, 0.2), Sensor(10, 0.05)]),
]


def run(runner: Runner) -> bool:
    """the shipped inexact machines; COUNT episodes of each"""
    first = (runner.seed - 1) * runner.count

    def play(row: tuple[str, str, list[Sensor]]) -> tuple[bool, str]:
        scenario, controller, sensors = row
        try:
            figures = Figures(runner.episodes(
                CONF / f"{controller}.yaml", [CONF / "scenarios" / f"{scenario}.yaml"],
                f"--episodes={first}-{first + runner.count - 1}"), sensors)
        except Refused as error:
            return False, f"{scenario:21} REFUSED {error}"
        return not figures.misses(), f"{scenario:21}{figures}"

    print(f"{'Scenario':21}{Figures.HEADINGS}")
    return runner.report(play, [row for row in ROWS if runner.wants(row[0])])
