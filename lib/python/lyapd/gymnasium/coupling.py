"""What both wrappers need to join an environment to a controller."""
import copy
import math
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import gymnasium
import numpy
from numpy.typing import ArrayLike, NDArray

from lyapd import Controller, Error

Array: TypeAlias = NDArray[numpy.float64]
Info: TypeAlias = dict[str, Any]
Source: TypeAlias = Controller | str | os.PathLike[str]
# From an observation and its info: the plant's outputs, or keywords for Controller.step().
Measure: TypeAlias = Callable[[Any, Info], ArrayLike | Mapping[str, Any]]

FRAME_KEY = "lyapd_frame"
ROUNDING = 1e-6  # of a float32 bound, or of a period that was typed


def load(source: Source) -> Controller:
    """A controller of the caller's own, which takes the agent's actions as its proposals."""
    if not isinstance(source, Controller):
        return Controller(source, {"policy.kind": "external"})
    if source.policy != "external":
        raise Error(f"policy.kind is '{source.policy}', so every action would be ignored; "
                    "load the controller with {'policy.kind': 'external'}")
    return copy.copy(source)


def read_frame(measure: Measure | None, observation: Any, info: Info) -> Info:
    """Keywords for the next step. They are copies, as environments reuse their arrays."""
    if measure:
        found = measure(observation, info)
        if found is None or isinstance(found, Mapping) and "y" not in found:
            raise Error("`measure` must return the plant's outputs, or a mapping that has them as "
                        f"'y', not {found!r}")
    elif FRAME_KEY in info or isinstance(observation, numpy.ndarray):
        found = info.get(FRAME_KEY, observation)
    else:
        raise Error("the observation is not an array of the plant's outputs; give `measure`")
    fields = found if isinstance(found, Mapping) else {"y": found}
    return {name: numpy.array(value) for name, value in fields.items() if value is not None}


def steps_per_tick(controller: Controller, dt: float | None) -> int:
    """For an environment whose step lasts `dt`, or one tick if that is not known."""
    if dt is None:
        return 1
    if not dt > 0:
        raise Error(f"the environment's step must be above 0 s, not {dt:g}; give `dt`")
    steps, hz = round(controller.period / dt), 1 / dt
    if not math.isclose(steps * dt, controller.period, rel_tol=ROUNDING):
        raise Error(f"the tick of {controller.period:g} s is not a whole number of the "
                    f"environment's steps of {dt:g} s; set clock.fast_hz to {hz:.9g}, or "
                    "shorten the environment's step")
    return steps


class Actions:
    """Between an environment's actions and the plant's inputs: input = offset + scale action."""

    def __init__(self, space: Any, controller: Controller, scale: ArrayLike,
                 offset: ArrayLike) -> None:
        inputs = controller.plant.inputs
        if not (isinstance(space, gymnasium.spaces.Box) and space.shape == (len(inputs),)
                and numpy.issubdtype(space.dtype, numpy.floating)):
            raise Error(f"the action space must be a Box of floats with shape ({len(inputs)},), "
                        f"one for each input, and is {space}")
        self.space = space
        self.scale, self.offset = numpy.array(scale, float), numpy.array(offset, float)
        if {self.scale.shape, self.offset.shape} - {(), (1,), space.shape}:
            raise Error("`scale` and `offset` must each be a number, or one for each input")
        self.safe = numpy.array([signal.default for signal in inputs])
        self.low, self.high = numpy.array([[signal.low, signal.high] for signal in inputs]).T
        ends = numpy.sort([self.to_inputs(space.low), self.to_inputs(space.high)], axis=0)
        for signal, low, high in zip(inputs, *ends):
            slack = ROUNDING * max(abs(signal.low), abs(signal.high))
            if not (low <= signal.low + slack and signal.high - slack <= high):
                raise Error(f"the filter may command {signal.name} from {signal.low:g} to "
                            f"{signal.high:g}, but the actions reach only from {low:g} to "
                            f"{high:g}; give `scale` and `offset`, or narrow the input's limits")

    def to_inputs(self, action: ArrayLike, *members: int) -> Array:
        """Nothing is broadcast, but the actions of a plant with one input need no last axis."""
        given, shape = numpy.asarray(action, float), (*members, len(self.safe))
        if shape not in (given.shape, (*given.shape, 1)):
            raise Error(f"the action must have the shape {shape}, not {given.shape}")
        return numpy.asarray(self.offset + self.scale * given.reshape(shape))

    def from_inputs(self, u: Array) -> Any:
        action = ((u - self.offset) / self.scale).astype(self.space.dtype)
        return numpy.minimum(numpy.maximum(action, self.space.low), self.space.high)

    def correction(self, proposal: Array, u: Array) -> Any:
        """The squared distance between them, in half ranges. A NaN is as far off as can be."""
        within = numpy.minimum(numpy.maximum(proposal, self.low), self.high)
        return 4 * numpy.fmin(((u - within) / (self.high - self.low)) ** 2, 1).sum(axis=-1)


def describe(record: Any) -> Info:
    """What `info` tells of a Record, or of Records. NaN would fail Gymnasium's checker."""
    return {"verdict": record.verdict, "certified": record.certified, "reason": record.reason,
            "latch": record.latch, "barrier": record.barrier, "u": record.u,
            "tube": numpy.fmin(record.tube, math.inf)}
