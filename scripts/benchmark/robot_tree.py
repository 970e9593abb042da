"""Writes a humanoid of 30 joints, hung by its pelvis, for benchmarks of a large tree.

    python3 robot_tree.py FOLDER

gives tree.urdf, the plant file tree-plant.yaml, and the controller file tree.yaml, at 500 Hz.
"""
import sys
from pathlib import Path

# A joint: its axis, where it is on the last link (m), its link's mass (kg), and its effort (N m).
Joint = tuple[str, tuple[float, float, float], float, float]
WAIST: list[Joint] = [("z", (0, 0, 0.1), 2, 120), ("y", (0, 0, 0.05), 14, 200)]
NECK: list[Joint] = [("z", (0, 0, 0.4), 0.5, 10), ("y", (0.01, 0, 0.05), 1.5, 10)]
ARM: list[Joint] = [
    ("y", (0, 0.16, 0.32), 1.2, 80), ("x", (0, 0.06, 0), 1.0, 80), ("z", (0, 0, -0.1), 1.6, 40),
    ("y", (0.02, 0, -0.18), 0.9, 40), ("z", (-0.02, 0, -0.1), 0.8, 15),
    ("x", (0, 0, -0.14), 0.4, 10), ("y", (0, 0, -0.03), 0.6, 10)]
LEG: list[Joint] = [
    ("z", (0, 0.09, -0.08), 1.5, 90), ("x", (0, 0, -0.05), 1.8, 140), ("y", (0, 0.02, 0), 5, 160),
    ("y", (0, 0, -0.38), 3, 200), ("y", (0, 0, -0.36), 0.6, 100), ("x", (0, 0, -0.02), 1.1, 60)]
ROTOR_PER_EFFORT = 0.002  # kg m^2 for each N m


def limb(name: str, parent: str, joints: list[Joint], side: int = 1) -> str:
    """Each link is a lump, a little off the line to the next joint."""
    text = ""
    for index, (axis, (x, y, z), mass, effort) in enumerate(joints):
        link = f"{name}{index}"
        tip = joints[index + 1][1] if index + 1 < len(joints) else (0.03, 0, 0.3 if z > 0 else -0.1)
        moment = mass * (0.002 + tip[2] ** 2 / 12)
        text += f"""
  <joint name="{link}_joint" type="revolute">
    <parent link="{parent}"/>
    <child link="{link}"/>
    <origin xyz="{x} {side * y} {z}"/>
    <axis xyz="{' '.join(str(int(axis == each)) for each in 'xyz')}"/>
    <limit lower="-1.8" upper="1.8" effort="{effort}" velocity="5"/>
    <dynamics damping="0.1"/>
  </joint>
  <link name="{link}">
    <inertial>
      <origin xyz="{tip[0] / 2 + 0.004:g} {side * (tip[1] / 2 + 0.003):g} {tip[2] / 2 - 0.002:g}"/>
      <mass value="{mass}"/>
      <inertia ixx="{moment:g}" iyy="{0.9 * moment:g}" izz="{0.002 * mass:g}"
               ixy="{side * 1e-4 * mass:g}" ixz="{2e-4 * mass:g}" iyz="{side * -1e-4 * mass:g}"/>
    </inertial>
  </link>"""
        parent = link
    return text


def write(folder: Path) -> Path:
    """Returns the controller file. The limbs are listed depth first, which is the order of q."""
    limbs = [("waist", "pelvis", WAIST, 1), ("neck", "waist1", NECK, 1),
             ("left_arm", "waist1", ARM, 1), ("right_arm", "waist1", ARM, -1),
             ("left_leg", "pelvis", LEG, 1), ("right_leg", "pelvis", LEG, -1)]
    rotors = [round(ROTOR_PER_EFFORT * joint[3], 6) for each in limbs for joint in each[2]]
    (folder / "tree.urdf").write_text('<robot name="tree">\n  <link name="pelvis"/>'
                                      + "".join(limb(*each) for each in limbs) + "\n</robot>\n")
    (folder / "tree-plant.yaml").write_text(
        f"robot:\n  urdf: tree.urdf\n  points: {{hand: left_arm6}}\n  rotor_inertia: {rotors}\n")
    (folder / "tree.yaml").write_text("plant: tree-plant.yaml\nclock: {fast_hz: 500}\n")
    return folder / "tree.yaml"


if __name__ == "__main__":
    print(write(Path(sys.argv[1])))
