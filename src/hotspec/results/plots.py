"""Panels drawn with matplotlib, for papers and notebooks. Names are never read as mathematics."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from hotspec.results.panels import SHADES, STYLES, Axis, Mark, Panel

_POINTS_PER_PIXEL = 0.75
_CELL = (3.9, 3.1)  # inches
_HEADING = 0.5


def _within(values: np.ndarray, axis: Axis) -> np.ndarray:
    lower, upper = sorted((axis.start, axis.stop))
    return np.nan_to_num(values, nan=np.nan, neginf=lower, posinf=upper)


def _draw_mark(axes: Axes, panel: Panel, mark: Mark) -> None:
    style = STYLES[mark.style]
    x, y = _within(mark.x, panel.x), _within(mark.y, panel.y)
    size, alpha = style.width * _POINTS_PER_PIXEL, style.opacity
    if mark.kind == "curve":
        dashes = "--" if style.dashed else "-"
        axes.plot(x, y, dashes, color=style.colour, lw=size, alpha=alpha, label=mark.label)
    elif mark.kind == "area":
        known = ~(np.isnan(x) | np.isnan(y))
        codes = np.where(np.r_[False, known][:-1], Path.LINETO, Path.MOVETO)[known]
        outline = Path(np.column_stack([x, y])[known], codes)
        patch = PathPatch(outline, facecolor=style.colour, lw=0, alpha=alpha, label=mark.label)
        axes.add_patch(patch)
    else:
        for index, (colour, some) in enumerate(panel.shaded(mark)):
            label = "" if index else mark.label
            axes.plot(x[some], y[some], "o", color=colour, ms=size, mew=0, alpha=alpha, label=label)


def draw_panel(axes: Axes, panel: Panel, *, x_text: bool = True, y_text: bool = True) -> None:
    """Draw a panel's marks and axes, without its title or its strip of residuals."""
    for mark in panel.marks:
        _draw_mark(axes, panel, mark)
    for side, axis, text in ((axes.xaxis, panel.x, x_text), (axes.yaxis, panel.y, y_text)):
        name = "x" if side is axes.xaxis else "y"
        axes.set(**{f"{name}scale": "log" if axis.log else "linear"})
        axes.set(**{f"{name}lim": (axis.start, axis.stop)})
        if not axis.log:
            side.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.ticklabel_format(axis=name, useOffset=False)  # type: ignore[arg-type]
        side.set_label_text(axis.label if text else "", fontsize=9, parse_math=False)
        side.set_tick_params(which="both", labelsize=8, label1On=text)
    if any(mark.label for mark in panel.marks):
        for entry in axes.legend(fontsize=7, framealpha=0.7).get_texts():
            entry.set_parse_math(False)


def _draw_scale(figure: Figure, axes: Axes, scale: Axis) -> None:
    norm = (LogNorm if scale.log else Normalize)(scale.start, scale.stop)
    bar = figure.colorbar(ScalarMappable(norm, ListedColormap(SHADES)), ax=axes, pad=0.03)
    bar.set_label(scale.label, fontsize=8, parse_math=False)
    bar.ax.tick_params(which="both", labelsize=7)


def _titled_figure(width: float, height: float, title: str) -> Figure:
    figure = plt.figure(figsize=(width, height))
    figure.suptitle(title, y=1 - 0.12 / height, parse_math=False)
    return figure


def draw_panels(panels: Sequence[Panel], *, title: str, columns: int = 0) -> Figure:
    """Panels in rows. They are placed by arithmetic: a layout engine takes seconds on ninety."""
    wide = all(panel.wide for panel in panels)
    columns = 1 if wide else min(len(panels), columns or (3 if len(panels) < 13 else 5))
    rows = -(-len(panels) // columns)
    cell = _CELL[0] * (3 if wide else 1.25 if any(panel.scale for panel in panels) else 1)
    width, height = columns * cell, rows * _CELL[1] + _HEADING
    figure = _titled_figure(width, height, title)

    def place(index: int, bottom: float, top: float) -> Axes:
        row, column = divmod(index, columns)
        floor = height - _HEADING - (row + 1) * _CELL[1]
        left, inner = column * cell + 0.8, cell - (1.3 if panels[index].scale else 1)
        box = left / width, (floor + bottom) / height, inner / width, (top - bottom) / height
        return figure.add_axes(box)

    for index, panel in enumerate(panels):
        axes = place(index, 1.15 if panel.below else 0.55, 2.72)
        draw_panel(axes, panel, x_text=panel.below is None)
        heading = panel.title if len(panel.title) < 34 else f"{panel.title[:32]}…"
        heading += ("\n" if len(heading + panel.note) > 44 else "    ") + panel.note
        axes.set_title(heading, fontsize=8, loc="left", y=1, parse_math=False)
        if panel.below:
            strip = place(index, 0.55, 1.15)
            strip.sharex(axes)
            draw_panel(strip, panel.below)
        if panel.scale:
            _draw_scale(figure, axes, panel.scale)
    return figure


def draw_corner(rows: Sequence[Sequence[Panel]], *, title: str) -> Figure:
    """A lower triangle of panels, whose last in each row is one parameter's own density."""
    margin, cell = 1.0, 1.3 if len(rows) > 4 else 2.0
    side = len(rows) * cell + 2 * margin
    figure, size = _titled_figure(side, side, title), 0.95 * cell / side
    for row, panels in enumerate(rows):
        for column, panel in enumerate(panels):
            left, bottom = margin + column * cell, side - margin - (row + 1) * cell
            axes = figure.add_axes((left / side, bottom / side, size, size))
            draw_panel(axes, panel, x_text=row == len(rows) - 1, y_text=column == 0 < row)
            axes.tick_params(axis="x", labelrotation=45)
        axes.set_yticks([])
        axes.set_title(f"{panel.title}\n{panel.note}", fontsize=8, y=1, parse_math=False)
    return figure
