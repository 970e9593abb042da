"""Exports PyTorch and Stable-Baselines3 policies, and compares lyapctl with ONNX Runtime."""
import json
import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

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


class Spaces(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-10, 10, (STATES,))
    action_space = gymnasium.spaces.Box(-1, 1, (INPUTS,))


class Deterministic(nn.Module):
    """A policy or an actor, wrapped as the Stable-Baselines3 guide to exporting does."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.inner(x, deterministic=True)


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
    for name in ["PPO", "A2C"]:
        policy = getattr(stable_baselines3, name)("MlpPolicy", Spaces(), seed=1).policy
        nn.init.normal_(policy.action_net.weight, std=0.3)
        yield name, Deterministic(policy)
    yield "SAC", Deterministic(stable_baselines3.SAC("MlpPolicy", Spaces(), buffer_size=1).actor)
    yield "TD3", stable_baselines3.TD3("MlpPolicy", Spaces(), buffer_size=1).actor


def disagreement(lyapctl: str, folder: Path) -> float:
    network, model = folder / "policy.onnx", folder / "policy.safetensors"
    config = ["-c", str(folder / "controller.yaml")]
    points = (2 * numpy.random.default_rng(1).normal(size=(POINTS, 1, STATES))).astype("float32")
    if subprocess.run([lyapctl, "import", *config, network, "-o", model], check=False).returncode:
        return float("inf")
    answers = subprocess.check_output(
        [lyapctl, "query", *config, "--set", f"model={model}"], text=True,
        input="".join(json.dumps({"x": x[0].tolist()}) + "\n" for x in points))
    ours = numpy.array([json.loads(line)["policy"] for line in answers.splitlines()])
    session = onnxruntime.InferenceSession(network)
    theirs = [session.run(None, {session.get_inputs()[0].name: x})[0][0] for x in points]
    return float(abs(ours - theirs).max())


def main() -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.manual_seed(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    exporters = {"TorchScript 12": {"dynamo": False, "opset_version": 12},
                 "TorchScript 17": {"dynamo": False, "opset_version": 17, "input_names": ["x"],
                                    "dynamic_axes": {"x": {0: "batch"}}},
                 "dynamo": {"dynamo": True}}
    errors = []
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        (folder / "plant.yaml").write_text(PLANT)
        (folder / "controller.yaml").write_text("plant: plant.yaml\n")
        for name, policy in policies():
            for exporter, options in exporters.items():
                torch.onnx.export(policy.eval(), (torch.zeros(1, STATES),), folder / "policy.onnx",
                                  verbose=False, **options)
                errors.append(disagreement(sys.argv[1], folder))
                print(f"{name:12} {exporter:15} {errors[-1]:.1e}", flush=True)
    print(f"{len(errors)} exports; the largest difference is {numpy.max(errors):.1e}")
    return 0 if numpy.max(errors) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
