"""Users' values, in the forms that the C code takes."""

import json
import operator
import os
import pathlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]


class Error(ValueError):
    """Input that lyapd refuses. For a file, the message reads "file:line: cause"."""

    __module__ = "lyapd"


def as_doubles(value: ArrayLike, name: str) -> Array:
    """A contiguous copy. None in a list, and a masked entry, become NaN."""
    try:
        array = np.asanyarray(value)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"it holds {array.dtype.name}")
        doubles = np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"{name} must be real numbers: {error}") from None
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        doubles[array.mask] = np.nan
    return doubles


def as_count(value: int, name: str) -> int:
    """A whole number that fits 64 bits."""
    count = operator.index(value)
    if not 0 <= count < 2**64:
        raise Error(f"{name} must be from 0 to 2**64 - 1, not {count}")
    return count


def anchored(path: Path) -> str:
    """The same file, from any working folder."""
    return str(pathlib.Path(path).absolute())


def as_yaml(value: object) -> str:
    """JSON is YAML too."""

    def plain(item: Any) -> object:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, (np.ndarray, np.generic)):
            return item.tolist()
        if hasattr(item, "keys"):
            return dict(item)
        raise TypeError(f"lyapd's files cannot hold a {type(item).__name__}")

    return json.dumps(value, default=plain, ensure_ascii=False)
