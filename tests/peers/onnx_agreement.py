"""Exports policies by the manual's own lines, and compares imports with their makers' answers."""
import contextlib
import functools
import io
import itertools
import logging
import re
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium
import numpy
import stable_baselines3
import torch
from torch import nn

import onnx_policies
from onnx_episode import TOLERANCE, History, Original, Policy, disagreement, run_import
from onnx_policies import INPUTS, STATES, WINDOW

# Three oscillators, which keep the observations moving for a whole episode.
PLANT = """
inputs: {a: {min: -100, max: 100}, b: {min: -100, max: 100}}
states:
  x: {size: 3, noise: 0.01, rate: "(2 + 1.7*i)*y[i]"}
  y: {size: 3, noise: 0.01, rate: "(a + (i - 1)*b - y[i])/10 - (2 + 1.7*i)*x[i]"}
"""
START = {"x[0]": 3, "x[1]": -2, "x[2]": 1, "y[0]": 1, "y[1]": 2.5, "y[2]": -3}
NETWORK = Path("policy.onnx")
MANUAL = Path(__file__).resolve().parents[2] / "man/lyapctl-import.1.md"
EXPORTERS: dict[str, dict[str, Any]] = {
    "default": {"dynamo": True},
    "TorchScript 12": {"dynamo": False, "opset_version": 12},
    "TorchScript 17": {"dynamo": False, "opset_version": 17, "input_names": ["obs", "h_in", "c_in"],
                       "dynamic_axes": {"obs": {0: "batch"}}}}
HISTORIES = [History(WINDOW, *choice) for choice in itertools.product(
    ["frames", "terms", "elements"], ["oldest_first", "newest_first"], ["repeat", "zeros"])]


class Spaces(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-10, 10, (STATES,))
    action_space = gymnasium.spaces.Box(numpy.float32([-2, 0]), numpy.float32([2, 0.5]))


def agents() -> Iterator[tuple[str, Any]]:
    squashed = {"use_sde": True, "policy_kwargs": {"squash_output": True}}
    for name, options in [("PPO", {}), ("PPO", squashed), ("A2C", {}), ("A2C", squashed)]:
        model = getattr(stable_baselines3, name)("MlpPolicy", Spaces(), seed=1, **options)
        nn.init.normal_(model.policy.action_net.weight, std=0.3)
        yield name + " squashed" * bool(options), model
    for name, options in [("SAC", {}), ("SAC", {"use_sde": True}), ("TD3", {}), ("DDPG", {})]:
        yield name + " gSDE" * bool(options), getattr(stable_baselines3, name)(
            "MlpPolicy", Spaces(), seed=1, buffer_size=1, **options)


def recipes() -> list[str]:
    """The indented blocks under EXPORTING."""
    section = MANUAL.read_text().split("\n# EXPORTING\n")[1].split("\n# ")[0]
    return list(map(textwrap.dedent, re.findall(r"(?m)^    .*\n(?:    .*\n|\n)*", section)))


def export(recipe: str, options: dict[str, Any], **names: object) -> bool:
    """Runs a recipe as a new program would, with `options` in its call of the exporter."""
    def exporter(module: nn.Module, example: tuple[Any, ...], path: str, **given: Any) -> None:
        given |= {"verbose": False, **options}
        given["input_names"] = given.get("input_names", [])[:len(example)]
        real(module, example, path, **given)

    real = torch.onnx.export
    torch.distributions.Distribution.set_default_validate_args(True)
    NETWORK.unlink(missing_ok=True)
    with (mock.patch("torch.onnx.export", exporter), contextlib.redirect_stdout(io.StringIO()),
          mock.patch("torch._C._jit_onnx_log"), contextlib.suppress(torch.onnx.OnnxExporterError)):
        exec(recipe, {"__name__": "__main__", **names})
    return NETWORK.exists()


def compare(build: Path, original: Policy, settings: dict[str, Any]) -> float:
    return disagreement(build, NETWORK, settings, START, original, INPUTS)


def compare_network(build: Path, history: History = History()) -> float:
    original = Original(NETWORK, lambda x, steps, last: [x[:3], x[3:]], history)
    return compare(build, original, original.settings())


def comparisons(build: Path, options: dict[str, Any]) -> Iterator[tuple[str, float | None]]:
    """None where PyTorch itself cannot export a policy in this way."""
    from_torch, with_state, from_baselines = recipes()
    run = functools.partial(export, options=options)
    for name, model in agents():
        yield name, compare(
            build, lambda x, steps, last: model.predict(x, deterministic=True)[0], {}
        ) if run(from_baselines, model=model) else numpy.inf
    for name, policy in onnx_policies.plain():
        exported = run(from_torch, policy=policy, observation_count=STATES)
        yield name, compare_network(build) if exported else None
    for name, policy in onnx_policies.windowed():
        exported = run(from_torch, policy=policy, observation_count=WINDOW * STATES)
        histories = HISTORIES if name == "stack" else HISTORIES[:1]
        yield name, numpy.max([compare_network(build, h) for h in histories]) if exported else None
    for name, recurrent in onnx_policies.recurrent():
        state = recurrent.start
        exported = run(with_state, policy=recurrent, observation_count=STATES, state=state)
        yield name, compare_network(build) if exported else None


def refuses_training_mode(build: Path) -> bool:
    policy = nn.Sequential(nn.Linear(STATES, INPUTS), nn.Dropout()).train()
    torch.onnx.export(policy, (torch.zeros(1, STATES),), NETWORK, verbose=False)
    return "training mode" in run_import(build, NETWORK, {})


def main() -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.manual_seed(1)
    build, errors, tried, exported = Path(sys.argv[1]).resolve(), [], set(), set()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("plant.yaml").write_text(PLANT)
        for exporter, options in EXPORTERS.items():
            for name, error in comparisons(build, options):
                tried.add(name)
                if error is not None:
                    exported.add(name)
                    errors.append(error)
                result = "PyTorch cannot export it so" if error is None else f"{error:.1e}"
                print(f"{name:16} {exporter:15} {result}", flush=True)
        refused = refuses_training_mode(build)
    print(f"{len(errors)} exports; the largest difference is {numpy.max(errors):.1e}")
    print("Dropout in training mode is", "refused" if refused else "NOT refused")
    return 0 if refused and exported == tried and numpy.max(errors) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
