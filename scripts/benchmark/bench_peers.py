"""The tick's arithmetic against other runtimes, and the whole step."""
import json
from pathlib import Path
from typing import Any

from bench_tools import CONTROLLER, SERVER_CORE, Bench, on_core, run, section, table, verdict

AGREEMENT = 1e-4
NAMES = {"plain": "Plain C on OpenBLAS", "jax": "JAX jit", "onnxruntime": "ONNX Runtime, C API",
         "torchscript": "TorchScript", "eager": "PyTorch eager", "lyapd": "lyapd"}


def whole_steps(bench: Bench, model: Path) -> list[list[Any]]:
    rows: list[list[Any]] = []
    for name, path in (("Comparison shape", model), ("Shipped model", None)):
        options = ["--set", f"model={path}"] if path else []
        steps = bench.steps("-c", CONTROLLER, *options, "--hot", 2 * bench.length,
                            "--paced", 10 * bench.length)
        rows.append([name] + [float(steps[row][column]) for row, column in (
            ("step, hot", "median"), ("step, paced", "median"), ("step, paced", "p99"),
            ("slow step, paced", "median"))])
    return rows


def peers(bench: Bench) -> str:
    contest, model = bench.build / "bench-contest", bench.work / "comparison.safetensors"
    run(contest, CONTROLLER, model)
    raced = json.loads(run(*on_core(SERVER_CORE), bench.python, "-B",
                           Path(__file__).with_name("bench_race.py"), contest, CONTROLLER, model,
                           max(round(20 * bench.length), 1)))
    rivals = raced["rivals"]
    difference = max(rival["difference"] for rival in rivals.values())
    if not all(rival["difference"] < AGREEMENT for rival in rivals.values()):
        raise RuntimeError(f"the rivals disagree: {rivals}")

    def cell(name: str, form: str, pace: str) -> object:
        alone = name if form == ("reduced" if name == "lyapd" else "dense") else ""
        return rivals.get(f"{name} {form}", rivals.get(alone, {})).get(pace, "")

    def target(text: str, names: list[str], pace: str, wanted: int) -> list[object]:
        ratio = min(rivals[name][pace] for name in names) / rivals["lyapd"][pace]
        return [text, ratio, wanted, verdict(ratio >= wanted)]

    dense, reduced = ([f"jax {form}", f"onnxruntime {form}"] for form in ("dense", "reduced"))
    steps = whole_steps(bench, model)
    whole = min(rivals[f"jax {form}"]["hot"] for form in ("dense", "reduced")) / steps[0][1]
    versions = ", ".join(f"{name} {version}" for name, version in raced["versions"].items())
    return section(
        """Policy, certificate with both gradients, projection and audit, for one state of the
        reference actuator, at the comparison shape. The policy is single precision: 100 nodes, 4
        features lifted to 32 channels, 3 kernel layers and a 32-32-1 head. The certificate is
        double precision: a dense 98 x 98 P and a gated 98-64-64-1 softplus ICNN. Weights are
        random, and the same for all.""",
        f"""The rivals take turns on one core. Each is given all that depends on the context alone,
        and gradients written by hand. "Reduced" also gives them lyapd's reductions: the lift folded
        into the first layer, and kernels factored to 1e-6, which here have ranks
        {', '.join(map(str, raced['ranks']))}. Rougher kernels would gain less. "Paced" is one call
        every 5 ms, with cold caches. All outputs agree to {difference:.0e} of their size.
        {versions}.""",
        table(["Median, us", "Hot", "Hot, reduced", "Paced", "Paced, reduced"],
              [[title] + [cell(name, form, pace) for pace in ("hot", "paced")
                          for form in ("dense", "reduced")] for name, title in NAMES.items()]),
        table(["lyapd's speed over", "Ratio", "Target", ""], [
            target("the faster of JAX and ONNX Runtime, hot", dense, "hot", 4),
            target("the same, reduced", reduced, "hot", 3),
            target("plain C on OpenBLAS, hot", ["plain"], "hot", 2),
            target("the faster of JAX and ONNX Runtime, paced", dense + reduced, "paced", 6),
            ["JAX at its best, hot, with lyapd's whole step", whole, 3, verdict(whole >= 3)]]),
        """`lyap_step()` adds the estimator, the tube, the held step and the supervisor. These are
        the figures of `lyapctl bench`, with noisy sensors:""",
        table(["Whole step, us", "Hot", "Paced", "Paced p99", "Slow step, paced"], steps))
