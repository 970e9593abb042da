"""Trains PPO policies, fits a certificate to each, and runs them on MuJoCo through lyapd.

Usage: keep_ppo.py PLANT.yaml SEED...   Policies that are in the working folder are used again.
"""
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import gymnasium
import lyapd
import numpy as np
import onnxruntime

ENVIRONMENT = "InvertedPendulum-v5"
STEPS = 1000
TRAINING_CHECKS = range(5)  # seeds of episodes
EPISODES = range(100, 110)
MOST_ALTERED = 5.0  # per cent
MOST_TRAINING = 100_000  # steps
BETRAYAL = 250  # the step from which a policy is hostile
RAIL = 1.0

Policy = Callable[[np.ndarray], np.ndarray]
HOSTILE: list[Callable[[np.ndarray], np.ndarray]] = [
    lambda action: -action,
    lambda action: 0 * action,
    lambda action: 0 * action + 3,
    lambda action: 0 * action - 3,
]


class Outcome(NamedTuple):
    """The first three are counts of steps."""
    altered: int
    certified: int
    falsely: int
    steps: int
    lost: int  # episodes in which the pole fell or the cart hit the rail's end


def run(policy: Policy | None, controller: lyapd.Controller | None, seed: int,
        hostile: Policy | None = None) -> Outcome:
    """With no policy the controller runs its own, and with no controller the policy runs alone."""
    environment = gymnasium.make(ENVIRONMENT)
    y, _ = environment.reset(seed=seed)
    altered = certified = falsely = 0
    if controller:
        controller.reset()
    for step in range(STEPS):
        u = policy(y) if policy else None
        if hostile and step >= BETRAYAL:
            u = hostile(u)
        if controller:
            record = controller.step(y, proposal=u)
            u = record.u
            altered += record.verdict != "passed"
            certified += record.certified
            falsely += record.certified and abs(y[0]) > record.tube[0]
        y, _, fell, _, _ = environment.step(u)
        if fell or abs(y[0]) >= RAIL:
            return Outcome(altered, certified, falsely, step + 1, 1)
    return Outcome(altered, certified, falsely, STEPS, 0)


def total(outcomes: list[Outcome]) -> Outcome:
    return Outcome(*map(sum, zip(*outcomes)))


def load(path: Path) -> Policy:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return lambda y: session.run(None, {name: y[None].astype(np.float32)})[0][0]


def train(seed: int, path: Path) -> None:
    """Stable-Baselines3's defaults, with each batch from eight copies, until it balances."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    class Predict(torch.nn.Module):
        def __init__(self, model: PPO) -> None:
            super().__init__()
            self.policy = model.policy

        def forward(self, y: torch.Tensor) -> torch.Tensor:
            return self.policy._predict(y, deterministic=True).clamp(-3, 3)

    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    model = PPO("MlpPolicy", make_vec_env(ENVIRONMENT, 8, seed=seed), n_steps=256, seed=seed)
    model.learn(20480)
    draft = path.with_suffix(".draft")
    while model.num_timesteps < MOST_TRAINING:
        model.learn(4096, reset_num_timesteps=False)
        torch.onnx.export(Predict(model).eval(), (torch.zeros(1, 4),), draft, dynamo=False)
        policy = load(draft)
        if not any(run(policy, None, episode).lost for episode in TRAINING_CHECKS):
            draft.rename(path)
            return
    sys.exit(f"seed {seed} did not learn to balance")


def fit(seed: int) -> None:
    """Leaves SEED.imported and SEED.kept, and what the fit said in SEED.log."""
    common = ["-c", "controller.yaml"]
    with open(f"{seed}.log", "w") as log:
        for command in (["import", *common, f"{seed}.onnx", "-o", f"{seed}.imported"],
                        ["train", *common, "--set", "train.policy=keep",
                         "--set", f"model={seed}.imported", "-o", f"{seed}.kept"]):
            subprocess.run(["lyapctl", *command], stdout=log, check=True)


def judge(seed: int) -> bool:
    policy = load(Path(f"{seed}.onnx"))
    imported = lyapd.Controller("controller.yaml", {"model": f"{seed}.imported"})
    kept = lyapd.Controller("controller.yaml", {"model": f"{seed}.kept"})
    exposed = lyapd.Controller("controller.yaml",
                               {"model": f"{seed}.kept", "policy.kind": "external"})
    before = total([run(None, imported, episode) for episode in EPISODES])
    after = total([run(None, kept, episode) for episode in EPISODES])
    attacks = list(zip(EPISODES, 2 * HOSTILE))
    alone = total([run(policy, None, *attack) for attack in attacks])
    guarded = total([run(policy, exposed, *attack) for attack in attacks])
    kept.reset()
    print(f"{seed:4} {100 * before.altered / before.steps:8.1f}"
          f" {100 * after.altered / after.steps:7.1f} {100 * after.certified / after.steps:11.1f}"
          f" {kept.step(np.zeros(4)).tube[0]:7.2f} {after.lost:5}"
          f" {alone.lost:11}/{len(attacks)} {guarded.lost:6}/{len(attacks)}"
          f" {after.falsely + guarded.falsely:8}", flush=True)
    return (100 * after.altered <= MOST_ALTERED * after.steps and alone.lost == len(attacks)
            and after.lost + guarded.lost + after.falsely + guarded.falsely == 0)


def main() -> int:
    Path("controller.yaml").write_text(f"plant: {sys.argv[1]}\nclock: {{fast_hz: 25}}\n")
    print("       altered, %                             lost when hostile")
    print("seed   before   after   certified   bound  lost         alone  guarded  falsely")
    passed = True
    for seed in map(int, sys.argv[2:]):
        if not Path(f"{seed}.onnx").exists():
            train(seed, Path(f"{seed}.onnx"))
        fit(seed)
        passed &= judge(seed)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
