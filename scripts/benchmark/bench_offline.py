"""Training, evaluation and the tools that read logs."""
import re
import shutil
from pathlib import Path

from bench_tools import (CONTROLLER, TOP, Bench, figure, run, section, table, verdict,
                         with_best_blas)

EPISODES, EPISODE_SECONDS = 15, 10
GROWTH_MIB = 1
JQ_CSV = """select(.type == "tick") | [.t, .seq, .tick, .u[], .enable, .valid_for, .verdict,
    .certified, .audit, .reason, .V, .decay, .drift, .proposal[], .x[]?, .setpoint[], .margin,
    .envelope, .mismatch, .barrier, .snapshot, .timing[]] | @csv"""
JQ_TICKS = 'select(.type == "tick") | "\\(.t) \\(.verdict) \\(.u[0]) \\(.V)"'


def measure(bench: Bench, *command: object) -> tuple[float, float]:
    """Seconds of processor time, and peak resident MiB. Standard output is thrown away."""
    saved = bench.work / "time"
    run("time", "-o", saved, "-f", "%U %S %M", "sh", "-c", 'exec "$@" >/dev/null', "sh", *command)
    user, system, kilobytes = map(float, saved.read_text().split())
    return max(user + system, 0.01), kilobytes / 1024


def training_row(bench: Bench) -> list[object]:
    peak = float(run(*with_best_blas(), bench.build / "bench-probe", "sgemm"))
    said = run(*bench.lyapctl("train", "-c", CONTROLLER, "-o", bench.work / "trained.safetensors"))
    rate = float(re.findall(r"([\d.]+) Gflop/s", said)[0])
    return ["Training's matrix products, Gflop/s a core", rate,
            f"half of SGEMM's {figure(peak)}", verdict(rate >= peak / 2)]


def evaluation_row(bench: Bench) -> list[object]:
    seconds, _ = measure(bench, *bench.lyapctl(
        "eval", "-c", CONTROLLER, "-j", 1, "--baselines", "", "--controllers", "certified",
        "-e", f"0-{EPISODES - 1}", TOP / "conf/scenarios/c.yaml"))
    speed = EPISODES * EPISODE_SECONDS / seconds
    return ["Evaluation, times real time on a core", speed, "100", verdict(speed >= 100)]


def record(bench: Bench, seconds: float) -> tuple[Path, Path]:
    """A log and a folder of recordings, of so many simulated seconds."""
    with bench.daemon({"clock.mode": "lockstep", "shm.name": "log", "telemetry.megabytes": 1e6,
                       "recorder.mode": "continuous", "recorder.megabytes": 1e6}) as daemon:
        run(*bench.simulator(daemon, seconds))
    return daemon.log, bench.work / "state" / daemon.name / "recordings"


def offline(bench: Bench) -> str:
    rows = [training_row(bench), evaluation_row(bench)]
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
        """All on the reference actuator with the shipped by processor time. Training is
        in double precision, and its rate counts the whole run's time against the matrix products
        alone. `--log-seconds 86400` measures a whole day's log, given 40 GB of scratch space.""",
        table(["", "Measured", "Target", ""], rows))
