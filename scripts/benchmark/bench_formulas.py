"""The comparison shape as array formulas, written once for JAX and for PyTorch.

Peers get everything that depends on the context alone as constants, and gradients written by hand.
"""
from collections.abc import Callable
from typing import Any

import numpy

Arrays = dict[str, Any]
LAYERS = 3
TEMPERATURE, WEAR = 55.0, 0.25
POINTS = 16


def spline(axis: Any, value: float) -> Any:
    """Each node's share of the blend: de Boor's recursion on clamped knots."""
    nodes = int(axis[2])
    knots = numpy.r_[[axis[0]] * 2, numpy.linspace(axis[0], axis[1], nodes - 1), [axis[1]] * 2]
    share = 1.0 * ((knots[:-1] <= value) & (value < knots[1:]))
    for degree in (1, 2):
        rise = (value - knots[:-degree]) / numpy.maximum(knots[degree:] - knots[:-degree], 1e-300)
        share = rise[:-1] * share[:-1] + (1 - rise[1:]) * share[1:]
    return share


def at_context(model: Arrays, scale: float, context: Any) -> Arrays:
    """All of the certificate and the LQR that depends on the context."""
    grid = model["fixed.grid"]
    blend = numpy.outer(spline(grid[0], context[0]), spline(grid[1], context[1])).ravel()
    unit = numpy.r_[2 * (context - grid[:, 0]) / (grid[:, 1] - grid[:, 0]) - 1, 1]
    rank, states = model["quadratic.basis"].shape
    leave, enter, last = (2 / (1 + numpy.exp(-unit @ model[f"icnn.{name}"]))
                          for name in ("1.gate_in", "1.gate_out", "out.gate_in"))
    view = {
        "unit": unit[:-1], "leave": leave, "enter": enter,
        "lqr": blend @ model["lqr.gain"],
        "core": scale * (blend @ model["quadratic.core"]).reshape(rank, rank),
        "input": model["icnn.0.input"] / model["fixed.scale"][0, :states, None],
        "first_bias": unit @ model["icnn.0.bias"],
        "second_bias": unit @ model["icnn.1.bias"],
        "hidden": leave[:, None] * model["icnn.1.hidden"].clip(0) * enter,
        "out": scale * last * model["icnn.out.hidden"].clip(0)[:, 0],
    }
    first = numpy.logaddexp(0, view["first_bias"])
    second = numpy.logaddexp(0, first @ view["hidden"] + view["second_bias"])
    back = view["hidden"] @ (view["out"] * -numpy.expm1(-second))
    view["origin"] = numpy.r_[view["input"] @ (back * -numpy.expm1(-first)), view["out"] @ second]
    return view


def certificate_arrays(model: Arrays, scale: float) -> Arrays:
    context = numpy.array([TEMPERATURE, WEAR])
    view = at_context(model, scale, context)
    slopes = []
    for step in numpy.diag([1e-3, 1e-5]):
        above, below = (at_context(model, scale, context + side * step) for side in (1, -1))
        slopes.append({key: (above[key] - below[key]) / (2 * step.sum()) for key in view})
    basis = model["quadratic.basis"]
    return view | {
        "context": context, "basis": basis,
        "p": scale * model["quadratic.base"] + basis.T @ view["core"] @ basis,
        "core_slopes": numpy.vstack([slope["core"] for slope in slopes]),
        "origin_slopes": numpy.vstack([slope["origin"] for slope in slopes]),
        "setting_slopes": numpy.vstack([
            numpy.r_[slope["first_bias"], slope["leave"] / view["leave"], slope["second_bias"],
                     slope["enter"] / view["enter"], slope["out"]] for slope in slopes]),
    }


def plant_arrays(states: int) -> Arrays:
    """The reference actuator. Each context's rate is a sum over 1, u^2 and |u omega|."""
    field = states - 2
    a, b = numpy.zeros((states, states)), numpy.zeros(states)
    links = numpy.eye(field, k=1) + numpy.eye(field, k=-1)
    a[0, 1], a[1, :2], a[1, 2:], a[2:, 1] = 1, (-2 / 0.8, -0.3 / 0.8), -0.07 / 0.8, 0.07
    a[2:, 2:] = 0.05 * links - numpy.diag(numpy.linspace(0.8, 2.8, field) + 0.05 * links.sum(0))
    b[1] = numpy.exp(-0.012 * (TEMPERATURE - 25) - 1.4 * WEAR) / 0.8
    rates = [[-(TEMPERATURE - 25) / 600, 0.002, 0], [0, 0, 1e-4 * (1 - WEAR)]]
    return {"a": a, "b": b, "context_rates": numpy.array(rates),
            "numbers": numpy.array([0.5, 1e-4, 18])}


def policy_arrays(model: Arrays, unit: Any) -> Arrays:
    scale, cells = model["fixed.scale"][0], model["operator.fixed.cells"]
    states, coordinate, weight = len(scale) - 1, cells[:, 2], cells[:, 3]
    arrays = {name: model[f"operator.{name}"]
              for name in ("lift", "head", "head_bias", "gains", "gains_bias")}
    ones = numpy.ones(len(cells))
    pairs = numpy.stack([*numpy.meshgrid(coordinate, coordinate, indexing="ij"),
                         numpy.outer(ones, ones)], axis=-1)
    for k in range(LAYERS):
        out = model[f"operator.{k}.kernel_out"][:, 0]
        hidden = numpy.tanh(pairs @ model[f"operator.{k}.kernel_in"])
        kernel = (hidden @ out[:-1] + out[-1]) * weight
        left, size, right = numpy.linalg.svd(kernel)
        rank = int((size > 1e-6 * size[0]).sum())
        arrays |= {f"kernel{k}": kernel, f"left{k}": left[:, :rank] * size[:rank],
                   f"right{k}": right[:rank], f"mix{k}": model[f"operator.{k}.mix"],
                   f"bias{k}": model[f"operator.{k}.bias"]}
    return arrays | {
        "fixed": numpy.c_[numpy.r_[numpy.zeros(states), unit], coordinate, ones, 0 * ones],
        "folded": numpy.vstack([arrays["lift"] @ arrays["mix0"], arrays["lift"]]),
        "factor": 1 / scale[:states], "size_weight": weight[:states], "quadrature": weight,
        "readout": scale[-1] * model["operator.readout"][:, 0] / scale[:states],
    }


def all_arrays(model: Arrays, scale: float) -> Arrays:
    """Everything as matrices, with the points at which the rivals are asked."""
    arrays = certificate_arrays(model, scale)
    arrays |= policy_arrays(model, arrays["unit"]) | plant_arrays(len(arrays["p"]))
    spread = numpy.random.default_rng(1).normal(size=(POINTS, len(arrays["p"])))
    arrays["points"] = 0.2 * spread / arrays["factor"]
    return {key: numpy.ascontiguousarray(numpy.atleast_2d(value)) for key, value in arrays.items()}


class Formulas:
    """`xp` is jax.numpy or torch, and `cast` changes an array's type there."""

    def __init__(self, arrays: Arrays, reduced: bool, xp: Any, cast: Callable[[Any, Any], Any]):
        self.reduced, self.xp, self.cast = reduced, xp, cast
        self.alpha, self.tolerance, self.limit = map(float, arrays["numbers"][0])
        states, contexts = len(arrays["p"]), len(arrays["context_rates"])
        # Products with z are gathered into one, since an operation costs more than its arithmetic.
        parts = [arrays["input"].T, arrays["p"], arrays["a"], arrays["lqr"], arrays["readout"],
                 arrays["origin"][:, :-1], arrays["origin_slopes"][:, :-1], arrays["basis"]]
        self.ends = numpy.cumsum([0] + [len(part) for part in parts]).tolist()
        rank = len(arrays["basis"])
        arrays = arrays | {
            "on_z": numpy.vstack(parts).T, "origin_gradient": arrays["origin"][:, :-1],
            "origin_value": arrays["origin"][:, -1:],
            "origin_rates": arrays["origin_slopes"][:, -1:].T,
            "by_context": numpy.kron(numpy.eye(contexts), numpy.ones((rank, 1))),
            "context_cells": arrays["fixed"][states:, :1], "own": arrays["fixed"][:, 1:3],
            "every_cell": arrays["fixed"][:, 2:3],
        }
        for key in ("hidden", "input", "b", "size_weight", "setting_slopes", "core_slopes",
                    "context_rates"):
            arrays[f"{key}_t"] = arrays[key].T
        self.d = {key: xp.asarray(numpy.ascontiguousarray(value)) for key, value in arrays.items()}
        self.f = {key: cast(value, xp.float32) for key, value in self.d.items()}

    def join(self, *parts: Any) -> Any:
        return self.xp.concatenate(parts, axis=1)

    def spread(self, layer: int, field: Any) -> Any:
        if self.reduced:
            return self.f[f"left{layer}"] @ (self.f[f"right{layer}"] @ field)
        return self.f[f"kernel{layer}"] @ field

    def gain(self, z: Any) -> Any:
        xp, f = self.xp, self.f
        scaled = self.cast(z, xp.float32) * f["factor"]
        square = (scaled * scaled) @ f["size_weight_t"] + 1e-6
        value = xp.concatenate([(scaled / xp.sqrt(square)).reshape(-1, 1), f["context_cells"]])
        field = self.join(value, f["own"], f["every_cell"] * (xp.log(square) * 0.125))
        if self.reduced:
            field = xp.tanh(self.join(field, self.spread(0, field)) @ f["folded"] + f["bias0"])
        else:
            field = field @ f["lift"]
        for k in range(int(self.reduced), LAYERS):
            field = xp.tanh(field @ f[f"mix{k}"] + f[f"bias{k}"] + self.spread(k, field))
        hidden = xp.tanh(f["quadrature"] @ field @ f["head"] + f["head_bias"])
        return self.cast(hidden @ f["gains"] + f["gains_bias"], xp.float64)

    def softplus(self, x: Any) -> tuple[Any, Any]:
        e = self.xp.exp(x)
        more = e + 1
        return self.xp.log(more), e / more

    def __call__(self, z: Any) -> Any:
        xp, d = self.xp, self.d
        products = z @ d["on_z"]
        first, pz, rates, lqr, readout, plane, plane_slopes, y = (
            products[:, start:end] for start, end in zip(self.ends, self.ends[1:]))
        proposal = self.gain(z) * readout - lqr

        h1, slope1 = self.softplus(first + d["first_bias"])
        mixed = h1 @ d["hidden"]
        h2, slope2 = self.softplus(mixed + d["second_bias"])
        delta2 = slope2 * d["out"]
        back = delta2 @ d["hidden_t"]
        delta1 = back * slope1
        value = pz @ z.reshape(-1, 1) + h2 @ d["out"].reshape(-1, 1) - plane - d["origin_value"]
        grad_z = pz + pz + delta1 @ d["input_t"] - d["origin_gradient"]
        grad_c = (self.join(delta1, back * h1, delta2, delta2 * mixed, h2) @ d["setting_slopes_t"]
                  + (y @ d["core_slopes_t"] * self.join(y, y)) @ d["by_context"]
                  - plane_slopes - d["origin_rates"])

        idle = grad_z @ rates.reshape(-1, 1) + self.alpha * value
        push = grad_z @ d["b_t"]
        excess = idle + push * proposal - self.tolerance
        u = xp.clip(proposal - xp.clip(excess, 0.0, None) / push, -self.limit, self.limit)
        terms = self.join(d["every_cell"][:1], u * u, xp.abs(u * z[:, 1:2]))
        audit = idle + push * u + grad_c @ (terms @ d["context_rates_t"]).reshape(-1, 1)
        return self.join(proposal, u, value, audit, grad_z, grad_c)
