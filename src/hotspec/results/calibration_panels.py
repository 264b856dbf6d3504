"""The figures of `hotspec calibrate`."""

from typing import TYPE_CHECKING

import numpy as np

from hotspec.results import panels
from hotspec.results.calibration_scores import Recovery, Score
from hotspec.results.panels import Axis, Panel
from hotspec.results.wording import axis_label

if TYPE_CHECKING:
    from hotspec.results.calibration import Calibration

_REACH = 4.0
_MOST_TIPS = 400


def figures(calibration: "Calibration") -> dict[str, list[Panel]]:
    scores = calibration.scores
    return {
        "scores": [_normal_scores(name, own) for name, own in scores.items()],
        "recovery": [_recovery(calibration, name, own) for name, own in scores.items()],
    }


def _gaussian(x: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi)


def _normal_scores(name: str, scores: Score) -> Panel:
    """As Figure 4 of Urbaneja (2026). Scores beyond the axis are counted in its last bins."""
    z, x = np.clip(scores.z, -_REACH, _REACH), np.linspace(-_REACH, _REACH, 161)
    heights, edges = np.histogram(z, 20 if len(z) > 100 else 10, (-_REACH, _REACH), density=True)
    width = max(1.06 * z.std(), 0.3) * len(z) ** -0.2
    smooth = _gaussian((x[:, None] - z) / width).mean(axis=1) / width
    marks = [
        panels.area(edges.repeat(2), np.pad(heights.repeat(2), 1), "density"),
        panels.curve(x, _gaussian(x), "guide"),
        panels.curve(x, smooth, "model"),
    ]
    top = 1.1 * max(heights.max(), smooth.max(), 0.4)
    recovery = Recovery.of(scores)
    note = f"s_z {recovery.s_z:.2f}, cov68 {recovery.cov68:.2f}"
    return Panel(
        name, Axis(-_REACH, _REACH, "normal score z"), Axis(0, top, "density"), marks, note
    )


def _recovery(calibration: "Calibration", name: str, scores: Score) -> Panel:
    true, miss = np.asarray(scores.true), np.subtract(scores.mean, scores.true)
    rows = np.array(list(calibration.fits))
    suspect = np.isin(rows, calibration.suspect)
    few = len(rows) <= _MOST_TIPS
    marks = [panels.error_bars(true, miss - scores.sd, miss + scores.sd, "chain")] * few
    marks.append(panels.horizontal(0))
    for some, style in ((~suspect, "speck"), (suspect, "second")):
        tips = [f"row {row}" for row in rows[some] if few]
        marks.append(panels.dots(true[some], miss[some], style, tips=tips))
    x = Axis.around(true, label=f"true {axis_label(name, calibration.units.get(name, ''))}")
    typical = np.median(scores.sd)
    return Panel(name, x, Axis.around(miss, -miss, typical, -typical, label="mean − true"), marks)
