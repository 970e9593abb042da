"""arm.py URDF ADDRESS:PORT: MuJoCo plays the arm with a load, and lyapd moves it between poses.

Exits with 3 unless 99 % of the ticks are certified, none of those is outside its tube, and the arm
ends within its bound.
"""
import sys

import mujoco
import numpy

import lyapd
from machine import LOAD, STEPS_PER_TICK, TICK, Motion, least_jerk, load_model, sense

MOVE, REST = 2.0, 1.0  # seconds
POSES = numpy.array([[0, 0.4, 0, -1.4, 0, -0.9, 0],
                     [0.9, 0.8, -0.3, -1.0, 0.5, -0.6, 0.8],
                     [-0.5, 0.2, 0.6, -1.8, -0.6, -1.2, -0.5],
                     [0, 0.4, 0, -1.4, 0, -0.9, 0]])
BOUND = 0.02


def path_at(time: float) -> Motion:
    """A rest at each pose, and a move to the next."""
    leg, into = divmod(time, REST + MOVE)
    return least_jerk(POSES[int(leg)], POSES[min(int(leg) + 1, len(POSES) - 1)],
                      (into - REST) / MOVE, MOVE)


def main() -> int:
    model = load_model(sys.argv[1], LOAD)
    data = mujoco.MjData(model)
    data.qpos[:] = POSES[0]
    client = lyapd.Client(sys.argv[2])
    random = numpy.random.default_rng(1)
    ticks = round(((len(POSES) - 1) * (REST + MOVE) + REST) / TICK)
    certified = outside = 0
    worst = 0.0
    for tick in range(ticks):
        path = path_at(tick * TICK)
        reply = client.exchange(numpy.concatenate(sense(data, random)), None, *path, timeout=10)
        error = abs(data.qpos - path[0])
        worst = max(worst, error.max())
        certified += reply.certified
        outside += reply.certified and bool((error > reply.tube).any())
        data.qfrc_applied[:] = reply.u if reply.enable else 0
        mujoco.mj_step(model, data, STEPS_PER_TICK)
    print(f"{100 * certified / ticks:.2f} % of {ticks} ticks certified, {outside} of them outside "
          f"the tube; the error is at most {worst:.4f} rad, and ends at {error.max():.4f}")
    return 0 if certified >= 0.99 * ticks and not outside and error.max() < BOUND else 3


if __name__ == "__main__":
    sys.exit(main())
