"""Robots' dynamics and whole steps, beside Pinocchio and CasADi's generated C."""
import json
from pathlib import Path
from typing import Any

from bench_tools import SERVER_CORE, Bench, figure, on_core, run, section, table, verdict

AGREEMENT = 1e-9
DYNAMICS = {"aba": "Rates: Pinocchio's `aba`", "casadi rates": "CasADi's C",
            "lyapd rates": "lyapd", "derivatives": "Jacobian: `computeABADerivatives`",
            "casadi jacobian": "CasADi's C", "lyapd jacobian": "lyapd"}
STEPS = {"hold": "Step: holding a pose", "hostile": "repairing", "cell": "126 constraints",
         "limp": "the same, limp", "free": "no limits", "moving": "the same, moving"}
# A case, a quantile, its most, and the share that must be half or more for it to count.
TARGETS = (("Holding a pose", "hold", "median", 10, ""),
           ("Repairing", "hostile", "median", 19, "projected"),
           ("126 constraints", "cell", "median", 25, "constrained"),
           ("the same, p99", "cell", "p99", 33, "constrained"),
           ("126 constraints, limp", "limp", "median", 25, "constrained"),
           ("the same, p99", "limp", "p99", 33, "constrained"))
SHARES = (("Repaired", "hostile", "projected"), ("Shaped by a constraint", "cell", "constrained"),
          ("the same, limp", "limp", "constrained"))
MOST_FOR_TRACKING = 1.25


def judged(ratio: float, most: float, counts: bool = True) -> str:
    return f"{figure(ratio)}: {verdict(counts and ratio <= most)}"


def target_rows(robots: list[Any]) -> list[list[object]]:
    rows: list[list[object]] = [
        [title, most, *(judged(robot[case][f"{quantile} ratio"], most,
                               robot[case].get(share, 1) >= 0.5) if case in robot else ""
                        for robot in robots)] for title, case, quantile, most, share in TARGETS]
    return rows + [["Moving, over holding, with no limits", MOST_FOR_TRACKING, *(
        judged(robot["moving"]["median ratio"] / robot["free"]["median ratio"], MOST_FOR_TRACKING)
        for robot in robots)]]


def robots(bench: Bench) -> str:
    raced = json.loads(run(*on_core(SERVER_CORE), bench.robots / "bin/python", "-B",
                           Path(__file__).with_name("robot_race.py"), bench.build, bench.work,
                           bench.robots / "share/example-robot-data/robots",
                           max(round(5 * bench.length), 1)))
    names, found = list(raced["robots"]), list(raced["robots"].values())
    differences = [robot["dynamics"]["difference"] for robot in found]
    if not all(difference < AGREEMENT for difference in differences):
        raise RuntimeError(f"the rivals disagree by {differences}")
    if any(row.get("safe") for robot in found for row in robot.values()):
        raise RuntimeError(f"a loop stopped, so its steps are not whole ones: {raced}")

    def cells(case: str, key: str, unit: float = 1) -> list[object]:
        return [unit * float(robot[case][key]) if case in robot else "" for robot in found]

    return section(
        f"""A UR5 of six joints and a Panda of seven, with its fingers locked, are from
        example-robot-data, with no `rotor_inertia`. The shipped arm has seven joints, rotors and an
        uncertain load. All take turns on one core, hot. Rates and Jacobians are those of the bare
        URDF, and agree to {max(differences):.0e}. Pinocchio {raced['pinocchio']} is called from
        Python. CasADi {raced['casadi']} generates C from the articulated-body algorithm, which is
        compiled with `{raced['flags']}`.""",
        """A step is the whole `lyap_step()` at 1 kHz, with noisy sensors and the URDF's limits in
        force. It repairs a proposal stuck at the greatest torques. The 126 constraints keep 21
        spheres on the links off a table and five balls, while the LQR follows a path that dips into
        the table. A limp arm is proposed no torque, under `decay: never`.
        `scripts/benchmark/robot_cases.py` writes these cases for `lyapctl bench`.""",
        table(["Median, us", *names],
              [[title, *cells("dynamics", key)] for key, title in DYNAMICS.items()]
              + [[title, *cells(case, "median")] for case, title in STEPS.items()]),
        table(["Over `computeABADerivatives`", "At most", *names], target_rows(found)),
        table(["% of steps", *names],
              [[title, *cells(case, share, 100)] for title, case, share in SHARES]))
