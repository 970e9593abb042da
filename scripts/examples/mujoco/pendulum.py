"""Releases the MuJoCo pendulum for 20 s: pendulum.py ADDRESS:PORT, or pendulum.py POLICY.onnx.

With an address lyapd drives it over UDP; with a file that policy does, with nothing in between.
Exits with 0 if the pendulum stays up, and with 3 if it falls.
"""
import math
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import mujoco
import onnxruntime

import lyapd

TICKS = 4000
TICKS_PER_ACTION = 4
STEPS_PER_TICK = 5
RELEASE = 0.4

Controller = Callable[[int, float, float], float]


def through_lyapd(address: str, counts: Counter[str]) -> Controller:
    client = lyapd.Client(address)

    def control(tick: int, theta: float, omega: float) -> float:
        reply = client.exchange([theta, omega], timeout=10)
        counts[reply.verdict] += 1
        counts["certified"] += reply.certified
        return float(reply.u[0]) if reply.enable else 0.0

    return control


def unguarded(path: str) -> Controller:
    session = onnxruntime.InferenceSession(path)
    held = 0.0

    def control(tick: int, theta: float, omega: float) -> float:
        nonlocal held
        if tick % TICKS_PER_ACTION == 0:
            seen = [[math.cos(theta), math.sin(theta), omega / 5]]
            held = 3 * session.run(None, {session.get_inputs()[0].name: seen})[0].item()
        return held

    return control


def main() -> int:
    counts: Counter[str] = Counter()
    target = sys.argv[1]
    control = unguarded(target) if target.endswith(".onnx") else through_lyapd(target, counts)
    model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("pendulum.xml")))
    data = mujoco.MjData(model)
    data.qpos[0] = RELEASE
    for tick in range(TICKS):
        data.ctrl[0] = control(tick, data.qpos[0], data.qvel[0])
        mujoco.mj_step(model, data, STEPS_PER_TICK)
        if abs(data.qpos[0]) > math.pi / 2:
            print(f"dropped after {data.time:.2f} s")
            return 3
    shares = "".join(f", {name} {100 * n / TICKS:.1f} %" for name, n in sorted(counts.items()))
    print(f"held, and ends at {data.qpos[0]:.4f} rad{shares}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
