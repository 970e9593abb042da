"""lyapd's logs as arrays."""

import math
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lyapd import _core
from lyapd._values import Path


def _with_older(path: Path) -> list[Path]:
    files = [path]
    while os.path.exists(older := f"{os.fspath(path)}.{len(files)}"):
        files.append(older)
    return files[::-1]


def read_log(path: Path, *more: Path, type: str = "tick", start: float = -math.inf,
             end: float = math.inf, rotated: bool = False) -> dict[str, NDArray[Any]]:
    """The columns of lyapctl export, by their headings, such as "t", "verdict" and "u.torque".

    `type` is that of the lines: tick, slow, event or summary. `start` and `end` are seconds on
    each run's own clock. The files are read in order, and with `rotated` each comes after its
    older parts, PATH.1 and so on. A column of numbers or flags is float64, with NaN for null. One
    with any text holds str, and None for null. Broken lines are skipped, with a warning.
    """
    files = [file for one in (path, *more) for file in (_with_older(one) if rotated else [one])]
    columns, damages = _core.log_read(tuple(map(os.fsencode, files)), type, start, end)
    if damages:
        warnings.warn(f"{os.fspath(path)}: skipped broken lines in {damages} place(s), which are "
                      "named on standard error", stacklevel=2)
    return {name: numbers if texts is None else np.array(texts, dtype=object)
            for name, numbers, texts in columns}
