"""Runs an import through lyapd's step, and the original on the same estimates."""
import collections
import json
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
from numpy.typing import NDArray

TOLERANCE = 1e-5
TICKS_A_STEP, POLICY_HZ, SECONDS = 4, 50, 10
Array = NDArray[Any]
# From the estimate, the count of steps and the last action to the next action.
Policy = Callable[[Array, int, Array], Array]


@dataclass(frozen=True)
class History:
    """As import.history."""
    length: int = 1
    layout: str = "frames"
    order: str = "oldest_first"
    start: str = "repeat"


class Original:
    """A network in ONNX Runtime, which keeps its own history and recurrent state."""

    def __init__(self, path: Path, observe: Callable[[Array, int, Array], list[Array]],
                 history: History = History()) -> None:
        self.session = onnxruntime.InferenceSession(path)
        self.observe, self.history = observe, history
        self.frames: collections.deque[list[Array]] = collections.deque(maxlen=history.length)
        self.state: list[Array] = []

    def settings(self) -> dict[str, Any]:
        """Inputs after the first are fed by the outputs after the first."""
        pairs = zip(self.session.get_inputs()[1:], self.session.get_outputs()[1:])
        return {"history": asdict(self.history), "recurrent": {a.name: b.name for a, b in pairs}}

    def stack(self) -> Array:
        frames = list(self.frames)[::1 if self.history.order == "oldest_first" else -1]
        if self.history.layout == "terms":
            return numpy.concatenate([numpy.ravel(term) for term in zip(*frames)])
        table = numpy.array([numpy.concatenate(frame) for frame in frames])
        return numpy.ravel(table if self.history.layout == "frames" else table.T)

    def __call__(self, x: Array, steps: int, last: Array) -> Array:
        inputs, frame = self.session.get_inputs(), self.observe(x, steps, last)
        if not steps:
            filling = frame if self.history.start == "repeat" else [0 * term for term in frame]
            self.frames.extend([filling] * self.history.length)
            self.state = [numpy.zeros(port.shape, "float32") for port in inputs[1:]]
        self.frames.append(frame)
        given = [self.stack()[None].astype("float32"), *self.state]
        action, *self.state = self.session.run(None, {p.name: v for p, v in zip(inputs, given)})
        return numpy.ravel(action)


def run_import(build: Path, network: Path, settings: dict[str, Any]) -> str:
    """Against plant.yaml. Returns its complaint, if any. With no filter, the policy drives."""
    Path("controller.yaml").write_text(json.dumps({
        "plant": "plant.yaml", "model": "policy.safetensors", "estimator": {"exact": True},
        "certificate": {"decay": "never"}, "clock": {"fast_hz": TICKS_A_STEP * POLICY_HZ},
        "import": {"hz": POLICY_HZ, **settings}}))
    done = subprocess.run(
        [build / "lyapctl", "import", "-c", "controller.yaml", network, "-o", "policy.safetensors"],
        capture_output=True, text=True, check=False)
    return (done.stderr or "lyapctl import failed\n") if done.returncode else ""


def disagreement(build: Path, network: Path, settings: dict[str, Any], start: dict[str, float],
                 original: Policy, inputs: int) -> float:
    """The largest difference on any tick; infinite unless the episode ran whole.

    Both observe the state and the last action of the one loop that ran, since a loop that is
    chaotic would part from its twin at any precision.
    """
    if complaint := run_import(build, network, settings):
        print(complaint, end="")
        return numpy.inf
    Path("scenario.yaml").write_text(json.dumps(
        {"duration": SECONDS, "start": start, "sensors": {"noise": "declared"}}))
    lines = subprocess.check_output([build / "onnx-episode", "controller.yaml", "scenario.yaml"])
    errors, ticks, last = [], 0, numpy.zeros(inputs)
    for row in numpy.loadtxt(lines.splitlines()):
        if not row[0]:
            ticks, last = 0, numpy.zeros(inputs)
            continue
        if ticks % TICKS_A_STEP == 0:
            action = original(row[1:-inputs], ticks // TICKS_A_STEP, last)
            last = row[-inputs:]
        errors.append(abs(row[-inputs:] - action).max())
        ticks += 1
    whole = len(errors) >= 0.99 * SECONDS * POLICY_HZ * TICKS_A_STEP
    return float(numpy.max(errors)) if whole else numpy.inf
