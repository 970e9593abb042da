"""Draws the drone's proved region beside the best quadratic's, in a panel for each age."""
from typing import Any

import numpy

from best_quadratic import ENDS, Array, Region

BLUE, VERMILION = "#0072B2", "#D55E00"
SIDE, GAP, LEFT, TOP, BOTTOM = 250, 30, 62, 64, 48


def text(x: float, y: float, words: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{words}</text>'


def polygon(points: Array, style: str) -> str:
    places = SIDE / 2 * (1 + points / ENDS * [1, -1])
    return f'<polygon points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in places)}" {style}/>'


def outline(region: Region) -> Array:
    angle = numpy.linspace(0, 2 * numpy.pi, 180, endpoint=False)
    rays = numpy.stack([numpy.cos(angle), numpy.sin(angle)], -1) * ENDS
    length = numpy.sqrt(numpy.einsum("ij,ij->i", rays @ region.matrix, rays))
    points: Array = rays / numpy.maximum(length, abs(rays / ENDS).max(1))[:, None]
    return points


def panel(index: int, age: dict[str, Any], quadratic: Region) -> list[str]:
    title = f'age {age["share"]:.0%}: area {age["model"]["area"]:.1f} against {quadratic.area:.1f}'
    parts = [f'<g transform="translate({LEFT + index * (SIDE + GAP)} {TOP})">',
             text(SIDE / 2, -10, title.replace("%", " %")),
             f'<rect width="{SIDE}" height="{SIDE}" fill="none" stroke="#888"/>',
             polygon(numpy.array(age["model"]["outline"]),
                     f'fill="{BLUE}" fill-opacity="0.2" stroke="{BLUE}" stroke-width="2"'),
             polygon(outline(quadratic),
                     f'fill="none" stroke="{VERMILION}" stroke-width="2" stroke-dasharray="6 4"'),
             f'<circle cx="{SIDE / 2}" cy="{SIDE / 2}" r="2.5"/>',
             text(SIDE / 2, SIDE + 38, "height error, m")]
    for share in -1, -0.5, 0, 0.5, 1:
        parts.append(text(SIDE / 2 * (1 + share), SIDE + 18, f"{share * ENDS[0]:g}"))
        if index == 0:
            parts.append(text(-8, SIDE / 2 * (1 - share) + 4, f"{share * ENDS[1]:g}",
                              'text-anchor="end"'))
    return parts + ["</g>"]


def figure(ages: list[tuple[dict[str, Any], Region]]) -> str:
    width, height = LEFT + len(ages) * (SIDE + GAP) - 10, TOP + SIDE + BOTTOM
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
             f'width="{width}" font-family="sans-serif" font-size="13">',
             f'<rect width="{width}" height="{height}" fill="white"/>',
             f'<rect x="{LEFT}" y="10" width="26" height="13" fill="{BLUE}" fill-opacity="0.2" '
             f'stroke="{BLUE}" stroke-width="2"/>',
             text(LEFT + 34, 21, "one trained V, proved at every age", ""),
             f'<path d="M{LEFT + SIDE + GAP} 17h28" stroke="{VERMILION}" stroke-width="2" '
             'stroke-dasharray="6 4"/>',
             text(LEFT + SIDE + GAP + 36, 21,
                  "the best quadratic V that a search finds for that age", ""),
             text(-TOP - SIDE / 2, 24, "climb, m/s",
                  'text-anchor="middle" transform="rotate(-90)"')]
    for index, (age, quadratic) in enumerate(ages):
        parts += panel(index, age, quadratic)
    return "\n".join(parts + ["</svg>", ""])
