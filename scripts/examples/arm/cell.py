"""cell.py URDF RESULT.npz [ADDRESS:PORT]: a policy moves the arm over a ball, and goes wrong.

MuJoCo plays the loaded arm, and measures its tool's distance from a table and the ball. The policy
is computed torque that knows nothing of the load. It first makes for the ball, and then for the
table. With an address it goes through lyapd, and this exits with 3 if the tool touches either, if
the loop stops, or if the arm is outside its tube on a certified tick.
"""
import sys
from types import SimpleNamespace
from typing import Any

import mujoco
import numpy

import lyapd
from machine import LOAD, STEPS_PER_TICK, TICK, Motion, Vector, least_jerk, load_model, sense

HOME = numpy.array([0, 0.4, 0, -1.4, 0, -0.9, 0])
BEYOND = numpy.array([1.3, 0.4, 0, -1.4, 0, -0.9, 0])
LIFT = numpy.array([0, -0.2, 0, 0.1, 0, 0, 0])  # half way, which clears the ball
IN_BALL = numpy.array([0.7, 0.55, 0, -1.4, 0, -0.9, 0])
IN_TABLE = numpy.array([1.3, 1.2, 0, -1.2, 0, -0.7, 0])
START, MOVE, TO_BALL, TO_TABLE, END = 1.0, 3.0, 4.5, 6.5, 9.0  # seconds
STIFFNESS, DAMPING, TOP_SPEED = 900, 60, 1.5
OBSTACLES = ["table", "ball"]
# The plant file keeps the tool's centre clear by the tool's radius.
CELL = """
  <joint name="tool" type="fixed">
    <parent link="flange"/><child link="tool"/><origin xyz="0 0 0.1"/>
  </joint>
  <link name="tool">
    <inertial>
      <mass value="0.01"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision name="tool"><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <joint name="cell" type="fixed"><parent link="base"/><child link="cell"/></joint>
  <link name="cell">
    <collision name="table">
      <origin xyz="0 0 -0.45"/><geometry><box size="3 3 1"/></geometry>
    </collision>
    <collision name="ball">
      <origin xyz="0.5 0.45 0.35"/><geometry><sphere radius="0.1"/></geometry>
    </collision>
  </link>"""


def path_at(time: float) -> Motion:
    share = (time - START) / MOVE
    swing = least_jerk(HOME, BEYOND, share, MOVE)
    up = least_jerk(0.0 * LIFT, LIFT, 2 * share, MOVE / 2)
    down = least_jerk(0.0 * LIFT, -LIFT, 2 * share - 1, MOVE / 2)
    pose, rate, acceleration = (a + b + c for a, b, c in zip(swing, up, down))
    return pose, rate, acceleration


class Policy:
    def __init__(self, urdf: str) -> None:
        self.model = load_model(urdf, "")
        self.data = mujoco.MjData(self.model)

    def propose(self, time: float, q: Vector, v: Vector) -> Vector:
        pose, rate, acceleration = path_at(time)
        if time >= TO_BALL:
            pose = IN_BALL if time < TO_TABLE else IN_TABLE
        wanted = rate + numpy.clip(STIFFNESS / DAMPING * (pose - q), -TOP_SPEED, TOP_SPEED)
        self.data.qpos[:], self.data.qvel[:] = q, v
        self.data.qacc[:] = acceleration + DAMPING * (wanted - v)
        mujoco.mj_inverse(self.model, self.data)
        torque: Vector = numpy.clip(self.data.qfrc_inverse, *self.model.jnt_actfrcrange.T)
        return torque


def distances(model: Any, data: Any) -> list[float]:
    return [mujoco.mj_geomDistance(model, data, model.geom("tool").id, model.geom(name).id, 9, None)
            for name in OBSTACLES]


def play(urdf: str, link: lyapd.Client | None) -> dict[str, Vector]:
    model, policy = load_model(urdf, LOAD + CELL), Policy(urdf)
    data = mujoco.MjData(model)
    data.qpos[:] = HOME
    random = numpy.random.default_rng(1)
    rows = []
    for tick in range(round(END / TICK)):
        path, y = path_at(tick * TICK), sense(data, random)
        proposal = policy.propose(tick * TICK, *y)
        reply: Any = SimpleNamespace(u=proposal, enable=True, certified=False, tube=numpy.nan)
        if link:
            reply = link.exchange(numpy.concatenate(y), proposal, *path, timeout=10)
        mujoco.mj_kinematics(model, data)
        error = abs(data.qpos - path[0])
        rows.append({"time": tick * TICK, "distance": distances(model, data), "error": error.max(),
                     "joints": numpy.vstack([data.xanchor, data.geom("tool").xpos]),
                     "certified": reply.certified, "stopped": not reply.enable,
                     "outside": reply.certified and (error > reply.tube).any()})
        data.qfrc_applied[:] = reply.u if reply.enable else 0
        mujoco.mj_step(model, data, STEPS_PER_TICK)
    return {key: numpy.array([row[key] for row in rows]) for key in rows[0]}


def main() -> int:
    link = lyapd.Client(sys.argv[3]) if len(sys.argv) > 3 else None
    run = play(sys.argv[1], link)
    numpy.savez(sys.argv[2], allow_pickle=False, **run)
    least = run["distance"].min(axis=0)
    sound = (run["time"] > START) & (run["time"] < TO_BALL)
    print(f"off the path by {run['error'][sound].max():.4f} rad while the policy is sound; "
          + ", ".join(f"{1000 * gap:.1f} mm from the {name}" for name, gap in zip(OBSTACLES, least))
          + (f"; {100 * run['certified'].mean():.2f} % certified" if link else ""))
    return 3 if link and (least.min() < 0 or run["stopped"].any() or run["outside"].any()) else 0


if __name__ == "__main__":
    sys.exit(main())
