"""Trains a small PyTorch policy for the pendulum: policies.py FOLDER.

Writes good.onnx, and bad.onnx, which is the same network with its action reversed.
"""
import sys
from pathlib import Path

import torch

PERIOD = 0.02
LIMIT = 3.0


def observe(theta: torch.Tensor, omega: torch.Tensor) -> torch.Tensor:
    return torch.stack([theta.cos(), theta.sin(), omega / 5], dim=1)


def rollout_cost(policy: torch.nn.Module) -> torch.Tensor:
    theta, omega = 1.2 * (torch.rand(64) - 0.5), 2 * (torch.rand(64) - 0.5)
    cost = torch.zeros(())
    for _ in range(30):
        action = policy(observe(theta, omega))[:, 0]
        torque = 2.943 * theta.sin() - 0.05 * omega + LIMIT * action
        omega = omega + PERIOD * torque / 0.12
        theta = theta + PERIOD * omega
        cost = cost + (theta**2 + 0.02 * omega**2 + 0.05 * action**2).mean()
    return cost


def export(policy: torch.nn.Module, path: Path) -> None:
    torch.onnx.export(policy.eval(), (torch.zeros(1, 3),), path, verbose=False)


def main() -> None:
    torch.manual_seed(1)
    torch.set_num_threads(1)
    last = torch.nn.Linear(32, 1)
    policy = torch.nn.Sequential(torch.nn.Linear(3, 32), torch.nn.Tanh(), last, torch.nn.Tanh())
    optimiser = torch.optim.Adam(policy.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 300)
    for _ in range(300):
        optimiser.zero_grad()
        rollout_cost(policy).backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1)
        optimiser.step()
        schedule.step()
    export(policy, Path(sys.argv[1], "good.onnx"))
    for parameter in last.parameters():
        parameter.data.neg_()
    export(policy, Path(sys.argv[1], "bad.onnx"))


if __name__ == "__main__":
    main()
