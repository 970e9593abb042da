"""arm.py URDF ADDRESS:PORT: MuJoCo plays the arm with a load, and lyapd moves it between poses.

Exits with 3 unless 99 % of the ticks are certified, none of those is outside its tube, and the arm
ends within its bound.
"""
import json
import socket
import sys
from pathlib import Path

import mujoco
import numpy
from numpy.typing import NDArray

TICK, STEPS_PER_TICK = 0.001, 2
MOVE, REST = 2.0, 1.0  # seconds
POSES = numpy.array([[0, 0.4, 0, -1.4, 0, -0.9, 0],
                     [0.9, 0.8, -0.3, -1.0, 0.5, -0.6, 0.8],
                     [-0.5, 0.2, 0.6, -1.8, -0.6, -1.2, -0.5],
                     [0, 0.4, 0, -1.4, 0, -0.9, 0]])
ROTORS = [0.6, 0.6, 0.35, 0.35, 0.12, 0.08, 0.08]  # a URDF cannot say them
POSITION_NOISE, SPEED_NOISE = 1e-4, 0.005
BOUND = 0.02
LOAD = """
  <joint name="grip" type="fixed">
    <parent link="flange"/><child link="load"/><origin xyz="0.01 -0.01 0.07"/>
  </joint>
  <link name="load">
    <inertial>
      <mass value="2"/><inertia ixx="0.004" iyy="0.003" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>"""


def path_at(time: float) -> tuple[NDArray[numpy.float64], ...]:
    """A rest at each pose, and the path of least jerk to the next: position and two derivatives."""
    leg, into = divmod(time, REST + MOVE)
    s = max(into - REST, 0) / MOVE
    start = POSES[int(leg)]
    way = POSES[min(int(leg) + 1, len(POSES) - 1)] - start
    return (start + way * (10 * s**3 - 15 * s**4 + 6 * s**5),
            way * 30 * (s - s**2) ** 2 / MOVE, way * 60 * (s - 3 * s**2 + 2 * s**3) / MOVE**2)


def main() -> int:
    model = mujoco.MjModel.from_xml_string(Path(sys.argv[1]).read_text().replace("</robot>", LOAD))
    model.opt.timestep = TICK / STEPS_PER_TICK
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    model.dof_armature[:] = ROTORS
    data = mujoco.MjData(model)
    data.qpos[:] = POSES[0]
    host, port = sys.argv[2].rsplit(":", 1)
    link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    link.connect((host, int(port)))
    link.settimeout(10)
    random = numpy.random.default_rng(1)
    ticks = round(((len(POSES) - 1) * (REST + MOVE) + REST) / TICK)
    certified = outside = 0
    worst = 0.0
    for tick in range(ticks):
        pose, rate, acceleration = path_at(tick * TICK)
        y = [*random.normal(data.qpos, POSITION_NOISE), *random.normal(data.qvel, SPEED_NOISE)]
        link.send(json.dumps({"seq": tick, "y": y, "setpoint": list(pose),
                              "setpoint_rate": list(rate),
                              "setpoint_acceleration": list(acceleration)}).encode())
        while (reply := json.loads(link.recv(4096)))["seq"] != tick:
            pass
        error = abs(data.qpos - pose)
        worst = max(worst, error.max())
        certified += reply["certified"]
        outside += reply["certified"] and bool((error > reply["tube"]).any())
        data.qfrc_applied[:] = reply["u"] if reply["enable"] else 0
        mujoco.mj_step(model, data, STEPS_PER_TICK)
    print(f"{100 * certified / ticks:.2f} % of {ticks} ticks certified, {outside} of them outside "
          f"the tube; the error is at most {worst:.4f} rad, and ends at {error.max():.4f}")
    return 0 if certified >= 0.99 * ticks and not outside and error.max() < BOUND else 3


if __name__ == "__main__":
    sys.exit(main())
