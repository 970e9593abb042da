"""The promise on random machines whose gains are 20 % off, under steady loads."""
import statistics
from dataclasses import dataclass

import generator
from runner import LEAST_SETTLED, MOST_FALSE, Figures, Refused, Runner

LEAST_SHARE = 0.95


@dataclass
class Outcome:
    text: str
    figures: Figures | None = None
    met: bool = False
    foretold: bool = False  # by lyapctl check


def play(runner: Runner, name: str) -> Outcome:
    machine = generator.draw(runner.random(name))
    plant = runner.write(f"{name}-plant", machine.plant)
    controller = runner.write(name, {"plant": plant.name, "clock": {"fast_hz": machine.hertz}})
    scenario = runner.write(f"{name}-scenario", {"seed": runner.seed, **machine.scenario})
    sizes = "/".join(str(len(machine.plant[part])) for part in ("states", "inputs", "outputs"))
    outcome = Outcome(f"{name:10}{sizes:8}{machine.kind:12}{machine.time_scale:8.2g}")
    try:
        outcome.figures = Figures(runner.episodes(controller, [scenario], "--episodes=1"),
                                  machine.sensors)
        outcome.met = not outcome.figures.misses()
        outcome.text += str(outcome.figures)
    except Refused as error:
        outcome.text += f"  REFUSED {error}"
    if not outcome.met:
        check = runner.lyapctl("check", controller)
        outcome.foretold = check.returncode != 0
        verdict = (check.stderr or check.stdout).partition("\n")[0]
        outcome.text += f"\n    check {'warns' if outcome.foretold else 'APPROVES'}: {verdict}"
    return outcome


def run(runner: Runner) -> bool:
    """COUNT random plants"""
    names = [f"plant-{number}" for number in range(runner.count)]
    print(f"{'Plant':10}{'x/u/y':8}{'Kind':12}{'Scale s':>8}{Figures.HEADINGS}")
    outcomes = []
    for outcome in runner.each(lambda name: play(runner, name), filter(runner.wants, names)):
        print(outcome.text, flush=True)
        outcomes.append(outcome)
    ran = [outcome.figures for outcome in outcomes if outcome.figures]
    missed = [outcome for outcome in outcomes if not outcome.met]
    foretold = sum(outcome.foretold for outcome in missed)
    print(f"\n{len(outcomes) - len(missed)} of {len(outcomes)} plants meet every target. "
          f"check warned of {foretold} of the other {len(missed)}.")
    if not ran:
        return False
    false = max(figures.false for figures in ran)
    print(f"Of the {len(ran)} that ran: {sum(f.settled >= LEAST_SETTLED for f in ran)} are "
          f"certified on {LEAST_SETTLED} % once settled; {sum(f.false > MOST_FALSE for f in ran)} "
          f"falsely on more than {MOST_FALSE} %, the worst on {false:.2f} %.")
    print(f"{sum(f.offset <= 1 for f in ran)} have an offset within a sigma or a count, with a "
          f"median of {statistics.median(f.offset for f in ran):.2f}; "
          f"{sum('bound' not in f.misses() for f in ran)} have the bound that is allowed.")
    return (len(outcomes) - len(missed) >= LEAST_SHARE * len(outcomes) and false <= MOST_FALSE
            and foretold == len(missed))
