"""A loaded controller file, which controllers, batches and simulators share."""

import functools
import hashlib
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from lyapd import _core
from lyapd._results import Plant, Signal
from lyapd._values import Error, Path, anchored, as_yaml

Settings: TypeAlias = Mapping[str, object] | Iterable[str]


def _text(value: object) -> str:
    if isinstance(value, (str, os.PathLike)):
        return str(os.fspath(value))
    return "" if value is None else as_yaml(value)


def overrides(settings: Settings) -> tuple[str, ...]:
    """As they are given to --set."""
    if isinstance(settings, Mapping):
        return tuple(f"{key}={_text(value)}" for key, value in settings.items())
    return (settings,) if isinstance(settings, str) else tuple(settings)


@functools.cache
def _build() -> str:
    """A state's bytes mean the same only to the same build."""
    with open(_core.__file__, "rb") as module:
        return hashlib.file_digest(module, "sha256").hexdigest()


class Design:
    """It never changes. A pickle names its files, and is refused if they have changed."""

    def __init__(self, path: Path, settings: tuple[str, ...]) -> None:
        self.handle = _core.design_load(os.fsencode(path), tuple(map(os.fsencode, settings)))
        lists, self.period, self.policy, self._digest = _core.design_describe(self.handle)
        *signals, constraints = (tuple(map(Signal._make, entries)) for entries in lists)
        self.plant = Plant._make([*signals, tuple(entry.name for entry in constraints)])
        self._origin = anchored(path), settings

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (*self._origin, self._digest, _build())

    def __deepcopy__(self, memo: object) -> "Design":
        return self


def _reload(path: str, settings: tuple[str, ...], digest: str, build: str) -> Design:
    if build != _build():
        raise Error(f"{path}: this was pickled by another build of lyapd")
    design = Design(path, settings)
    if design._digest != digest:
        raise Error(f"{path}: it, its plant or its model has changed since this was pickled")
    return design
