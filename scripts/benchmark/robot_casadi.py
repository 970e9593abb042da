"""A Pinocchio model's articulated-body algorithm in CasADi, compiled from its generated C."""
from pathlib import Path
from typing import Any

import casadi
import numpy

from bench_tools import run

FLAGS = ["-O3", "-march=native"]
ROUNDING = 1e-12


def constant(matrix: Any) -> Any:
    """With zeros and ones made exact, so that CasADi folds them as lyapd does."""
    whole = numpy.round(matrix)
    return casadi.sparsify(casadi.SX(numpy.where(abs(matrix - whole) < ROUNDING, whole, matrix)))


def blocks(diagonal: Any, corner: Any) -> Any:
    """Spatial vectors have their linear part first, as in Pinocchio."""
    return casadi.blockcat(diagonal, corner, casadi.SX(3, 3), diagonal)


def to_child(placement: Any, axis: int, angle: Any) -> Any:
    turn, (a, b) = casadi.SX.eye(3), ((axis + 1) % 3, (axis + 2) % 3)
    turn[a, a] = turn[b, b] = casadi.cos(angle)
    turn[a, b], turn[b, a] = casadi.sin(angle), -casadi.sin(angle)
    return blocks(turn, casadi.SX(3, 3)) @ constant(placement.inverse().action)


def accelerations(model: Any, q: Any, v: Any, tau: Any) -> Any:
    """For a chain of joints that turn about x, y or z."""
    joints = range(model.nv)
    axes = [3 + "XYZ".index(model.joints[j + 1].shortname()[-1]) for j in joints]
    moves = [to_child(model.jointPlacements[j + 1], axes[j] - 3, q[j]) for j in joints]
    inertia = [constant(model.inertias[j + 1].matrix()) for j in joints]
    velocity, bias, force = casadi.SX(6, 1), [], []
    for j in joints:
        own = casadi.SX(6, 1)
        own[axes[j]] = v[j]
        velocity = moves[j] @ velocity + own
        cross = blocks(casadi.skew(velocity[3:]), casadi.skew(velocity[:3]))
        bias.append(cross @ own)
        force.append(-cross.T @ (inertia[j] @ velocity))
    gain, free = {}, {}
    for j in reversed(joints):
        column = inertia[j][:, axes[j]]
        gain[j], free[j] = (x / column[axes[j]] for x in (column, tau[j] - force[j][axes[j]]))
        if j:
            passed = casadi.triu2symm(casadi.triu(inertia[j] - gain[j] @ column.T))
            passed[axes[j], :], passed[:, axes[j]] = casadi.SX(1, 6), casadi.SX(6, 1)
            inertia[j - 1] += casadi.triu2symm(casadi.triu(moves[j].T @ passed @ moves[j]))
            force[j - 1] += moves[j].T @ (force[j] + passed @ bias[j] + column * free[j])
    motion, found = constant(-model.gravity.vector), []
    for j in joints:
        motion = moves[j] @ motion + bias[j]
        found.append(free[j] - casadi.dot(gain[j], motion))
        motion[axes[j]] += found[j]
    return casadi.vertcat(*found)


def compile_dynamics(model: Any, stem: Path) -> Path:
    """Returns a library with `rates` and `jacobian`, of the point (q, v, tau)."""
    point = casadi.SX.sym("point", 3 * model.nv)
    q, v, tau = casadi.vertsplit(point, model.nv)
    rates = casadi.cse(casadi.vertcat(v, accelerations(model, q, v, tau)))
    generator = casadi.CodeGenerator(f"{stem.name}.c")
    for name, value in (("rates", rates), ("jacobian", casadi.jacobian(rates, point))):
        generator.add(casadi.Function(name, [point], [casadi.densify(value)], {"cse": True}))
    source = generator.generate(f"{stem.parent}/")
    run("cc", *FLAGS, "-shared", "-fPIC", source, "-o", stem.with_suffix(".so"), "-lm")
    return stem.with_suffix(".so")
