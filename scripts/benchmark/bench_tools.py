"""What the parts of the benchmark share: running programs, and writing tables."""
import json
import os
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
CONTROLLER = TOP / "conf/actuator.yaml"
# Noisy sensors, and a move each minute.
BUSY_SCENARIO = TOP / "conf/scenarios/day.yaml"
CORES = sorted(os.sched_getaffinity(0))
CLIENT_CORE, SERVER_CORE = CORES[0], CORES[-1]


def run(*command: object, timeout: float | None = None) -> str:
    done = subprocess.run([str(word) for word in command], text=True, capture_output=True,
                          stdin=subprocess.DEVNULL, timeout=timeout)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))}\n{done.stderr}")
    return done.stdout


@contextmanager
def running(*command: object) -> Iterator["subprocess.Popen[str]"]:
    """Ends the program, if it has not ended, on leaving."""
    with subprocess.Popen([str(word) for word in command], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def on_core(core: int, priority: int = 0) -> list[object]:
    return ["taskset", "-c", core] + (["chrt", "--fifo", priority] if priority else [])


def settings(values: dict[str, object]) -> list[str]:
    return [word for key, value in values.items() for word in ("--set", f"{key}={value}")]


def use_best_blas() -> None:
    """For lyapd and its peers alike, whatever the environment or an old OpenBLAS would choose."""
    if " avx512vl " in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"


def quantile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(share * len(values)), len(values) - 1)]


@dataclass
class Daemon:
    name: str
    pid: int
    options: list[object]  # with which lyapctl finds it
    channel: str
    log: Path


@dataclass
class Bench:
    build: Path
    work: Path
    python: str
    robots: Path  # the folder in which the robots' peers are installed
    length: float  # multiplies each duration
    load_seconds: float
    log_seconds: float

    def lyapctl(self, *arguments: object) -> list[object]:
        return [self.build / "lyapctl", *arguments]

    def steps(self, *options: object) -> dict[str, Any]:
        """The rows of lyapctl bench, by name."""
        lines = run(*on_core(SERVER_CORE), *self.lyapctl("bench", "--json", *options))
        return {row["run"]: row for row in map(json.loads, lines.splitlines())}

    def counters(self, daemon: Daemon) -> Any:
        return json.loads(run(*self.lyapctl("status", "--json", *daemon.options)))["counters"]

    @contextmanager
    def daemon(self, values: dict[str, object], controller: Path = CONTROLLER) -> Iterator[Daemon]:
        folder = Path(tempfile.mkdtemp(dir=self.work))
        log = folder / "telemetry.jsonl"
        name = "bench" + folder.name.replace("_", "-")
        options = ["-c", controller, *settings({"name": name} | values)]
        own = settings({"telemetry.path": log, "udp.listen": "127.0.0.1:0"})
        with running(self.build / "lyapd", *options, *own) as process:
            while not (log.exists() and "\n" in log.read_text()):
                if process.poll() is not None:
                    run(self.build / "lyapd", *options, *own, timeout=10)
                time.sleep(0.02)
            kind, channel = json.loads(log.read_text().splitlines()[0])["listen"].split("://")
            options += settings({"udp.listen": channel} if kind == "udp" else {})
            yield Daemon(name, process.pid, options, channel, log)

    def simulator(self, daemon: Daemon, seconds: float,
                  scenario: Path = BUSY_SCENARIO) -> list[object]:
        return self.lyapctl("sim", *daemon.options, "--quiet", "--duration", seconds, scenario)


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def verdict(holds: bool) -> str:
    return "met" if holds else "NOT MET"


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(figure(cell) if isinstance(cell, float) else str(cell)
                                       for cell in line) + " |" for line in lines)


def section(*blocks: str) -> str:
    """Tables as they are, and prose wrapped."""
    return "\n\n".join(block if block.startswith("|") else
                       textwrap.fill(" ".join(block.split()), 100, break_on_hyphens=False)
                       for block in blocks)
