"""What the calls return. The C code fills each tuple in the order of its fields."""

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lyapd import _core
from lyapd._values import Array


class Signal(NamedTuple):
    """One state, context value, input, output or setpoint."""

    name: str
    unit: str
    low: float  # limits and range together; infinite where there are none
    high: float
    scale: float  # the typical size
    default: float  # an input's safe command, the configured setpoint, or the nominal value


class Plant(NamedTuple):
    """What each place in an array stands for."""

    states: tuple[Signal, ...]
    context: tuple[Signal, ...]
    inputs: tuple[Signal, ...]
    outputs: tuple[Signal, ...]
    setpoints: tuple[Signal, ...]
    constraints: tuple[str, ...]


class Frame(NamedTuple):
    """What a bridge sends in one tick, in the order of step()'s arguments. See lyap-frames(7)."""

    y: Array | None  # None if the frame was lost; NaN for a sensor with no new sample
    proposal: Array | None
    setpoint: Array | None
    setpoint_rate: Array | None
    setpoint_acceleration: Array | None
    applied: Array | None
    drive_off: bool


class Reply(NamedTuple):
    """lyapd's answer to a frame. See lyap-frames(7). A figure that is null there is NaN here."""

    seq: int
    tick: int
    u: Array
    enable: bool
    valid_for: float
    verdict: str
    certified: bool
    audit: bool
    reason: str | None
    V: float
    decay: float
    drift: float
    tube: Array


class Record(_core.Record):
    """The fields of a Reply, and then more of what the step found. They are read-only."""

    __slots__ = ()
    _fields = (*Reply._fields, "proposal", "latch", "barrier", "refused", "proved", "envelope",
               "mismatch")

    seq: int
    tick: int
    u: Array
    enable: bool
    valid_for: float
    verdict: str
    certified: bool
    audit: bool
    reason: str | None
    V: float
    decay: float
    drift: float
    tube: Array
    proposal: Array  # the policy's, even where the fallback replaced it
    latch: str | None  # why the loop is stopped until it is resumed or reset
    barrier: bool  # a constraint shaped the command
    refused: bool  # the frame held an unusable number, and was ignored
    proved: bool  # the estimate is inside the region of the proof file
    envelope: float  # what V may be by now
    mismatch: float  # the model check's score; 1 is its alarm level

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, tuple(self._asdict().values())

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={one!r}' for name, one in self._asdict().items())})"


_REASONS = np.array(_core.reasons, dtype=object)
_NAMES = {"verdict": np.array(_core.verdicts, dtype=object), "reason": _REASONS, "latch": _REASONS}


class Records:
    """A Record for each member that stepped, as arrays whose first axis is the member."""

    seq: NDArray[np.int64]
    tick: NDArray[np.int64]
    u: Array
    enable: NDArray[np.bool_]
    valid_for: Array
    verdict: NDArray[np.object_]
    certified: NDArray[np.bool_]
    audit: NDArray[np.bool_]
    reason: NDArray[np.object_]
    V: Array
    decay: Array
    drift: Array
    tube: Array
    proposal: Array
    latch: NDArray[np.object_]
    barrier: NDArray[np.bool_]
    refused: NDArray[np.bool_]
    proved: NDArray[np.bool_]
    envelope: Array
    mismatch: Array

    def __init__(self, rows: NDArray[np.void]) -> None:
        self._rows = rows

    def _column(self, name: str) -> Any:
        """Made when it is first used."""
        if name not in Record._fields:
            raise AttributeError(f"'Records' object has no attribute {name!r}")
        column = self._rows[name]
        self.__dict__[name] = _NAMES[name][column] if name in _NAMES else column.copy()
        return self.__dict__[name]

    # A type checker would take any name for an attribute.
    if not TYPE_CHECKING:
        __getattr__ = _column

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: int) -> Record:
        values = (getattr(self, name)[operator.index(row)] for name in Record._fields)
        return Record(*(one.item() if isinstance(one, np.generic) else one for one in values))

    def __iter__(self) -> Iterator[Record]:
        return (self[row] for row in range(len(self)))


class Answer(NamedTuple):
    """The certificate and the policy at one point. See query in lyapctl(1)."""

    V: float
    grad_z: Array
    grad_c: Array
    decay: float
    drift: float
    policy: Array


class Estimate(NamedTuple):
    """What a policy process receives after each tick."""

    tick: int
    x: Array  # states, then context
    u: Array  # the command that this tick sent
    setpoint: Array
