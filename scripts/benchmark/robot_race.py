"""Races the robots, under their peers' Python: robot_race.py BUILD FOLDER EXAMPLE_ROBOTS ROUNDS.

Prints, for each robot, the medians over the rounds: times in microseconds, and shares of steps.
"""
import json
import statistics
import sys
import timeit
from pathlib import Path
from typing import Any

import casadi
import numpy
import pinocchio

import robot_cases
from bench_tools import run
from robot_casadi import FLAGS, compile_dynamics

BATCH, BATCHES, STEP_SECONDS = 20, 200, 0.7
COMPILED = ("lyapd rates", "lyapd jacobian", "casadi rates", "casadi jacobian")


class Entrant:
    """The dynamics alone are those of the bare URDF, which is all that Pinocchio takes."""

    def __init__(self, build: Path, folder: Path, robot: robot_cases.Robot) -> None:
        locked = robot.plant.get("robot", {}).get("locked", [])
        whole = pinocchio.buildModelFromUrdf(str(robot.urdf))
        self.model = pinocchio.buildReducedModel(
            whole, [whole.getJointId(name) for name in locked], pinocchio.neutral(whole))
        self.data, self.build = self.model.createData(), build
        self.point = [numpy.array(robot.pose, dtype=float) + 0.1,
                      *numpy.random.default_rng(1).uniform(-1, 1, (2, self.model.nv))]
        bare = robot_cases.save(folder / f"{robot.name}-bare.yaml", {
            "robot": {"urdf": str(robot.urdf), "locked": locked, "damping": 0}})
        library = compile_dynamics(self.model, folder / robot.name)
        self.program = [build / "bench-dynamics", folder / bare, library, *numpy.hstack(self.point)]
        self.cases = robot_cases.write(folder, robot)

    def in_python(self, call: Any) -> float:
        names = dict(zip(("call", "model", "data", "q", "v", "tau"),
                         (call, self.model, self.data, *self.point)))
        return 1e6 / BATCH * statistics.median(timeit.repeat(
            "call(model, data, q, v, tau)", number=BATCH, repeat=BATCHES, globals=names))

    def dynamics(self) -> dict[str, float]:
        found = {"aba": self.in_python(pinocchio.aba),
                 "derivatives": self.in_python(pinocchio.computeABADerivatives), "difference": 0.0}
        expected = (self.data.ddq[:, None],
                    numpy.hstack([self.data.ddq_dq, self.data.ddq_dv, self.data.Minv]))
        for k, line in enumerate(run(*self.program).splitlines()):
            time, *answer = map(float, line.split())
            lower = numpy.reshape(answer, (-1, 2 * self.model.nv)).T[self.model.nv:]
            share = abs(lower - expected[k % 2]).max() / abs(expected[k % 2]).max()
            found |= {COMPILED[k]: time / 1e3,
                      "difference": float(numpy.maximum(share, found["difference"]))}
        return found

    def steps(self, case: str) -> dict[str, float]:
        """With Pinocchio's time on either side of it."""
        before = self.in_python(pinocchio.computeABADerivatives)
        row = json.loads(run(self.build / "lyapctl", "bench", "--json", "--hot", STEP_SECONDS,
                             "--paced", 0, *self.cases[case]).splitlines()[0])
        unit = min(before, self.in_python(pinocchio.computeABADerivatives))
        return {key: row[key] for key in ("median", "projected", "constrained", "safe")} | {
            "median ratio": row["median"] / unit, "p99 ratio": row["p99"] / unit}

    def race(self, rounds: int) -> dict[str, dict[str, float]]:
        turns = [{"dynamics": self.dynamics()} | {case: self.steps(case) for case in self.cases}
                 for _ in range(rounds)]
        return {name: {key: statistics.median(turn[name][key] for turn in turns) for key in row}
                for name, row in turns[0].items()}


def main() -> None:
    build, folder, examples = map(Path, sys.argv[1:4])
    results = {robot.title: Entrant(build, folder, robot).race(int(sys.argv[4]))
               for robot in robot_cases.robots(examples)}
    json.dump({"robots": results, "pinocchio": pinocchio.__version__,
               "casadi": casadi.__version__, "flags": " ".join(FLAGS)}, sys.stdout)


if __name__ == "__main__":
    main()
