"""Writes the robots' benchmark cases, so that each can be timed or profiled alone.

    python3 robot_cases.py FOLDER [the robots folder of example-robot-data]
    lyapctl bench --paced 0 -c FOLDER/arm-cell.yaml -s FOLDER/arm-cell-scenario.yaml

Without example-robot-data there is only the shipped arm.
"""
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench_tools import TOP

Place = tuple[float, float, float]
SPHERE_RADIUS, BALL_RADIUS, TABLE_HEIGHT = 0.05, 0.1, 0.34
BALLS: list[Place] = [(0.55, 0.36, 0.45), (0.55, -0.36, 0.45), (0.25, 0.35, 0.85),
                      (0.25, -0.35, 0.85), (-0.35, 0, 0.6)]


@dataclass
class Robot:
    name: str
    title: str
    urdf: Path
    pose: list[float]
    plant: dict[str, Any]
    # A link, where its row of spheres ends, and how many there are.
    spheres: list[tuple[str, Place, int]] = field(default_factory=list)


def robots(examples: Path | None) -> list[Robot]:
    arm = Robot("arm", "`conf/arm.yaml`", TOP / "conf/plants/arm.urdf",
                [0, 0.4, 0, -1.4, 0, -0.9, 0], {"base": str(TOP / "conf/plants/arm.yaml")},
                [("upper_arm", (0, -0.38, 0), 5), ("upper_roll", (0.05, 0.04, 0), 2),
                 ("elbow", (-0.05, 0.36, 0), 5), ("forearm", (0, 0.06, 0), 2),
                 ("wrist", (0, 0.12, 0), 3), ("flange", (0.02, 0, 0.1), 4)])
    if not examples:
        return [arm]
    ur5 = examples / "ur_description/urdf/ur5_robot.urdf"
    panda = examples / "panda_description/urdf/panda.urdf"
    fingers = ["panda_finger_joint1", "panda_finger_joint2"]
    return [Robot("ur5", "UR5", ur5, [0, -1.2, 1.4, -1.7, -1.5, 0], {"robot": {"urdf": str(ur5)}}),
            arm,
            Robot("panda", "Panda", panda, [0, 0, 0, -1.8, 0, 1.8, 0.8],
                  {"robot": {"urdf": str(panda), "locked": fingers}},
                  [("panda_link2", (0, -0.316, 0), 5), ("panda_link3", (0.0825, 0.04, 0), 2),
                   ("panda_link4", (-0.0825, 0.384, 0), 5), ("panda_link5", (0, 0.08, 0), 2),
                   ("panda_link6", (0.088, 0, 0), 2), ("panda_link7", (0.02, 0, 0.21), 5)])]


def cell(robot: Robot) -> dict[str, Any]:
    """Each of 21 spheres on the links stays off a table and five balls."""
    places = [{"link": link, "at": [round(x * (k + 1) / count, 4) for x in end]}
              for link, end, count in robot.spheres for k in range(count)]
    points = {f"sphere{k}": place for k, place in enumerate(places)}
    constraints: dict[str, Any] = {}
    for name in points:
        square = " + ".join(f"({name}[{axis}] - balls[i][{axis}])^2" for axis in range(3))
        constraints[f"{name}_table"] = f"{name}[2] >= {TABLE_HEIGHT + SPHERE_RADIUS:g}"
        constraints[f"{name}_balls"] = {
            "size": len(BALLS), "value": f"sqrt({square}) >= {SPHERE_RADIUS + BALL_RADIUS:g}"}
    return {"parameters": {"balls": BALLS}, "robot": {"points": points}, "constraints": constraints}


def path(pose: list[float], swings: list[float], paces: list[float]) -> dict[str, Any]:
    """Each joint leaves the pose from rest, and swings that far at that many radians a second."""
    return {"setpoint": {f"q[{j}]": f"{q} + {swing / 2:g}*(1 - cos({pace:g}*t))"
                         for j, (q, swing, pace) in enumerate(zip(pose, swings, paces))}}


def sway(pose: list[float]) -> dict[str, Any]:
    return path(pose, [0.4] * len(pose), [2 + 0.3 * (j % 7) for j in range(len(pose))])


def cases(robot: Robot) -> dict[str, tuple[dict[str, Any], dict[str, Any], dict[str, Any]]]:
    """What each adds to the plant, the controller and the scenario."""
    unlimited = {"states": {name: {"limits": ["-inf", "inf"]} for name in "qv"}}
    external = {"policy": {"kind": "external"}}
    found: dict[str, Any] = {
        "hold": ({}, {}, {}), "hostile": ({}, external, {"proposal": "max"}),
        "free": (unlimited, {}, {}), "moving": (unlimited, {}, sway(robot.pose))}
    if robot.spheres:
        dip = path(robot.pose, [0.3, 0.25, 0.1, 0, 0.2, 0, 0.3], [3, 2.5, 3, 3, 3, 3, 3])
        found["cell"] = (cell(robot), {}, dip)
        found["limp"] = (cell(robot), external | {"certificate": {"decay": "never"}},
                         {"proposal": {"tau": 0}})
    return found


def merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return old | {key: merged(old[key], value) if key in old else value
                  for key, value in new.items()}


def save(file: Path, content: dict[str, Any]) -> str:
    file.write_text(json.dumps(content, indent=1) + "\n")
    return file.name


def write(folder: Path, robot: Robot) -> dict[str, list[object]]:
    """Returns each case's options for lyapctl bench."""
    posed = merged(robot.plant, {"states": {"q": {"setpoint": robot.pose}}})
    options: dict[str, list[object]] = {}
    for case, (plant, controller, scenario) in cases(robot).items():
        stem = f"{robot.name}-{case}"
        own = save(folder / f"{stem}-plant.yaml", merged(posed, plant))
        files = (save(folder / f"{stem}.yaml",
                      {"plant": own, "clock": {"fast_hz": 1000}} | controller),
                 save(folder / f"{stem}-scenario.yaml",
                      {"duration": 2, "sensors": {"noise": "declared"}} | scenario))
        options[case] = ["-c", folder / files[0], "-s", folder / files[1]]
    return options


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for each in robots(Path(sys.argv[2]).resolve() if sys.argv[2:] else None):
        print(each.name, *write(Path(sys.argv[1]), each))
