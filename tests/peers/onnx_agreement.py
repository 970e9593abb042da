"""Exports policies by the manual's own lines, and compares lyapctl with their makers' answers."""
import contextlib
import functools
import io
import json
import logging
import re
import subprocess
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import gymnasium
import numpy
import onnxruntime
import stable_baselines3
import torch
from torch import nn

TOLERANCE = 1e-5
STATES, INPUTS, POINTS = 6, 2, 200
PLANT = f"""
inputs: {{u: {{min: -1, max: 1}}, v: {{min: -1, max: 1}}}}
states: {{x: {{size: {STATES}, rate: "u + i*v - (1 + i)*x[i]"}}}}
"""
MANUAL = Path(__file__).resolve().parents[2] / "man/lyapctl-import.1.md"
EXPORTERS = {"default": {},
             "TorchScript 12": {"dynamo": False, "opset_version": 12},
             "TorchScript 17": {"dynamo": False, "opset_version": 17, "input_names": ["x"],
                                "dynamic_axes": {"x": {0: "batch"}}}}
SAMPLES = (2 * numpy.random.default_rng(1).normal(size=(POINTS, 1, STATES))).astype("float32")


class Spaces(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-10, 10, (STATES,))
    action_space = gymnasium.spaces.Box(numpy.float32([-2, 0]), numpy.float32([2, 0.5]))


class SignedRoot(nn.Module):
    """Each side is NaN where the other is taken."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.where(x > 0, x.sqrt(), -(-x).sqrt())[:, :INPUTS]


class Handmade(nn.Module):
    """Normalises, slices, joins, skips and clips, as policies written by hand do."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.randn(STATES))
        self.first, self.second = nn.Linear(8, 16), nn.Linear(16, 16, bias=False)
        self.last = nn.Linear(16, 2 * INPUTS)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = ((x.view(x.size(0), -1) - self.centre) / 1.5).clamp(-2, 2)
        x = torch.cat([x[:, :1].sin(), x[:, 0].cos().unsqueeze(1), x[:, 1:], x[:, -1:] ** 2], dim=1)
        h = self.first(x)
        h = h + self.second(h.relu()) / (h.abs().mean(dim=1, keepdim=True) + 1)
        mean, _ = self.last(h).chunk(2, dim=-1)
        return mean.tanh().clamp(min=-0.5)


def policies() -> Iterator[tuple[str, nn.Module]]:
    norm = nn.BatchNorm1d(32)
    norm(3 * torch.randn(64, 32) + 1)
    for middle in [nn.Tanh(), nn.ReLU(), nn.ELU(), nn.LeakyReLU(0.2), nn.SiLU(), nn.GELU(),
                   nn.GELU("tanh"), nn.SELU(), nn.CELU(0.5), nn.Mish(), nn.Softplus(), nn.PReLU(32),
                   nn.Hardswish(), nn.Hardtanh(), nn.Softsign(), nn.Sigmoid(), nn.Dropout(),
                   nn.LayerNorm(32), norm]:
        yield type(middle).__name__, nn.Sequential(
            nn.Linear(STATES, 32), middle, nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, INPUTS))
    yield "handmade", Handmade()
    yield "signed root", SignedRoot()


def agents() -> Iterator[tuple[str, object]]:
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


def export(recipe: str, options: dict, **names: object) -> None:
    """Runs a recipe as a new program would, with `options` added to its call of the exporter."""
    torch.distributions.Distribution.set_default_validate_args(True)
    Path("policy.onnx").unlink(missing_ok=True)
    exporter = functools.partial(torch.onnx.export, **options)
    with mock.patch("torch.onnx.export", exporter), contextlib.redirect_stdout(io.StringIO()):
        exec(recipe, {"__name__": "__main__", **names})


def run_import(lyapctl: Path) -> subprocess.CompletedProcess:
    return subprocess.run(
        [lyapctl, "import", "-c", "controller.yaml", "policy.onnx", "-o", "policy.safetensors"],
        capture_output=True, text=True, check=False)


def disagreement(lyapctl: Path, theirs: list) -> float:
    imported = run_import(lyapctl)
    if imported.returncode:
        print(imported.stderr, end="")
        return float("inf")
    answers = subprocess.check_output(
        [lyapctl, "query", "-c", "controller.yaml", "--set", "model=policy.safetensors"], text=True,
        input="".join(json.dumps({"x": x[0].tolist()}) + "\n" for x in SAMPLES))
    ours = numpy.array([json.loads(line)["policy"] for line in answers.splitlines()], dtype=float)
    return float(abs(ours - theirs).max())


def comparisons(lyapctl: Path) -> Iterator[tuple[str, str, float]]:
    from_torch, from_baselines = recipes()
    for exporter, options in EXPORTERS.items():
        for name, model in agents():
            export(from_baselines, options, model=model)
            theirs = [model.predict(x[0], deterministic=True)[0] for x in SAMPLES]
            yield name, exporter, disagreement(lyapctl, theirs)
        for name, policy in policies():
            export(from_torch, options, policy=policy, observation_count=STATES)
            session = onnxruntime.InferenceSession("policy.onnx")
            theirs = [session.run(None, {session.get_inputs()[0].name: x})[0][0] for x in SAMPLES]
            yield name, exporter, disagreement(lyapctl, theirs)


def refuses_training_mode(lyapctl: Path) -> bool:
    policy = nn.Sequential(nn.Linear(STATES, INPUTS), nn.Dropout()).train()
    torch.onnx.export(policy, (torch.zeros(1, STATES),), "policy.onnx", verbose=False)
    return "training mode" in run_import(lyapctl).stderr


def main() -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.manual_seed(1)
    lyapctl, errors = Path(sys.argv[1]).resolve(), []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("plant.yaml").write_text(PLANT)
        Path("controller.yaml").write_text("plant: plant.yaml\n")
        for name, exporter, error in comparisons(lyapctl):
            errors.append(error)
            print(f"{name:12} {exporter:15} {error:.1e}", flush=True)
        refused = refuses_training_mode(lyapctl)
    print(f"{len(errors)} exports; the largest difference is {numpy.max(errors):.1e}")
    print("Dropout in training mode is", "refused" if refused else "NOT refused")
    return 0 if refused and numpy.max(errors) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
