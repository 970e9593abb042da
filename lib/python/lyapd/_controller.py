"""lyapd's own step, inside this process."""

import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lyapd import _core
from lyapd._design import Design, Settings, overrides
from lyapd._results import Answer, Record, Records
from lyapd._values import Array, Error, Path


class _Loops:
    """Loops on one design. A copy or a pickle has their state."""

    def _open(self, design: Design, size: int) -> None:
        self._design = design
        self._size = size
        self._handle = _core.loops_open(design.handle, size)
        self._ignores_proposals = design.policy != "external"
        self.plant = design.plant
        self.period = design.period  # seconds from one step to the next
        self.policy = design.policy  # policy.kind

    def _warn_of_proposal(self) -> None:
        warnings.warn(f"the proposal is ignored, since policy.kind is '{self.policy}'; "
                      "set it to 'external'", stacklevel=3)
        self._ignores_proposals = False

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        others = {name: value for name, value in vars(self).items() if name != "_handle"}
        return others, _core.loops_save(self._handle)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        vars(self).update(state[0])
        self._open(self._design, self._size)
        _core.loops_restore(self._handle, state[1])


class Controller(_Loops):
    """The estimator, policy, safety filter and supervisor of one controller file.

    Its results are those of the daemon in lockstep. `settings` are as --set gives them:
    {"policy.kind": "external"}, or ["policy.kind=external"].
    """

    def __init__(self, path: Path, settings: Settings = ()) -> None:
        self._open(Design(path, overrides(settings)), 1)

    def step(self, y: ArrayLike | None, proposal: ArrayLike | None = None,
             setpoint: ArrayLike | None = None, setpoint_rate: ArrayLike | None = None,
             setpoint_acceleration: ArrayLike | None = None, applied: ArrayLike | None = None,
             drive_off: bool = False, *, t: float | None = None, missed: int = 0,
             resume: bool = False) -> Record:
        """One tick, on the fields of a frame. `y` is None if no frame came.

        `t` is the sample's time, and counts under clock.mode frame, or lockstep with lockstep_t.
        `missed` counts the periods that passed with no step, and `resume` clears the latch.
        """
        if self._ignores_proposals and proposal is not None:
            self._warn_of_proposal()
        return _core.step_one(self._handle, y, proposal, setpoint, setpoint_rate,
                              setpoint_acceleration, applied, t, drive_off, missed, resume, Record)

    def reset(self) -> None:
        """Starts again as if newly loaded: with no estimate, no latch and the file's setpoint."""
        _core.loops_reset(self._handle, None)

    @property
    def estimate(self) -> Array | None:
        """States and then context, as the last step estimated them."""
        x = _core.loops_estimates(self._handle)
        return None if np.isnan(x[0]) else x

    @property
    def symptoms(self) -> list[str]:
        """The evidence for the last step's alarms, in words."""
        return _core.loops_symptoms(self._handle)

    def query(self, x: ArrayLike, u: ArrayLike | None = None,
              setpoint: ArrayLike | None = None, *, follows: bool = False) -> Answer:
        """The certificate and the policy at exactly these states and context. It steps nothing.

        With `follows`, a policy that has memory carries on from its last answer.
        """
        return Answer._make(_core.loops_query(self._handle, x, u, setpoint, bool(follows)))


def design_of(controller: Controller | Path) -> Design:
    return controller._design if isinstance(controller, Controller) else Design(controller, ())


class Batch(_Loops):
    """`size` independent controllers, each starting as a newly loaded `controller` would."""

    def __init__(self, controller: Controller | Path, size: int) -> None:
        if operator.index(size) < 1:
            raise Error(f"a batch needs at least one member, not {size}")
        self._open(design_of(controller), operator.index(size))
        row_size, fields = _core.row_layout(self._handle)
        names, formats, offsets = zip(*fields)
        self._row = np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": row_size})

    def __len__(self) -> int:
        return self._size

    def _indices(self, members: ArrayLike | None) -> NDArray[np.int64] | None:
        if members is None:
            return None
        chosen = np.atleast_1d(members)
        indices = np.arange(self._size)[chosen if chosen.size else []]
        if chosen.dtype != bool and np.bincount(indices.ravel(), minlength=1).max() > 1:
            raise Error("members names one twice; a mask must be of bools")
        return indices

    def step(self, y: ArrayLike, proposal: ArrayLike | None = None,
             setpoint: ArrayLike | None = None, setpoint_rate: ArrayLike | None = None,
             setpoint_acceleration: ArrayLike | None = None, applied: ArrayLike | None = None,
             drive_off: ArrayLike | None = None, *, t: ArrayLike | None = None,
             lost: ArrayLike | None = None, members: ArrayLike | None = None) -> Records:
        """One tick of each member, with the GIL released. Each argument has a row for each.

        A row that is `lost` is a tick with no frame. With `members`, as indices or a mask, only
        those step, and the arguments and the result have a row for each of them.
        """
        if self._ignores_proposals and proposal is not None:
            self._warn_of_proposal()
        rows = _core.step_many(self._handle, y, proposal, setpoint, setpoint_rate,
                               setpoint_acceleration, applied, t, drive_off, lost,
                               self._indices(members))
        return Records(np.frombuffer(rows, self._row))

    def reset(self, members: ArrayLike | None = None) -> None:
        """Starts all again, or those that indices or a mask choose."""
        _core.loops_reset(self._handle, self._indices(members))

    @property
    def estimate(self) -> Array:
        """Each member's states and context; NaN where it has no estimate."""
        return _core.loops_estimates(self._handle).reshape(self._size, -1)
