"""The simulated machine of lyapctl eval, one tick at a time."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from lyapd import _core
from lyapd._controller import Controller, design_of
from lyapd._design import Design
from lyapd._results import Frame
from lyapd._values import Array, Path, anchored, as_count, as_doubles, as_yaml


class _Truth(NamedTuple):
    tick: int
    x: Array
    readings: Array
    setpoint: Array
    error: Array
    margins: Array
    broken: str | None


class Simulator:
    """A plant with its sensors, actuators and events, as a scenario describes them.

    The controller, or its file, gives only the plant and the tick. `scenario` is a file, or a
    mapping with the keys of one; see lyap-scenario(5). Episode 0 has begun.
    """

    def __init__(self, controller: Controller | Path,
                 scenario: Path | Mapping[str, Any] | None = None) -> None:
        if scenario is None or isinstance(scenario, Mapping):
            self._open(design_of(controller), "scenario", as_yaml(scenario or {}).encode())
        else:
            self._open(design_of(controller), scenario, None)
        self.reset()

    def _open(self, design: Design, path: Path, text: bytes | None) -> None:
        self._handle, self.ticks, self.episodes, self._seed = _core.simulator_open(
            design.handle, os.fsencode(path), text)
        self._origin = design, anchored(path), text
        self.plant = design.plant
        self.period = design.period

    def reset(self, episode: int = 0, *, seed: int | None = None,
              start: ArrayLike | None = None) -> Frame:
        """Begins an episode, and returns its first frame.

        The episode's number and the seed fix all its random numbers. `seed` replaces the
        scenario's, and so does `start`, which has the states and then the context.
        """
        beginning = (as_count(episode, "episode"),
                     self._seed if seed is None else as_count(seed, "seed"),
                     None if start is None else as_doubles(start, "start"))
        frame = Frame._make(_core.simulator_reset(self._handle, *beginning))
        self._beginning = beginning
        return frame

    def step(self, u: ArrayLike | None) -> Frame:
        """Holds a command for one tick, and returns the next frame. None is the safe command."""
        return Frame._make(_core.simulator_step(self._handle, u))

    @property
    def frame(self) -> Frame:
        """What a bridge would send in this tick."""
        return Frame._make(_core.simulator_frame(self._handle))

    @property
    def _truth(self) -> _Truth:
        return _Truth._make(_core.simulator_truth(self._handle))

    @property
    def tick(self) -> int:
        """The steps since the episode began. The scenario ends it at `ticks`."""
        return self._truth.tick

    @property
    def t(self) -> float:
        """The same, in seconds."""
        return self.tick * self.period

    @property
    def x(self) -> Array:
        """The true states, and then context."""
        return self._truth.x

    @property
    def readings(self) -> Array:
        """Each sensor's latest reading, which a lost frame or a slow sensor leaves as it was."""
        return self._truth.readings

    @property
    def setpoint(self) -> Array:
        """The one in force, even where frames do not carry it."""
        return self._truth.setpoint

    @property
    def error(self) -> Array:
        """The true state less its setpoint; the short way round, for a state that wraps."""
        return self._truth.error

    @property
    def margins(self) -> Array:
        """Of plant.constraints, at the true state. A negative one is broken."""
        return self._truth.margins

    @property
    def broken(self) -> str | None:
        """The first constraint that is broken by more than rounding."""
        return self._truth.broken

    def __getstate__(self) -> tuple[Any, ...]:
        if self.tick:
            raise TypeError("a Simulator cannot be copied or pickled within an episode; reset it")
        return self._origin, self._beginning

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        origin, (episode, seed, start) = state
        self._open(*origin)
        self.reset(episode, seed=seed, start=start)
