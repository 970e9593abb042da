"""The best region that any quadratic V has on conf/plants/hover.yaml, by direct search.

This is screening, not proof. The claim is that of lyapctl verify, but is tried only on a grid, and
at one age at a time. Both favour the quadratic.
"""
import math
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

Array = NDArray[numpy.float64]

GRAVITY, DRAG, ENDS = 9.81, 0.3, numpy.array([2.0, 8.0])
GRID = 201


@dataclass
class Region:
    area: float
    matrix: Array  # the region is z' matrix z <= 1, inside the ranges


class Drone:
    """One held step from each state of the grid, in terms of the acceleration commanded."""

    def __init__(self, age: float, alpha: float, period: float) -> None:
        axis = numpy.linspace(-1, 1, GRID)
        self.states: Array = numpy.stack(numpy.meshgrid(axis, axis), -1).reshape(-1, 2) * ENDS
        self.shrink = math.exp(-alpha * period)
        glide = -math.expm1(-DRAG * period) / DRAG
        self.response = numpy.array([(period - glide) / DRAG, glide])
        self.coasted = self.states @ numpy.array([[1, 0], [glide, 1 - DRAG * glide]])
        most = GRAVITY * (1.8 * (1 - age / 3) - 1)
        self.low = numpy.maximum(((-ENDS - self.coasted) / self.response).max(1), -GRAVITY)
        self.high = numpy.minimum(((ENDS - self.coasted) / self.response).min(1), most)

    def region(self, stretch: float, skew: float) -> Region:
        """Both arguments may be any number."""
        ratio = ENDS[1] / ENDS[0] * math.exp(stretch)
        cross = ratio * math.tanh(skew)
        matrix = numpy.array([[ratio**2, cross], [cross, 1]])
        pull = matrix @ self.response
        best = numpy.clip(-(self.coasted @ pull) / (self.response @ pull), self.low, self.high)
        after = self.coasted + numpy.outer(best, self.response)
        value = numpy.einsum("ij,ij->i", self.states @ matrix, self.states)
        next_value = numpy.einsum("ij,ij->i", after @ matrix, after)
        fails = (self.low > self.high) | (next_value > self.shrink * value)
        level = value[fails].min()
        return Region(float(4 * ENDS.prod() * (value < level).mean()), matrix / level)


def best_region(age: float, alpha: float, period: float) -> Region:
    """A grid of shapes, and then finer ones about the best."""
    drone, centre = Drone(age, alpha, period), (0.0, 1.0)
    for span, count in (2, 21), (0.3, 9), (0.1, 9), (0.03, 7):
        offsets = numpy.linspace(-span, span, count)
        shapes = [(centre[0] + a, centre[1] + b) for a in offsets for b in offsets]
        centre = max(shapes, key=lambda shape: drone.region(*shape).area)
    return drone.region(*centre)
