"""Training, evaluation and the tools that read logs."""
import re
import shutil
from pathlib import Path

from bench_tools import (CONTROLLER, SERVER_CORE, TOP, Bench, figure, on_core, run, section,
                         settings, table, verdict)

EPISODES, EPISODE_SECONDS = 15, 10
GROWTH_MIB = 1
LARGE_OPERATOR: dict[str, object] = {"train.operator.cells": 96, "train.operator.layers": 3,
                                     "train.operator.channels": 32, "train.iterations": 200,
                                     "train.rate": 0.002}
JQ_CSV = """select(.type == "tick") | [.t, .seq, .tick, .u[], .enable, .valid_for, .verdict,
    .certified, .audit, .reason, .V, .decay, .drift, .tube[]?, .proposal[], .x[]?, .setpoint[],
    .error[]?, .envelope, .mismatch, .barrier, .snapshot, .timing[]] | @csv"""
JQ_TICKS = 'select(.type == "tick") | "\\(.t) \\(.verdict) \\(.u[0]) \\(.V)"'


def measure(bench: Bench, *command: object) -> tuple[float, float]:
    """Seconds of processor time, and peak resident MiB. Standard output is thrown away."""
    saved = bench.work / "time"
    run("time", "-o", saved, "-f", "%U %S %M", "sh", "-c", 'exec "$@" >/dev/null', "sh", *command)
    user, system, kilobytes = map(float, saved.read_text().split())
    return max(user + system, 0.01), kilobytes / 1024


def sgemm_rate(bench: Bench) -> float:
    return float(run(bench.build / "bench-probe", "sgemm"))


def training_row(bench: Bench, name: str, values: dict[str, object]) -> list[object]:
    before = sgemm_rate(bench)
    said = run(*bench.lyapctl("train", "-c", CONTROLLER, "-j", 1, *settings(values),
                              "-o", bench.work / "trained.safetensors"))
    peak = (before + sgemm_rate(bench)) / 2
    seconds, rate = re.findall(r"(\d+) s of processor time, at ([\d.]+) Gflop/s", said)[0]
    return [f"Training, {name}: {seconds} s", f"{rate} Gflop/s", f"half of SGEMM's {figure(peak)}",
            verdict(float(rate) >= peak / 2)]


def evaluation_row(bench: Bench) -> list[object]:
    seconds, _ = measure(bench, *bench.lyapctl(
        "eval", "-c", CONTROLLER, "-j", 1, "--baselines", "", "--controllers", "certified",
        "-e", f"0-{EPISODES - 1}", TOP / "conf/scenarios/c.yaml"))
    speed = EPISODES * EPISODE_SECONDS / seconds
    return ["Evaluation", f"{figure(speed)} times real time", "100", verdict(speed >= 100)]


def offline(bench: Bench) -> str:
    return section(
        """On the reference actuator, by processor time on one core. Training's rate is the
        arithmetic of its matrix products over the whole run's time. That includes the real
        episodes that it collects and its final check, which have no such products and, with the
        shipped model's small operator, take about a third of the time. The comparison shape's
        operator gets a tenth of the iterations, at a fifth of the learning rate.""",
        table(["", "Measured", "Target", ""],
              [training_row(bench, "shipped settings", {}),
               training_row(bench, "comparison shape", LARGE_OPERATOR), evaluation_row(bench)]))


def record(bench: Bench, seconds: float) -> tuple[Path, Path]:
    """A log and a folder of recordings, of so many simulated seconds."""
    with bench.daemon({"clock.mode": "lockstep", "shm.name": "log", "telemetry.megabytes": 1e6,
                       "recorder.mode": "continuous", "recorder.megabytes": 1e6,
                       "realtime.cpu": SERVER_CORE}) as daemon:
        run(*on_core(SERVER_CORE), *bench.simulator(daemon, seconds))
    return daemon.log, bench.work / "state" / daemon.name / "recordings"


def logs(bench: Bench) -> str:
    rows: list[list[object]] = []
    lengths = (bench.log_seconds / 10, bench.log_seconds)
    (short_log, short_recording), (log, recording) = (record(bench, length) for length in lengths)
    for name, ours, filter in (("`tail --only ticks`", ["tail", "--only", "ticks"], JQ_TICKS),
                               ("`export`", ["export"], JQ_CSV)):
        ratio = (measure(bench, "jq", "-r", filter, short_log)[0]
                 / measure(bench, *bench.lyapctl(*ours, short_log))[0])
        rows.append([f"{name}, speed over jq's", ratio, "1", verdict(ratio >= 1)])
    for words, short, long in ((["report", "-o", "-"], short_log, log),
                               (["replay"], short_recording, recording)):
        small, large = (measure(bench, *bench.lyapctl(*words, path))[1] for path in (short, long))
        rows.append([f"`{words[0]}`, peak MiB on {lengths[0]:g} s and {lengths[1]:g} s of log",
                     f"{figure(small)}, {figure(large)}", "constant",
                     verdict(large < small + GROWTH_MIB)])
    for folder in (short_log.parent, log.parent, short_recording, recording):
        shutil.rmtree(folder)
    return section(
        """On the reference actuator's telemetry and continuous recording. Speeds are by processor
        time, on the shorter log. A whole day takes 40 GB of scratch space.""",
        table(["", "Measured", "Target", ""], rows))
