"""picture.py PICTURE RESULT.npz...: draws the runs of cell.py, each titled by its file's name."""
import sys
from pathlib import Path
from typing import Any

import numpy
from matplotlib.figure import Figure

from cell import OBSTACLES, TO_BALL, TO_TABLE
from machine import TICK

BALL, RADIUS, TABLE = numpy.array([0.5, 0.45, 0.35]), 0.1, 0.05
COLOURS = ["tab:brown", "tab:orange"]


def draw_cell(axes: Any, run: Any) -> None:
    turn, tilt = numpy.meshgrid(numpy.linspace(0, 2 * numpy.pi, 25),
                                numpy.linspace(0, numpy.pi, 13))
    shell = numpy.array([numpy.sin(tilt) * numpy.cos(turn), numpy.sin(tilt) * numpy.sin(turn),
                         numpy.cos(tilt)])
    axes.plot_surface(*(BALL[:, None, None] + RADIUS * shell), color=COLOURS[1], alpha=0.4)
    x, y = numpy.meshgrid([-0.1, 0.8], [-0.1, 0.8])
    axes.plot_surface(x, y, 0 * x + TABLE, color=COLOURS[0], alpha=0.2)
    joints, wrong = run["joints"], round(TO_BALL / TICK)
    axes.plot(*joints[:wrong, -1].T, color="tab:blue", label="the tool, policy sound")
    axes.plot(*joints[wrong:, -1].T, color="tab:red", label="policy wrong")
    for tick, alpha in (round(TO_TABLE / TICK), 0.3), (-1, 0.9):
        axes.plot(*numpy.vstack([[0, 0, TABLE], joints[tick]]).T, "o-", color="0.25", alpha=alpha,
                  linewidth=3, markersize=4)
    axes.set(xlim=(-0.1, 0.8), ylim=(-0.1, 0.8), zlim=(0, 0.8))
    axes.set_box_aspect((9, 9, 8), zoom=1.15)
    axes.view_init(elev=16, azim=35)
    axes.set_axis_off()


def draw_distances(axes: Any, run: Any) -> None:
    for name, colour, distance in zip(OBSTACLES, COLOURS, run["distance"].T):
        axes.plot(run["time"], 1000 * distance, color=colour,
                  label=f"{name}: {1000 * distance.min():.0f} mm at least")
    axes.axhspan(-200, 0, color="tab:red", alpha=0.1)
    axes.axvline(TO_BALL, color="tab:red", linestyle=":")
    axes.set(ylim=(-200, 800), xlabel="seconds", ylabel="the tool's distance, mm")
    axes.legend(loc="upper right")


def main() -> None:
    paths = sys.argv[2:]
    figure = Figure(figsize=(4.5 * len(paths), 7), layout="constrained")
    grid = figure.add_gridspec(2, len(paths), height_ratios=[3, 2])
    for column, path in enumerate(paths):
        run, cell = numpy.load(path), figure.add_subplot(grid[0, column], projection="3d")
        draw_cell(cell, run)
        cell.set_title(Path(path).stem)
        draw_distances(figure.add_subplot(grid[1, column]), run)
    figure.axes[0].legend(loc="upper left")
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
