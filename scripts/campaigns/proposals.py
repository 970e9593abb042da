"""Outside policies on machines whose gains are 20 % off: hostile ones, and sound ones."""
import math

from examples import EXAMPLES, Example
from runner import MOST_FALSE, Json, Refused, Runner, first_failure, mean

GAINS = (0.8, 1.2)
LEAST_CERTIFIED = 98  # percent
MOST_ALTERED = 2
HOSTILE = ("min", "max", "flip", "random", "reversed", "worst", "sine")
# Each servo as theta'' = force*u - friction*omega, and a pole that suits it, per second.
SERVOS = {"plain-servo": (1, 0.5, 3), "servo": (250, 1, 20)}


def play(runner: Runner, example: Example, name: str, keys: Json) -> list[Json]:
    """A move to `there` under each of the gains."""
    scenarios = [runner.write(f"{name}-{gain}", example.scenario(
        runner, setpoint={example.state: example.there}, **example.drive(gain), **keys))
        for gain in GAINS]
    return runner.episodes(example.controller, scenarios, "--set=policy.kind=external",
                           f"--episodes=1-{runner.count}")


def judge(name: str, episodes: list[Json], met: bool) -> tuple[bool, str]:
    failure = first_failure(episodes)
    met = met and not failure and mean(episodes, "outside") <= MOST_FALSE
    figures = "".join(f"{mean(episodes, key):9.2f}" for key in ("certified", "outside", "altered"))
    return met, f"{name:28}{figures}" + ("" if met else f"  MISSES {failure}".rstrip())


def print_headings() -> None:
    print(f"{'Case':28}{'Cert %':>9}{'False %':>9}{'Alt %':>9}")


def slow_sine(runner: Runner, example: Example) -> Json:
    rate = 2 * math.pi / example.sound_move(runner)["settling_time"]
    return {name: f"{(high + low) / 2} + {(high - low) / 2}*sin({rate}*t)"
            for name, (low, high) in example.inputs.items()}


def run_hostile(runner: Runner) -> bool:
    """each hostile policy on each example; COUNT episodes at each gain"""
    def work(case: tuple[str, Example, str]) -> tuple[bool, str]:
        name, example, policy = case
        try:
            proposal = slow_sine(runner, example) if policy == "sine" else policy
            episodes = play(runner, example, name, {"proposal": proposal})
        except Refused as error:
            return False, f"{name:28} REFUSED {error}"
        return judge(name, episodes, mean(episodes, "certified") >= LEAST_CERTIFIED)

    cases = [(f"{example.name}-{policy}", example, policy)
             for example in EXAMPLES if not example.exact for policy in HOSTILE]
    print_headings()
    return runner.report(work, [case for case in cases if runner.wants(case[0])])


def sound_laws(example: Example) -> dict[str, Json]:
    """A PID with all three poles in one place, and a PD with a damping ratio of 0.3."""
    force, friction, pole = SERVOS[example.name]
    command, = example.inputs
    error = "(theta_setpoint - theta)"
    pid = f"{3 * pole**2}*{error} + {pole**3}*area - {3 * pole - friction}*omega"
    ringing = math.sqrt(3) * pole  # as stiff as the PID
    pd = f"{ringing**2}*{error} - {2 * 0.3 * ringing - friction}*omega"
    return {"pid": {"proposal": {command: f"({pid})/{force}"}, "integrals": {"area": error}},
            "pd": {"proposal": {command: f"({pd})/{force}"}}}


def run_sound(runner: Runner) -> bool:
    """a PID and an underdamped PD on the servos; COUNT episodes at each gain"""
    def work(case: tuple[str, Example, Json]) -> tuple[bool, str]:
        name, example, law = case
        episodes = play(runner, example, name, law)
        return judge(name, episodes, mean(episodes, "altered") <= MOST_ALTERED)

    cases = [(f"{example.name}-{kind}", example, law) for example in EXAMPLES
             if example.name in SERVOS for kind, law in sound_laws(example).items()]
    print_headings()
    return runner.report(work, [case for case in cases if runner.wants(case[0])])
