"""Compares each URDF of example-robot-data with Pinocchio, and checks the cause of each refusal.

A file is tried as it is. If it is refused, the cause is confirmed by reading the file here. Then
it is tried again as a user would mend it: with joints locked, limits of its own, rotors and a load.
"""
import ctypes
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy
import pinocchio
from numpy.typing import NDArray

Array = NDArray[numpy.float64]
TOLERANCE = 1e-9
SAMPLES, MOST_JOINTS, LEAST_ROBOTS = 5, 32, 10
TIP = [0.03, -0.02, 0.1]
PAYLOAD, ROTOR = 0.7, 0.01
LIBRARY = ctypes.CDLL(sys.argv[1])
LIBRARY.lyap_plant_load.restype = ctypes.c_void_p
RANDOM = numpy.random.default_rng(1)


def number(joint: ElementTree.Element, tag: str, key: str) -> float:
    element = joint.find(tag)
    return 0.0 if element is None else float(element.get(key, 0))


class Robot:
    """A URDF, as Pinocchio and Python's own XML reader see it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.xml = ElementTree.parse(path).getroot()
        self.joints = {joint.attrib["name"]: joint for joint in self.xml.findall("joint")}
        self.moving = self.below({link.attrib["name"] for link in self.xml.findall("link")}
                                 - {self.end(name, "child") for name in self.joints})

    def end(self, joint: str, tag: str) -> str:
        return self.joints[joint].findall(tag)[0].attrib["link"]

    def below(self, links: set[str]) -> list[str]:
        """The joints that move, depth first."""
        found = []
        for name, joint in self.joints.items():
            if self.end(name, "parent") in links:
                found += [name] * (joint.get("type") != "fixed")
                found += self.below({self.end(name, "child")})
        return found

    def is_singular(self, name: str) -> bool:
        """Whether the joint and those beyond it can move without moving any mass."""
        model = pinocchio.buildModelFromUrdf(str(self.path))
        pose = pinocchio.integrate(model, pinocchio.neutral(model), RANDOM.normal(size=model.nv))
        rows = [model.joints[k].idx_v for k in model.subtrees[model.getJointId(name)]]
        inertia = pinocchio.crba(model, model.createData(), pose)[numpy.ix_(rows, rows)]
        return bool(numpy.linalg.eigvalsh(inertia, "U")[0] < 1e-12)

    def is_too_heavy(self, index: int, torque: float) -> bool:
        """Whether that torque is past the joint's effort, and one that gravity could ask for."""
        model = pinocchio.buildModelFromUrdf(str(self.path))
        data, name = model.createData(), self.moving[index]
        most = max(abs(pinocchio.computeGeneralizedGravity(model, data, pinocchio.integrate(
            model, pinocchio.neutral(model), RANDOM.uniform(-3, 3, model.nv)))[
                model.joints[model.getJointId(name)].idx_v]) for _ in range(2000))
        return bool(number(self.joints[name], "limit", "effort") < abs(torque) < 1.1 * most)

    def confirms(self, message: str) -> bool:
        quoted = re.search("'([^']*)'", message)
        name = quoted[1] if quoted else ""
        if "mimic joint" in message:
            return self.joints[name].find("mimic") is not None
        if "no effort limit" in message:
            return not 0 < number(self.joints[name], "limit", "effort") < 1e9
        if "no travel" in message:
            return (number(self.joints[name], "limit", "lower")
                    >= number(self.joints[name], "limit", "upper"))
        if "no inertia" in message:
            return self.is_singular(name)
        if "too many joints" in message:
            return len(self.moving) > MOST_JOINTS
        if "no joint of the robot moves" in message or "no links" in message:
            return not self.moving
        if "has no link" in message:
            return all(link.get("name") != name for link in self.xml.findall("link"))
        if "xacro" in message:
            return any("xacro" in element.tag for element in self.xml)
        heavy = re.search(r"rest needs tau\[(\d+)\] = ([^,]+),", message)
        return heavy is not None and self.is_too_heavy(int(heavy[1]), float(heavy[2]))


class Case:
    """A plant file for a robot, beside the same model in Pinocchio."""

    def __init__(self, robot: Robot, mended: bool) -> None:
        self.robot, self.mended, self.names = robot, mended, robot.moving
        self.locked: dict[str, float] = {}
        if mended:
            free = [name for name in robot.moving if robot.joints[name].find("mimic") is None]
            self.names = free[:MOST_JOINTS][::-1]
            self.locked = {name: 0.02 for name in robot.moving if name not in self.names}
        self.link = robot.end(self.names[-1 + mended], "child") if self.names else None

    def text(self) -> str:
        section: dict[str, Any] = {"urdf": str(self.robot.path)}
        plant: dict[str, Any] = {"robot": section}
        if self.link:
            section["points"] = {"tip": {"link": self.link, "at": TIP}}
            # With q[0], since an output must vary and a planar robot's tip has a constant part.
            plant["outputs"] = {"y": {"size": 3, "value": "tip + q[0]"}}
        if self.mended:
            section |= {"joints": self.names, "locked": self.locked, "rotor_inertia": ROTOR,
                        "payload": {"link": self.link, "at": TIP, "mass": "load"}}
            plant |= {"parameters": {"load": {"value": 0.5, "tolerance": 0.5}},
                      "states": {"q": {"limits": [-3, 3]}}, "inputs": {"tau": {"max": 1e4}}}
        return json.dumps(plant, indent=1)

    def expected(self, q: Array, v: Array, tau: Array) -> list[Array]:
        """Accelerations, the tip, and the accelerations' derivatives in q, v and tau.

        They come from the inverse dynamics, in which locks and rotors are easily said.
        """
        model = pinocchio.buildModelFromUrdf(str(self.robot.path))
        frame = model.getFrameId(self.link, pinocchio.BODY)
        load = pinocchio.Inertia(PAYLOAD * self.mended, numpy.array(TIP), numpy.zeros((3, 3)))
        if self.mended:
            model.appendBodyToJoint(model.frames[frame].parent, load, model.frames[frame].placement)
        free, held = ([model.joints[model.getJointId(name)].idx_v for name in names]
                      for names in (self.names, self.locked))
        position, speed, acceleration = numpy.zeros((3, model.nv))
        position[free], position[held], speed[free] = q, list(self.locked.values()), v
        damping, friction = (numpy.array([number(self.robot.joints[name], "dynamics", key)
                                          for name in self.names])
                             for key in ("damping", "friction"))
        pose = pinocchio.integrate(model, pinocchio.neutral(model), position)
        data, square = model.createData(), numpy.ix_(free, free)
        by_tau = numpy.linalg.inv(pinocchio.crba(model, data, pose)[square]
                                  + ROTOR * self.mended * numpy.eye(len(free)))
        bias = pinocchio.nonLinearEffects(model, data, pose, speed)[free]
        acceleration[free] = by_tau @ (tau - damping * v - friction * numpy.sign(v) - bias)
        by_q, by_v, _ = (-by_tau @ matrix[square] for matrix in
                         pinocchio.computeRNEADerivatives(model, data, pose, speed, acceleration))
        pinocchio.framesForwardKinematics(model, data, pose)
        return [acceleration[free], data.oMf[frame].act(numpy.array(TIP)), by_q,
                by_v - by_tau * damping, by_tau]

    def error(self, plant: ctypes.c_void_p) -> float:
        """The worst, as a share of the greatest entry of its vector or matrix, or of 1."""
        n, worst = len(self.names), 0.0
        order = 2 * n + self.mended
        for _ in range(SAMPLES):
            q, v, tau = RANDOM.uniform(-1.5, 1.5, (3, n))
            point = numpy.concatenate([q, v, [PAYLOAD] * self.mended, tau])
            values, columns = numpy.zeros(order + 2 * n + 3), numpy.zeros((order + n, order))
            LIBRARY.robot_evaluate(plant, point.ctypes, values.ctypes, columns.ctypes)
            rows = columns.T[n:2 * n]
            found = [values[n:2 * n], values[-3:] - q[0], rows[:, :n], rows[:, n:2 * n],
                     rows[:, order:]]
            for ours, theirs in zip(found, self.expected(q, v, tau)):
                share = abs(ours - theirs).max() / max(1, abs(theirs).max())
                worst = max(worst, numpy.nan_to_num(share, nan=numpy.inf))
        return worst

    def run(self) -> float | str:
        """The error, or the message that refused it."""
        message = ctypes.create_string_buffer(4096)
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            print(self.text(), file=file, flush=True)
            plant = ctypes.c_void_p(LIBRARY.lyap_plant_load(file.name.encode(), message))
        if not plant:
            return message.value.decode().replace(f"{self.robot.path.parent}/", "")
        error = self.error(plant)
        LIBRARY.lyap_plant_free(plant)
        return error


def main() -> int:
    errors: dict[bool, list[float]] = {False: [], True: []}
    refused = failed = 0
    for path in sorted(Path(sys.argv[2]).rglob(sys.argv[3] if sys.argv[3:] else "*.urdf")):
        robot = Robot(path)
        for mended in (False, True) if robot.moving else (False,):
            case = Case(robot, mended)
            result = case.run()
            if isinstance(result, str):
                sound = robot.confirms(result)
                refused += not mended
            else:
                sound = result <= TOLERANCE
                errors[mended].append(result)
                result = f"{len(case.names)} joints agree to {result:.1e}"
            failed += not sound
            print("ok  " if sound else "FAIL", path.name, "mended:" if mended else "as it is:",
                  result, flush=True)
    for mended, found in errors.items():
        print(f"{len(found)} load {'when mended' if mended else 'as they are'}, "
              f"and the worst error is {max(found, default=0):.1e}.")
    print(f"{refused} are refused as they are. {failed} checks failed.")
    return int(failed > 0 or len(errors[False]) < LEAST_ROBOTS)


if __name__ == "__main__":
    sys.exit(main())
