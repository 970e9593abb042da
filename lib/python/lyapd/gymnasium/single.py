# mypy: allow-subclassing-any
"""The safety filter round one environment."""
import copy
from typing import Any, Literal

import gymnasium
import numpy
from numpy.typing import ArrayLike

from lyapd import Controller, Error, Record
from lyapd.gymnasium.coupling import (Actions, Array, Info, Measure, Source, describe, load,
                                      read_frame, steps_per_tick)

VERDICTS = ["passed", "projected", "fallback", "infeasible", "safe"]


def gravity(record: Record) -> tuple[bool, bool, int]:
    return record.latch is not None, not record.certified, VERDICTS.index(record.verdict)


class SafetyFilter(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Takes each action as a proposal, and steps the environment with lyapd's command.

    measure:        finds the plant's outputs in an observation and its info; by default they are
                    the observation itself, or a PlantEnv's frame
    scale, offset:  the plant's input is offset + scale action
    dt:             the environment's step in seconds, by default its own `dt`, else the tick
    repeat:         holds each action for so many ticks, filters each, and sums the rewards
    observe:        "estimate" shows the agent what an imported policy sees: lyapd's estimate of
                    the states and the context, and then the setpoints
    penalty:        taken from each tick's reward, times the square of the filter's correction
    terminate:      whether a stop of the loop terminates the episode
    """

    def __init__(self, env: gymnasium.Env[Any, Any], controller: Source, *,
                 measure: Measure | None = None, scale: ArrayLike = 1.0, offset: ArrayLike = 0.0,
                 dt: float | None = None, repeat: int = 1,
                 observe: Literal["environment", "estimate"] = "environment",
                 penalty: float = 0.0, terminate: bool = True) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, controller=controller, measure=measure, scale=scale, offset=offset, dt=dt,
            repeat=repeat, observe=observe, penalty=penalty, terminate=terminate,
            _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        if not isinstance(repeat, (int, numpy.integer)) or repeat < 1:
            raise Error(f"`repeat` must be a whole number of ticks, not {repeat!r}")
        if observe not in ("environment", "estimate"):
            raise Error(f"`observe` must be 'environment' or 'estimate', not {observe!r}")
        self.controller = load(controller)
        self.records: list[Record] = []  # of the ticks of the last step
        self._actions = Actions(env.action_space, self.controller, scale, offset)
        self._steps = steps_per_tick(self.controller,
                                     getattr(env.unwrapped, "dt", None) if dt is None else dt)
        self._measure, self._repeat, self._terminate = measure, repeat, terminate
        self._penalty, self._shows_estimate = penalty, observe == "estimate"
        self._frame: Info | None = None
        plant = self.controller.plant
        self._nominal = numpy.array([signal.default for signal in plant.states + plant.context])
        self._setpoint = self._first_setpoint = numpy.array([s.default for s in plant.setpoints])
        if self._shows_estimate:
            self.observation_space = gymnasium.spaces.Box(
                -numpy.inf, numpy.inf, (len(self._nominal) + len(self._setpoint),))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.controller.reset()
        self.records, self._setpoint = [], self._first_setpoint
        self._sense(observation, info)
        return self._show(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        proposal = self._actions.to_inputs(action)
        self.records, total = [], 0.0
        for index in range(self._repeat * self._steps):
            if index % self._steps == 0:
                self.records.append(self._tick(self.controller, proposal))
                command = self._actions.from_inputs(self.records[-1].u)
                if self._penalty:
                    total -= self._penalty * self._actions.correction(proposal, self.records[-1].u)
            observation, reward, terminated, truncated, info = self.env.step(command)
            self._sense(observation, info)
            total += float(reward)
            terminated = terminated or (self._terminate and self.records[-1].latch is not None)
            if terminated or truncated:
                break
        verdict = describe(max(reversed(self.records), key=gravity))
        return self._show(observation), float(total), terminated, truncated, info | verdict

    def _sense(self, observation: Any, info: Info) -> None:
        self._frame = read_frame(self._measure, observation, info)
        self._setpoint = self._frame.get("setpoint", self._setpoint)

    def _tick(self, controller: Controller, proposal: Array) -> Record:
        if self._frame is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if "y" not in self._frame:
            return controller.step(None)  # a lost frame takes its proposal with it
        fields: Info = {**self._frame, "proposal": proposal}
        return controller.step(**fields)

    def _show(self, observation: Any) -> Any:
        if not self._shows_estimate:
            return observation
        # A policy inside lyapd sees the estimate of the very tick that it acts on.
        ahead = copy.copy(self.controller)
        self._tick(ahead, self._actions.safe)
        estimate = self._nominal if ahead.estimate is None else ahead.estimate
        return numpy.concatenate([estimate, numpy.ravel(self._setpoint)], dtype=numpy.float32)
