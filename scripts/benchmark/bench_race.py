"""Races the rivals, under the peers' Python: bench_race.py CONTEST CONTROLLER MODEL ROUNDS.

Prints each one's median microseconds, hot and paced, and its greatest difference from lyapd.
"""
import json
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy
import onnxruntime
import safetensors
import safetensors.numpy
import torch

from bench_formulas import Formulas, all_arrays

HOT_CALLS, PACED_CALLS, PERIOD_NS, WARMING_CALLS = 300, 30, 5_000_000, 20

# From the number of calls and their period, to each one's nanoseconds and the answers.
Rival = Callable[[int, int], tuple[list[int], Any]]


def in_contest(contest: Any, name: str, calls: int, period: int) -> tuple[list[int], Any]:
    print(name, calls, period, file=contest.stdin, flush=True)
    times = [int(word) for word in contest.stdout.readline().split()]
    return times, numpy.array(contest.stdout.readline().split(), dtype=float)


def in_python(call: Callable[[Any], Any], points: list[Any], calls: int,
              period: int) -> tuple[list[int], Any]:
    times = []
    for k in range(-WARMING_CALLS, calls):
        if period and k >= 0:
            time.sleep(period / 1e9)
        began = time.perf_counter_ns()
        call(points[k % len(points)])
        times.append(time.perf_counter_ns() - began)
    return times[WARMING_CALLS:], numpy.hstack([numpy.asarray(call(z)) for z in points])[0]


def jax_call(formulas: Formulas, example: Any) -> Callable[[Any], Any]:
    compiled = jax.jit(formulas.__call__).lower(example).compile()
    return lambda z: compiled(z).block_until_ready()


def open_rivals(contest: Any, arrays: dict[str, Any], folder: Path) -> dict[str, Rival]:
    rivals: dict[str, Rival] = {"lyapd": partial(in_contest, contest, "ours"),
                                "plain": partial(in_contest, contest, "plain")}
    points = [point[None] for point in arrays["points"]]
    tensors = [torch.from_numpy(point) for point in points]
    for form in ("dense", "reduced"):
        formulas = Formulas(arrays, form == "reduced", torch, lambda x, kind: x.to(kind))
        module = torch.nn.Module()
        module.forward = formulas.__call__
        path = folder / f"{form}.onnx"
        torch.onnx.export(module.eval(), (tensors[0],), path, dynamo=False, input_names=["z"],
                          output_names=["answer"])
        rivals[f"onnxruntime {form}"] = partial(in_contest, contest, str(path))
        rivals[f"eager {form}"] = partial(in_python, formulas, tensors)
        traced = torch.jit.freeze(torch.jit.trace(module, tensors[0]))
        rivals[f"torchscript {form}"] = partial(in_python, traced, tensors)
        formulas = Formulas(arrays, form == "reduced", jax.numpy, lambda x, kind: x.astype(kind))
        rivals[f"jax {form}"] = partial(in_python, jax_call(formulas, points[0]),
                                        [jax.device_put(point) for point in points])
    return rivals


def race(rivals: dict[str, Rival], rounds: int, points: int) -> dict[str, dict[str, float]]:
    expected = rivals["lyapd"](1, 0)[1].reshape(points, -1)
    times: dict[tuple[str, int], list[int]] = {}
    results: dict[str, dict[str, float]] = {}
    for _ in range(rounds):
        for calls, period in ((HOT_CALLS, 0), (PACED_CALLS, PERIOD_NS)):
            for name, rival in rivals.items():
                taken, answers = rival(calls, period)
                times.setdefault((name, period), []).extend(taken)
                difference = abs(answers.reshape(points, -1) - expected) / abs(expected).max(axis=0)
                results[name] = {"difference": float(difference.max())}
    for (name, period), taken in times.items():
        results[name]["paced" if period else "hot"] = statistics.median(taken) / 1e3
    return results


def main() -> None:
    program, controller, model, rounds = sys.argv[1:]
    warnings.simplefilter("ignore")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    folder = Path(model).parent
    with safetensors.safe_open(model, "numpy") as file:
        scale = float(file.metadata()["bench.scale"])
    arrays = all_arrays(safetensors.numpy.load_file(model), scale)
    safetensors.numpy.save_file(arrays, folder / "arrays")
    with subprocess.Popen([program, controller, model, folder / "arrays"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as contest:
        results = race(open_rivals(contest, arrays, folder), int(rounds), len(arrays["points"]))
    json.dump({"rivals": results, "ranks": [len(arrays[f"right{k}"]) for k in range(3)],
               "versions": {"JAX": jax.__version__, "ONNX Runtime": onnxruntime.__version__,
                            "PyTorch": torch.__version__}}, sys.stdout)


if __name__ == "__main__":
    main()
