"""How each cost grows with the plant, on random plants."""
import math
import random
import time
from pathlib import Path

from bench_tools import Bench, run, section, settings, table

SIZES = ((2, 1), (10, 1), (10, 8), (100, 1), (100, 8), (1000, 8))
ITERATIONS, HORIZON, SIMULATED_SECONDS = 10, 0.25, 5
# Each column, and the power of the states that its mathematics demands.
COLUMNS = {"Step, us": "2", "Repair, us": "2", "Slow, us": "2", "Design, ms": "3", "Load, ms": "3",
           "Eval, ms": "2 to 3", "Train, ms": "2 to 3"}
FAMILIES = ("Chain", "Dense", "Lattice")


def write_plant(folder: Path, states: int, inputs: int, family: str) -> None:
    """An unstable first state among damped ones, each tied to all others or to its neighbours."""
    draw, dense = random.Random(states * inputs), family == "Dense"
    spread = 0.5 / states**0.5 if dense else 0.3
    neighbours, nonlinear = {1}, ""
    if family == "Lattice":
        neighbours.add(math.isqrt(states))
        nonlinear = f" + 0.2*sin(x[min(i+1, {states - 1})] - x[i]) - x[i]^3"
    a = [[(0.5 if i == 0 else -2) if i == j else
          draw.gauss(0, spread) if dense or abs(i - j) in neighbours else 0 for j in range(states)]
         for i in range(states)]
    b = [[1 if i == j * states // inputs else draw.gauss(0, spread) if dense else 0
          for j in range(inputs)] for i in range(states)]
    for name, matrix in (("a", a), ("b", b)):
        lines = (",".join(f"{entry:.4g}" for entry in row) for row in matrix)
        (folder / f"{name}.csv").write_text("\n".join(lines))
    (folder / "plant.yaml").write_text(f"""A: a.csv
B: b.csv
inputs: {{u: {{size: {inputs}, min: -10, max: 10}}}}
states: {{x: {{size: {states}, noise: 0.001, rate: "-age*x[i]{nonlinear}"}}}}
context: {{age: {{range: [0, 0.2], rate: 1e-4}}}}
""")
    (folder / "controller.yaml").write_text("plant: plant.yaml\n")
    release = 'start: {"x[0]": 0.5, age: 0.1}\nsensors: {noise: declared}\n'
    (folder / "quiet.yaml").write_text(f"{release}duration: {SIMULATED_SECONDS}")
    (folder / "hostile.yaml").write_text(f"{release}duration: 1\nproposal: max")


def brief_training() -> list[str]:
    return settings({"train.iterations": ITERATIONS, "train.rounds": 1, "train.episodes": 2,
                     "train.horizon": HORIZON, "train.least_certified": 0})


def milliseconds(*command: object) -> float:
    began = time.monotonic()
    run(*command)
    return 1e3 * (time.monotonic() - began)


def costs(bench: Bench, states: int, inputs: int, family: str) -> list[float]:
    folder = bench.work / f"growth-{states}-{inputs}-{family}"
    folder.mkdir()
    write_plant(folder, states, inputs, family)
    plain = ["-c", folder / "controller.yaml"]
    designed = [*plain, "--set", f"model={folder / 'model'}"]
    design = milliseconds(*bench.lyapctl("design", *plain, "-o", folder / "model"))
    hot = [*designed, "--hot", max(bench.length, states / 500), "--paced", 0]
    steps = bench.steps(*hot)
    repairs = bench.steps(*hot, "--set", "policy.kind=external", "-s", folder / "hostile.yaml")
    return [float(steps["step, hot"]["median"]), float(repairs["step, hot"]["median"]),
            float(steps["slow step, hot"]["median"]), design,
            milliseconds(*bench.lyapctl("query", *designed)),
            milliseconds(*bench.lyapctl("eval", *designed, "--controllers", "certified", "-e", 0,
                                        folder / "quiet.yaml")),
            milliseconds(*bench.lyapctl("train", *plain, *brief_training(),
                                        "-o", folder / "trained"))]


def growth_table(bench: Bench, family: str) -> str:
    rows = {size: costs(bench, *size, family) for size in SIZES}
    small, large = SIZES[-2:]
    powers = [f"{math.log(after / before, large[0] / small[0]):.1f}"
              for before, after in zip(rows[small], rows[large])]
    return table([family, *COLUMNS],
                 [*([f"{states}/{inputs}", *row] for (states, inputs), row in rows.items()),
                  ["Power", *powers], ["Demanded", *COLUMNS.values()]])


def growth(bench: Bench) -> str:
    return section(
        f"""Random unstable plants with noisy sensors and one context, which shifts every mode,
        under their designed models. The chain and the dense plant are linear, and were used in
        profiling. The lattice is sparse, with a sine and a cube in every state's rate, and was
        not. Rows are named by states and inputs. A step, one that
        repairs a proposal stuck at the limits, and a slow step are hot medians. The rest are whole
        commands by the clock: `design`; loading a model; `eval` of {SIMULATED_SECONDS} s, with
        loading; and `train` for {ITERATIONS} iterations at a horizon of {HORIZON} s, with its
        design and checks. "Power" is the exponent of the states between the last two rows.""",
        *(growth_table(bench, family) for family in FAMILIES),
        """P is dense whatever A is, so a step reads the square of the states in numbers, and a
        design or a load factors matrices, which takes their cube. `eval` and `train` are many
        steps after a load or a design. Small plants also pay for the estimator's full covariance
        of up to 24 states, or three for each input: all of a plant that small, and otherwise those
        that the inputs drive.
        `lyapctl check` says when a model cannot fit its tick.""")
