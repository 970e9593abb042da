"""The arm as MuJoCo plays it, with a load in its hand."""
from pathlib import Path
from typing import Any, TypeAlias

import mujoco
import numpy
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[numpy.float64]
Motion: TypeAlias = tuple[Vector, Vector, Vector]

TICK, STEPS_PER_TICK = 0.001, 2
ROTORS = [0.6, 0.6, 0.35, 0.35, 0.12, 0.08, 0.08]  # a URDF cannot say them
POSITION_NOISE, SPEED_NOISE = 1e-4, 0.005
LOAD = """
  <joint name="grip" type="fixed">
    <parent link="flange"/><child link="load"/><origin xyz="0.01 -0.01 0.07"/>
  </joint>
  <link name="load">
    <inertial>
      <mass value="2"/><inertia ixx="0.004" iyy="0.003" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>"""


def load_model(urdf: str, more_links: str) -> Any:
    """Nothing collides, so that only the commands keep the arm out of anything."""
    text = Path(urdf).read_text().replace("</robot>", more_links + "</robot>")
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.timestep = TICK / STEPS_PER_TICK
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    model.dof_armature[:] = ROTORS
    return model


def least_jerk(start: Vector, end: Vector, share: float, seconds: float) -> Motion:
    """The position and two derivatives, a share of the time through a move."""
    s, way = min(max(share, 0), 1), end - start
    return (start + way * (10 * s**3 - 15 * s**4 + 6 * s**5),
            way * 30 * (s - s**2) ** 2 / seconds,
            way * 60 * (s - 3 * s**2 + 2 * s**3) / seconds**2)


def sense(data: Any, random: numpy.random.Generator) -> tuple[Vector, Vector]:
    return random.normal(data.qpos, POSITION_NOISE), random.normal(data.qvel, SPEED_NOISE)
