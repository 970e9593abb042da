# mypy: allow-subclassing-any
"""A plant file and a scenario as a Gymnasium environment."""
import os
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy
from numpy.typing import ArrayLike, DTypeLike

from lyapd import Controller, Error, Frame, Simulator
from lyapd.gymnasium.coupling import FRAME_KEY, Array, Info, Source, load

EPISODES = 2**31  # among which a seed chooses
DIVERGED = 1e12  # lyapd takes no greater reading


class PlantEnv(gymnasium.Env[Any, Any]):
    """The simulated machine of `lyapctl eval`, with no filter. A step is one tick.

    An action is the plant's inputs, in their own units. An observation is the sensors' latest
    readings, and then the setpoints. An episode is terminated when the true state breaks a
    constraint, a limit or a range, and truncated after the scenario's duration.

    `reward` is given the simulator after the step, and the action. By default it is 1 at the
    setpoint and falls towards 0, so that ending an episode early never pays.
    """

    def __init__(self, controller: Source,
                 scenario: str | os.PathLike[str] | Mapping[str, Any] | None = None, *,
                 reward: Callable[[Simulator, Array], float] | None = None,
                 dtype: DTypeLike = numpy.float32, render_mode: None = None) -> None:
        loaded = controller if isinstance(controller, Controller) else load(controller)
        self.simulator = Simulator(loaded, scenario)
        self.dt = self.simulator.period
        self.episode = 0
        plant = self.simulator.plant
        self._reward = reward
        self._scale = numpy.array([signal.scale for signal in plant.setpoints])
        self._dtype: Any = numpy.dtype(dtype).type
        low, high = numpy.array([[u.low, u.high] for u in plant.inputs], self._dtype).T
        self.action_space = gymnasium.spaces.Box(low, high, dtype=self._dtype)
        self.observation_space = gymnasium.spaces.Box(
            -numpy.inf, numpy.inf, (len(plant.outputs) + len(plant.setpoints),), self._dtype)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """The options are `episode`, as `lyapctl eval -e` numbers them, and the true `start`."""
        super().reset(seed=seed)
        wanted = {"episode": int(self.np_random.integers(EPISODES)), "start": None}
        if unknown := (options or {}).keys() - wanted.keys():
            raise Error(f"the options of a reset are 'episode' and 'start', not {sorted(unknown)}")
        given: Info = wanted | (options or {})
        self.episode = given["episode"]
        return self._observe(self.simulator.reset(self.episode, start=given["start"]))

    def step(self, action: ArrayLike) -> tuple[Any, float, bool, bool, Info]:
        simulator, u = self.simulator, numpy.asarray(action, float)
        observation, info = self._observe(simulator.step(u))
        if not abs(info["x"]).max() < DIVERGED:
            return observation, 0.0, True, False, info
        reward = self._reward(simulator, u) if self._reward else self._closeness()
        return (observation, float(reward), info["broken"] is not None,
                simulator.tick >= simulator.ticks, info)

    def _closeness(self) -> float:
        error = self.simulator.error / self._scale
        return float(1 / (1 + numpy.sqrt(error @ error)))

    def _observe(self, frame: Frame) -> tuple[Any, Info]:
        simulator = self.simulator
        sent = {name: value for name, value in zip(frame._fields, frame)
                if value is not None and name != "proposal"}
        observation = numpy.concatenate([simulator.readings, simulator.setpoint], dtype=self._dtype)
        return observation, {"x": simulator.x, "broken": simulator.broken, FRAME_KEY: sent}
