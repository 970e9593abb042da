"""Measures lyapd, and rewrites the measured parts of lyap-performance(7)."""
import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

import bench_daemon
import bench_growth
import bench_offline
import bench_peers
import bench_python
import bench_robots
from bench_tools import CORES, TOP, Bench, section, use_best_blas

PARTS = {
    "peers": ("AGAINST OTHER RUNTIMES", bench_peers.peers),
    "robots": ("ROBOTS", bench_robots.robots),
    "python": ("FROM PYTHON", bench_python.python),
    "echo": ("FRAME TO COMMAND", bench_daemon.echo),
    "wake": ("WAKING", bench_daemon.wake),
    "load": ("WAKING UNDER LOAD", bench_daemon.load),
    "robot-rate": ("ROBOTS IN REAL TIME", bench_daemon.robot_rate),
    "rate": ("HIGHEST RATE", bench_daemon.rate),
    "cost": ("COST", bench_daemon.cost),
    "offline": ("TRAINING AND EVALUATION", bench_offline.offline),
    "logs": ("LOGS", bench_offline.logs),
    "growth": ("GROWTH", bench_growth.growth),
}
LONG_PARTS = ("load", "robot-rate")
HEAD = """title: lyap-performance
section: 7

# NAME

lyap-performance - how fast lyapd is, beside its peers and its floors

# DESCRIPTION

This page helps you to judge whether lyapd fits your sampling period. It gives the time that a step
takes, the delay and jitter that the daemon adds, and the same work in other runtimes. A *floor* is
the least that the computer allows, such as a bare round trip with no work in it. *Hot* steps run
back to back, and *paced* ones at the loop's rate, which lets the caches go cold.

`scripts/bench` writes this page, and each part ends with its command and machine. Times on a
virtual machine drift by a factor of two, so trust the ratios, each of which comes from one run. To
time your own controller on your own computer:

    lyapctl bench -c controller.yaml

"""
TAIL = "# SEE ALSO\n\nlyapctl(1), lyapd(8), lyap-model(5), lyap-results(7)\n"
DURATIONS = {"length": (1.0, "multiplies the durations of most parts"),
             "load_seconds": (600.0, "at each of the two rates of `load` and `robot-rate`"),
             "log_seconds": (2000.0, "simulated, for the longer log of `logs`")}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help=f"any of {', '.join(PARTS)}; by default all but "
                        f"{' and '.join(LONG_PARTS)}")
    for name, (default, text) in DURATIONS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=float, default=default,
                            metavar="N", help=f"{text} ({default:g})")
    parser.add_argument("--page", type=Path, default=TOP / "man/lyap-performance.7.md",
                        help="the page to rewrite; parts that are not run stay as they are")
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--python", help=argparse.SUPPRESS)
    parser.add_argument("--robots", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--list", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    options.parts = options.parts or [part for part in PARTS if part not in LONG_PARTS]
    for part in set(options.parts) - set(PARTS):
        parser.error(f"there is no part named '{part}'")
    if not all(0 < getattr(options, name) < 1e6 for name in DURATIONS):
        parser.error("durations must be above 0")
    return options


def provenance(part: str, options: argparse.Namespace, load: float) -> str:
    changed = "".join(f" --{name.replace('_', '-')} {getattr(options, name):g}"
                      for name, (default, _) in DURATIONS.items()
                      if getattr(options, name) != default)
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return section(f"""`scripts/bench {part}{changed}`, on {len(CORES)} cores of
        {names[0] if names else os.uname().machine}, with a load average of {load:.1f} at the
        start.""")


def rewrite(page: Path, title: str, text: str) -> None:
    old = re.split(r"^# (.*)\n\n", page.read_text() if page.exists() else "", flags=re.MULTILINE)
    texts = dict(zip(old[1::2], old[2::2])) | {title: text + "\n\n"}
    body = "".join(f"# {name}\n\n{texts[name]}" for name, _ in PARTS.values() if name in texts)
    page.write_text(HEAD + body + TAIL)


def main() -> int:
    options = parse()
    if options.list:
        print(*options.parts)
        return 0
    use_best_blas()
    failures = 0
    for part in options.parts:
        title, measure = PARTS[part]
        load = os.getloadavg()[0]
        print(f"# {title}\n", flush=True)
        with tempfile.TemporaryDirectory() as work:
            os.environ.update(LYAP_RUNTIME_DIR=f"{work}/run", LYAP_STATE_DIR=f"{work}/state")
            try:
                text = measure(Bench(options.build, Path(work), options.python, options.robots,
                                     options.length, options.load_seconds, options.log_seconds))
            except RuntimeError as failure:
                print(f"{part} failed: {failure}", file=sys.stderr, flush=True)
                failures += 1
                continue
        print(text + "\n", flush=True)
        rewrite(options.page, title, text + "\n\n" + provenance(part, options, load))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
