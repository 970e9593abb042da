"""train.py POLICY.onnx [SEED]: PPO learns to move a crane's load, alone and then through lyapd.

Both runs are judged at each tick on the true state of machine.yaml, which lyapd does not know.
Exits with 3 unless the first breaks a constraint, and the second learns and never breaks one.
"""
import logging
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import gymnasium
import numpy
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import lyapd
from lyapd.gymnasium import PlantEnv, SafetyFilter

HERE = Path(__file__).parent
ACTIONS, REPEAT, MEMBERS = 40_000, 5, 8
PENALTY = 0.3  # without one, the agent learns to push at full force and let the filter brake
GOOD_RETURN = 100  # an untrained policy gets about 35, and being at the goal throughout 250


def reward(crane: lyapd.Simulator, force: Any) -> float:
    x, _, phi, _ = crane.x
    return float(1 / (1 + 8 * abs(x - crane.setpoint[0]) + 8 * abs(phi)))


class Referee(gymnasium.Wrapper):  # type: ignore
    """Sits under the filter, so that it sees each tick and nothing of lyapd."""

    def __init__(self, env: Any, counts: Counter[str], returns: list[float]) -> None:
        super().__init__(env)
        self.counts, self.returns, self.total = counts, returns, 0.0

    def step(self, action: Any) -> Any:
        _, gain, terminated, truncated, info = result = self.env.step(action)
        self.counts["broken"] += info["broken"] is not None
        self.total += gain
        if terminated or truncated:
            self.returns.append(self.total)
            self.total = 0.0
        return result


class Hold(gymnasium.Wrapper):  # type: ignore
    """What the filter's `repeat` does, for the run that has no filter."""

    def step(self, action: Any) -> Any:
        total = 0.0
        for _ in range(REPEAT):
            observation, gain, terminated, truncated, info = self.env.step(action)
            total += gain
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


def train(is_filtered: bool, seed: int) -> tuple[PPO, Counter[str], float]:
    controller = lyapd.Controller(HERE / "controller.yaml", {"policy.kind": "external"})
    counts: Counter[str] = Counter()
    returns: list[float] = []

    def make() -> Any:
        crane = Referee(PlantEnv(controller, HERE / "scenario.yaml", reward=reward), counts,
                        returns)
        env = (SafetyFilter(crane, controller, repeat=REPEAT, penalty=PENALTY) if is_filtered
               else Hold(crane))
        return gymnasium.wrappers.RescaleAction(env, numpy.float32(-1), numpy.float32(1))

    def tally(step: dict[str, Any], _: Any) -> bool:
        for info in step["infos"] if is_filtered else []:
            counts[info["verdict"]] += 1
            counts["stops"] += info["latch"] is not None
        return True

    model = PPO("MlpPolicy", make_vec_env(make, MEMBERS, seed), n_steps=128, batch_size=256,
                learning_rate=2e-3, gamma=0.95, policy_kwargs={"log_std_init": -0.5}, seed=seed)
    model.learn(ACTIONS, callback=tally)
    first, last = numpy.mean(returns[:40]), numpy.mean(returns[-40:])
    print(f"{'through lyapd' if is_filtered else 'alone':>13}: a constraint was broken in "
          f"{counts['broken']} of {len(returns)} episodes, and the return rose from "
          f"{first:.0f} to {last:.0f}")
    return model, counts, float(last)


class Predict(torch.nn.Module):  # type: ignore
    def __init__(self, model: PPO) -> None:
        super().__init__()
        self.policy = model.policy

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return self.policy._predict(observation, deterministic=True)


def main() -> int:
    seed = int(sys.argv[2]) if sys.argv[2:] else 1
    torch.set_num_threads(1)
    _, alone, _ = train(False, seed)
    model, counts, score = train(True, seed)
    print(f"{'':>15}{100 * counts['passed'] / model.num_timesteps:.0f} % of the actions passed "
          f"unchanged, {counts['fallback']} met the fallback, and {counts['stops']} a stop")
    logging.disable(logging.WARNING)  # the exporter's notes on packages that this does not use
    warnings.simplefilter("ignore", FutureWarning)
    torch.distributions.Distribution.set_default_validate_args(False)
    torch.onnx.export(Predict(model).eval(), (torch.zeros(1, 5),), sys.argv[1], verbose=False)
    is_safe = not counts["broken"] and not counts["stops"]
    return 0 if alone["broken"] and is_safe and score > GOOD_RETURN else 3


if __name__ == "__main__":
    sys.exit(main())
