"""The step from Python, beside the same from C."""
import json
import re
from pathlib import Path

from bench_robots import judged
from bench_tools import SERVER_CORE, TOP, Bench, on_core, run, section, table

PLANTS = ("plain-servo", "quadrotor", "actuator")
MOST_EXTRA_US, MOST_RATIO = 3, 1.2


def python(bench: Bench) -> str:
    interpreter = re.findall(r"^PYTHON = (.*)", (bench.build / "Makefile").read_text(), re.M)[0]
    found = [json.loads(run(*on_core(SERVER_CORE), "env", f"PYTHONPATH={bench.build}/python",
                            interpreter, "-B", Path(__file__).with_name("step_race.py"),
                            bench.build / ".libs/bench-stepper.so", TOP / f"conf/{name}.yaml",
                            max(round(15 * bench.length), 1))) for name in PLANTS]

    def row(title: str, kind: str, rival: str) -> list[object]:
        return [title, *(plant[kind][rival]["us"] for plant in found)]

    return section(
        f"""`lyap_loop_tick()` in a C loop, beside `Controller.step()` and `Batch.step()` of
        lyap-python(3), on Python {found[0]['python']} with NumPy {found[0]['numpy']}. They take
        turns on one core, on the same recorded frames, with noisy sensors and noisy proposals, and
        end with the same commands. A batch has 256 members, in C too, and runs their first 20
        ticks.""",
        table(["us a step", *(f"{name}, {plant['states']} states"
                              for name, plant in zip(PLANTS, found))],
              [row("C", "single", "C"), row("Python, on arrays", "single", "Python"),
               row("Python, on lists", "single", "lists"),
               *([f"Extra on {form}, at most {MOST_EXTRA_US}",
                  *(judged(plant["single"][key]["more"], MOST_EXTRA_US) for plant in found)]
                 for form, key in (("arrays", "Python"), ("lists", "lists"))),
               row("Batch: C", "batch", "C"), row("Python", "batch", "Python"),
               [f"Ratio, at most {MOST_RATIO}",
                *(judged(plant["batch"]["Python"]["ratio"], MOST_RATIO) for plant in found)]]))
