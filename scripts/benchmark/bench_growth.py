"""How each cost grows with the plant, on random plants that nothing was tuned to."""
import random
import subprocess
import time
from pathlib import Path

from bench_tools import Bench, run, section, settings, table

SIZES = ((2, 1), (10, 1), (10, 8), (100, 1), (100, 8), (1000, 8))
ITERATIONS, SIMULATED_SECONDS, PATIENCE = 10, 5, 90


def write_plant(folder: Path, states: int, inputs: int, dense: bool) -> None:
    """An unstable first state among damped ones, each tied to all others or to its neighbours."""
    draw = random.Random(states * inputs)
    spread = 0.5 / states**0.5 if dense else 0.3
    a = [[(0.5 if i == 0 else -2) if i == j else
          draw.gauss(0, spread) if dense or abs(i - j) == 1 else 0 for j in range(states)]
         for i in range(states)]
    b = [[1 if i == j * states // inputs else draw.gauss(0, spread) if dense else 0
          for j in range(inputs)] for i in range(states)]
    for name, matrix in (("a", a), ("b", b)):
        lines = (",".join(f"{entry:.4g}" for entry in row) for row in matrix)
        (folder / f"{name}.csv").write_text("\n".join(lines))
    (folder / "plant.yaml").write_text(f"""A: a.csv
B: b.csv
inputs: {{u: {{size: {inputs}, min: -10, max: 10}}}}
states: {{x: {{size: {states}, noise: 0.001, rate: "-age*x[i]"}}}}
context: {{age: {{range: [0, 0.2], rate: 1e-4}}}}
""")
    (folder / "controller.yaml").write_text("plant: plant.yaml\n")
    (folder / "scenario.yaml").write_text(
        f'{{duration: {SIMULATED_SECONDS}, start: {{"x[0]": 0.5, age: 0.1}}, '
        "sensors: {noise: declared}}")


def brief_training(iterations: int) -> list[str]:
    return settings({"train.iterations": iterations, "train.rounds": 1, "train.episodes": 2,
                     "train.least_certified": 0})


def milliseconds(*command: object) -> object:
    began = time.monotonic()
    try:
        run(*command, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        return f"over {PATIENCE} s"
    return 1e3 * (time.monotonic() - began)


def growth_row(bench: Bench, states: int, inputs: int, dense: bool) -> list[object]:
    folder = bench.work / f"growth-{states}-{inputs}-{dense}"
    folder.mkdir()
    write_plant(folder, states, inputs, dense)
    plain = ["-c", folder / "controller.yaml"]
    designed = [*plain, "--set", f"model={folder / 'model'}"]
    began = time.monotonic()
    run(*bench.lyapctl("design", *plain, "-o", folder / "model"))
    design = 1e3 * (time.monotonic() - began)
    steps = bench.steps(*designed, "--hot", max(bench.length, states / 500), "--paced", 0)
    return [f"{states}/{inputs}",
            float(steps["step, hot"]["median"]), float(steps["slow step, hot"]["median"]), design,
            milliseconds(*bench.lyapctl("query", *designed)),
            milliseconds(*bench.lyapctl("eval", *designed, "--controllers", "certified", "-e", 0,
                                        folder / "scenario.yaml")),
            milliseconds(*bench.lyapctl("train", *plain, *brief_training(ITERATIONS),
                                        "-o", folder / "trained"))]


def growth(bench: Bench) -> str:
    return section(
        f"""Random unstable linear plants with noisy sensors and one context, which shifts every
        mode, under their designed models. The step and the slow step are hot medians. The rest are
        whole commands by the clock: `design`; loading a model; `eval` of {SIMULATED_SECONDS} s,
        with loading; and `train` for {ITERATIONS} iterations, with its design and checks.
        Rows are named by states and inputs.""",
        *(table([f"{'Dense' if dense else 'Sparse'} A", "Step, us", "Slow, us", "Design, ms",
                 "Load, ms", "Eval, ms", "Train, ms"],
                [growth_row(bench, *size, dense) for size in SIZES]) for dense in (False, True)),
        """P is dense whatever A is, so a step needs work in the square of the states, and a design
        or a load in their cube. `lyapctl check` says when a model cannot fit its tick.""")
