"""Panels as SVG path data, for the macros of templates/figures.html.

Paths are in a square of `SIDE` units that the page stretches, while text and line widths keep
their size. This takes milliseconds a panel, where matplotlib takes a twentieth of a second.
"""

from typing import NamedTuple

import numpy as np

from hotspec.results.panels import Mark, Panel

SIDE = 2000


class Shape(NamedTuple):
    path: str
    colour: str = ""
    tip: str = ""


def shapes(panel: Panel, mark: Mark) -> list[Shape]:
    """The paths that draw one mark."""
    x, y = panel.x.fraction(mark.x), 1 - panel.y.fraction(mark.y)
    points = (SIDE * np.column_stack([x, y]).clip(-5, 6)).round()
    known = ~np.isnan(points).any(axis=1)
    if mark.kind == "dots":
        found = []
        for colour, members in panel.shaded(mark):
            members = members[known[members]]
            if mark.tips:
                found += [Shape(_dots(points[[i]]), colour, mark.tips[i]) for i in members]
            elif len(members):
                found.append(Shape(_dots(np.unique(points[members], axis=0)), colour))
        return found
    pieces = np.split(points, np.flatnonzero(~known))
    pieces[1:] = [piece[1:] for piece in pieces[1:]]
    path = "".join(_polyline(piece.astype(int)) for piece in pieces if len(piece) > 1)
    return [Shape(path)] if path else []


def _dots(points: np.ndarray) -> str:
    """Strokes of no length, which their round caps turn into dots."""
    return "M%d %dh.01" * len(points) % tuple(points.ravel().tolist())


def _polyline(points: np.ndarray) -> str:
    if len(points) > 4 * SIDE:
        points = _envelope(points)
    steps = np.diff(points, axis=0).ravel().tolist()
    return f"M{points[0, 0]} {points[0, 1]}l" + " ".join(map(str, steps)).replace(" -", "-")


def _envelope(points: np.ndarray) -> np.ndarray:
    """Only the lowest and highest of the points that share an x, which draw the same."""
    starts = np.r_[0, np.flatnonzero(np.diff(points[:, 0])) + 1]
    ends = [extreme.reduceat(points[:, 1], starts) for extreme in (np.minimum, np.maximum)]
    return np.column_stack([points[starts, 0].repeat(2), np.column_stack(ends).ravel()])
