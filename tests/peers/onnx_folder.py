"""Compares each ONNX file of a folder with ONNX Runtime, and times both.

Each drives a bank of position servos, one for each action, on a base that stands still. That is
no model of a robot: it gives the policy plausible observations, and closes its loop.
"""
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy
import onnxruntime

from onnx_episode import POLICY_HZ, TOLERANCE, Array, History, Original, disagreement

PLANT = """
inputs: {{u: {{size: {0}, min: -100, max: 100}}}}
states:
  q: {{size: {0}, rate: v, noise: 0.001, setpoint: 0}}
  v: {{size: {0}, rate: 100*(u/4 - q) - 20*v, noise: 0.01}}
"""
GAIT = 2 * numpy.pi * 1.5 / POLICY_HZ  # radians in a step
STILL, GRAVITY, COMMAND = "0 0 0", "0 0 -1", "0.5 0 0"
PHASE = "cos -cos sin -sin"
# The terms of legged robots' usual observations, by the counts of inputs and outputs. Numbers of
# one term are joined by spaces.
LAYOUTS = {
    (48, 12): ([STILL, STILL, GRAVITY, "q", "v", "last_action", COMMAND], 1),
    (103, 29): ([STILL, STILL, GRAVITY, COMMAND, "q", "v", "last_action", PHASE], 1),
    (480, 29): ([STILL, GRAVITY, COMMAND, "q", "v/20", "last_action"], 5),
}
Term = Callable[[Array, int, Array], Array | float]
WORDS: dict[str, tuple[str, Term]] = {
    "q": ("q", lambda x, steps, last: x[:last.size]),
    "v": ("v", lambda x, steps, last: x[last.size:]),
    "v/20": ("v/20", lambda x, steps, last: x[last.size:] / 20),
    "last_action": ("last_action", lambda x, steps, last: last),
    "cos": (f"cos({GAIT}*policy_steps)", lambda x, steps, last: numpy.cos(GAIT * steps)),
    "-cos": (f"-cos({GAIT}*policy_steps)", lambda x, steps, last: -numpy.cos(GAIT * steps)),
    "sin": (f"sin({GAIT}*policy_steps)", lambda x, steps, last: numpy.sin(GAIT * steps)),
    "-sin": (f"-sin({GAIT}*policy_steps)", lambda x, steps, last: -numpy.sin(GAIT * steps)),
}


def layout(inputs: int, outputs: int) -> tuple[list[str], int]:
    """A network of another size gets the joints, and zeros for the rest."""
    joints = ["q", "v"][:inputs // outputs]
    return LAYOUTS.get((inputs, outputs), (joints + ["0"] * (inputs - len(joints) * outputs), 1))


def compare(build: Path, network: Path) -> float:
    session = onnxruntime.InferenceSession(network)
    inputs, outputs = session.get_inputs()[0].shape[-1], session.get_outputs()[0].shape[-1]
    terms, length = layout(inputs, outputs)
    constants = {f"c{k}": term for k, term in enumerate(terms) if " " in term and term != PHASE}
    words = [word for k, term in enumerate(terms)
             for word in ([f"c{k}"] if f"c{k}" in constants else term.split())]
    parameters = ", ".join(f"{c}: [{term.replace(' ', ', ')}]" for c, term in constants.items())
    Path("plant.yaml").write_text(PLANT.format(outputs) + f"parameters: {{{parameters}}}\n")

    def observe(x: Array, steps: int, last: Array) -> list[Array]:
        return [numpy.atleast_1d(WORDS[word][1](x, steps, last)) if word in WORDS
                else numpy.array(constants.get(word, word).split(), float) for word in words]

    original = Original(network, observe, History(length, "terms"))
    observations = {f"o{k}": WORDS[w][0] if w in WORDS else w for k, w in enumerate(words)}
    return disagreement(build, network, {"observations": observations, **original.settings()},
                        {"q": 0.1}, original, outputs)


def main() -> int:
    build, errors = Path(sys.argv[1]).resolve(), []
    networks = sorted(Path(sys.argv[2]).resolve().glob("*.onnx"))
    print(f"{'':32} {'largest':>10}   microseconds: ours, ONNX Runtime's, and their ratio")
    print(f"{'':32} {'difference':>10}   {'hot':>20}   {'paced':>20}")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for network in networks:
            errors.append(compare(build, network))
            line = f"{network.name:32} {errors[-1]:10.1e}"
            if numpy.isfinite(errors[-1]):
                times = subprocess.check_output([build / "onnx-race", "controller.yaml", network])
                for ours, theirs in numpy.array(times.split(), float).reshape(2, 2):
                    line += f"   {ours:7.1f}{theirs:7.1f}{theirs / ours:6.2f}"
            print(line, flush=True)
    return 0 if errors and numpy.max(errors) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
