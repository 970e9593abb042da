"""What the campaigns share: episodes through lyapctl eval, and the targets that they must meet."""
import json
import math
import os
import random
import re
import statistics
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

CONF = Path(__file__).resolve().parents[2] / "conf"
LEAST_SETTLED = 99  # percent
MOST_FALSE = 1

Json = dict[str, Any]


class Refused(Exception):
    """lyapctl would not run a case."""


@dataclass
class Runner:
    folder: Path
    seed: int
    count: int
    only: str
    settings: list[str]
    jobs: int | None

    def wants(self, name: str) -> bool:
        return re.search(self.only, name) is not None

    def random(self, name: str) -> random.Random:
        """Each case has its own stream, so that it is the same in any slice."""
        return random.Random(f"{self.seed} {name}")

    def write(self, name: str, content: Json) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{name}.yaml"
        # Two cases may write the same file while a third reads it.
        with NamedTemporaryFile("w", dir=self.folder, delete=False) as file:
            print(json.dumps(content, indent=1), file=file)
        return Path(file.name).replace(path)

    def lyapctl(self, command: str, controller: Path,
                *arguments: object) -> subprocess.CompletedProcess[str]:
        words = ["lyapctl", command, "-c", controller, *arguments]
        words += [f"--set={setting}" for setting in self.settings]
        return subprocess.run([str(word) for word in words], capture_output=True, text=True)

    def episodes(self, controller: Path, scenarios: Sequence[Path], *options: str) -> list[Json]:
        done = self.lyapctl("eval", controller, *scenarios, "--controllers=certified", "--each",
                            "--format=json", "--threads=1", *options)
        if done.returncode:
            raise Refused(done.stderr.strip() or f"lyapctl ended with {done.returncode}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def each(self, work: Callable[[Any], Any], cases: Iterable[Any]) -> Iterator[Any]:
        """On all cores, with the results in order."""
        with ThreadPoolExecutor(self.jobs or os.cpu_count()) as pool:
            yield from pool.map(work, cases)

    def report(self, work: Callable[[Any], tuple[bool, str]], cases: Sequence[Any]) -> bool:
        """Prints each case's text, and says whether all met their targets."""
        verdicts = []
        for met, text in self.each(work, cases):
            print(text, flush=True)
            verdicts.append(met)
        return bool(verdicts) and all(verdicts)


def values(episodes: list[Json], key: str) -> list[float]:
    return [math.nan if episode[key] is None else episode[key] for episode in episodes]


def mean(episodes: list[Json], key: str) -> float:
    return statistics.fmean(values(episodes, key))


def first_failure(episodes: list[Json]) -> str:
    """Why an episode ended badly, or nothing."""
    for episode in episodes:
        if episode["stop"]:
            return f"episode {episode['episode']} stopped {episode['stop']}"
        if episode["diverged"]:
            return f"episode {episode['episode']} diverged"
    return ""


@dataclass
class Sensor:
    """That of a setpoint."""
    scale: float
    noise: float
    resolution: float = 0
    bias: float = 0

    def allowed_offset(self) -> float:
        return max(self.noise, self.resolution) + self.bias

    def allowed_bound(self) -> float:
        sigma = math.hypot(self.noise, self.resolution / math.sqrt(12))
        return max(0.02 * self.scale, 10 * sigma + 2.5 * self.bias)


class Figures:
    """The promise at a steady setpoint. Offset and bound are the worst, over what is allowed."""
    HEADINGS = " Cert %  Settled %  False %  Settles s  Offset/sigma  Bound/allowed"

    def __init__(self, episodes: list[Json], sensors: Sequence[Sensor]):
        self.certified = mean(episodes, "certified")
        self.settled = statistics.fmean(episode["settled"] or 0 for episode in episodes)
        self.false = mean(episodes, "outside")
        self.settling_time = mean(episodes, "settling_time")
        self.offset = max(math.inf if offset is None else abs(offset) / sensor.allowed_offset()
                          for episode in episodes
                          for offset, sensor in zip(episode["offsets"], sensors, strict=True))
        self.bound = max(bound / sensor.allowed_bound()
                         for bound, sensor in zip(episodes[0]["bounds"], sensors, strict=True))
        self.failure = first_failure(episodes)

    def misses(self) -> list[str]:
        met = {"settled": self.settled >= LEAST_SETTLED, "false": self.false <= MOST_FALSE,
               "offset": self.offset <= 1, "bound": self.bound <= 1.001,
               self.failure: not self.failure}
        return [name for name in met if not met[name]]

    def __str__(self) -> str:
        return (f"{self.certified:7.2f} {self.settled:10.2f} {self.false:8.2f} "
                f"{self.settling_time:10.3g} {self.offset:13.2f} {self.bound:14.2f}"
                + ("  MISSES " if self.misses() else "") + ", ".join(self.misses()))
