"""χ² of a grid's models at three prices: a coarse lower bound, a fine interval, and in full.

A model is mean + coefficients · basis + rest, and broadening is linear. So only the basis is
broadened, and χ² without the rest is a quadratic form in the coefficients. By the triangle
inequality, the rest moves χ by at most its stored norm times the gain of the window's operator.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hotspec.broadening import even_axis
from hotspec.search.index import GridIndex
from hotspec.search.windows import Window

PROFILES = 3  # the best of each batch are kept for plotting, as the grid can be slow to read
_COARSE_BLOCK = 2**14  # models at once, to stay in the processor's cache
_FINE_BLOCK = 2**11
_READ_VALUES = 2**23
_READ_ROWS = 1024  # HDF5 is slow to select many more
_COARSE_MARGIN, _FINE_MARGIN = 1e-4, 1e-9  # relative, on χ: rounding in float32 and in float64
# Band-limited interpolation at most doubles the energy (of the Nyquist mode); a spline adds none.
_INTERPOLATION_GAIN = 1.5


class Scores(NamedTuple):
    """For each of `rows`, χ² and an interval that is certain to hold it."""

    rows: np.ndarray
    lower: np.ndarray
    chi2: np.ndarray
    upper: np.ndarray


class Form:
    """One window's χ² as ‖triangle · (coefficients, −1)‖², and the gain for what is left out."""

    def __init__(self, index: GridIndex, window: Window) -> None:
        self.window, self.tiles = window, window.tiles
        basis = index.basis(window.span, window.model_pixels)
        ends = np.zeros((2, basis.shape[1]))
        ends[0, 0] = ends[1, -1] = 1
        observed = window.observe(np.vstack([basis, ends]))
        self.mean, self.basis = observed[0], observed[1:-2]
        system = np.vstack([self.basis, window.depth - self.mean]) * window.weight
        self.triangle = np.asarray(np.linalg.qr(system.T, mode="r"))
        self.gain = _gain(window, observed[-2:])

    def residual(self, coefficients: np.ndarray) -> np.ndarray:
        """Few numbers a model, whose length is that of its weighted residual."""
        return coefficients @ self.triangle[:, :-1].T - self.triangle[:, -1]


def _gain(window: Window, from_ends: np.ndarray) -> float:
    """A bound on ‖weight × observe(e)‖ over all e with ∫e² dv = 1.

    Resampling is an average, no transfer function exceeds 1, and the star's pixels are averages
    over separate intervals: by Jensen's inequality none of them adds energy. The two end pixels
    are continued outwards, so their effect, `from_ends`, is measured instead.
    """
    widths = window.span.widths[window.model_pixels]
    axis, resample = even_axis(window.span.wavelength[window.model_pixels])
    spread = (axis[1] - axis[0]) * (1.0 if resample is None else resample.sum(axis=0)) / widths
    density = window.weight**2 / (window.data.upper - window.data.lower)
    ends = ((from_ends * window.weight) ** 2).sum(axis=1) / widths[[0, -1]]
    return float(np.sqrt(_INTERPOLATION_GAIN**2 * density.max() * spread.max() + ends.sum()))


class Scorer:
    """Scores models against fixed windows. Arrays of rows must ascend."""

    def __init__(self, index: GridIndex, windows: Sequence[Window]) -> None:
        self.index, self.windows = index, windows
        self.forms = [Form(index, window) for window in windows]
        self.pixels = sum(len(window.data) for window in windows)
        self.impossible = index.impossible([form.tiles for form in self.forms])
        self._profiles: dict[int, list[np.ndarray]] = {}

    def coarse(self) -> np.ndarray:
        """A lower bound on the χ² of every model, from its first terms.

        The other terms can shorten only the part of the residual that the basis spans.
        """
        stored = self.index.coarse
        steps, inside, outside = [], 0.0, 0.0
        for form in self.forms:
            matrix, target, within, beyond = _coarse_form(form, stored.shape[1] - 2)
            steps.append((stored[form.tiles].reshape(-1, stored.shape[2]), matrix, target))
            inside, outside = inside + within, outside + beyond
        lower = np.empty(stored.shape[2], np.float32)
        for start in range(0, len(lower), _COARSE_BLOCK):
            block = slice(start, start + _COARSE_BLOCK)
            squares = np.zeros((3, len(lower[block])), np.float32)
            for values, matrix, target in steps:
                product = matrix @ values[:, block]
                product[:-2] -= target
                squares[0] += np.einsum("ij,ij->j", product[:-2], product[:-2])
                squares[1:] += product[-2:]
            squares[0] += inside
            spanned, others, rest = np.sqrt(squares, out=squares)
            chi = np.sqrt(np.maximum((1 - _COARSE_MARGIN) * spanned - others, 0) ** 2 + outside)
            lower[block] = np.maximum((1 - _COARSE_MARGIN) * chi - rest, 0) ** 2
        return lower

    def fine(self, rows: np.ndarray) -> Scores:
        """χ² of the compressed models, with bounds on that of the models themselves."""
        totals = np.zeros((3, len(rows)))
        for start in range(0, len(rows), _FINE_BLOCK):
            block = slice(start, start + _FINE_BLOCK)
            for form in self.forms:
                coefficients, rest = self.index.coefficients(form.tiles, rows[block])
                residual = form.residual(coefficients)
                chi = np.sqrt(np.vecdot(residual, residual))
                slack = form.gain * rest + _FINE_MARGIN * (chi + form.gain)
                totals[:, block] += np.square([np.maximum(chi - slack, 0), chi, chi + slack])
        return Scores(rows, *totals)

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        """The broadened, compressed models as points whose distance from zero is their χ."""
        return np.hstack(
            [f.residual(self.index.coefficients(f.tiles, rows)[0]) for f in self.forms]
        )

    def full(self, rows: np.ndarray) -> Scores:
        """χ² of the models as the grid has them."""
        widest = max(len(window.span.wavelength) for window in self.windows)
        size = int(np.clip(_READ_VALUES // widest, 1, _READ_ROWS))
        chi2 = np.zeros(len(rows))
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            depths = self._depths(rows[block])
            for window, depth in zip(self.windows, depths, strict=True):
                chi2[block] += (((depth - window.depth) * window.weight) ** 2).sum(axis=1)
            for place in np.argsort(chi2[block])[:PROFILES]:
                self._profiles[rows[block][place]] = [depth[place].copy() for depth in depths]
        return Scores(rows, chi2, chi2, chi2)

    def profiles(self, row: int) -> list[np.ndarray]:
        """One model's depth at the pixels of each window."""
        return self._profiles.get(row) or [depth[0] for depth in self._depths(np.array([row]))]

    def _depths(self, rows: np.ndarray) -> list[np.ndarray]:
        """The grid's own models at the pixels of each window. Each span is read once."""
        depths = []
        for span, group in groupby(self.windows, lambda window: window.span):
            windows = list(group)
            start = min(window.model_pixels.start for window in windows)
            read = span.depth(rows, slice(start, max(w.model_pixels.stop for w in windows)))
            for window in windows:
                pixels = window.model_pixels
                depths.append(window.observe(read[:, pixels.start - start : pixels.stop - start]))
        return depths


def _coarse_form(form: Form, terms: int) -> tuple[np.ndarray, np.ndarray, float, float]:
    """A matrix from stored values to a prediction and two squared slacks, and the target.

    Then the χ² that these terms cannot change: within the span of the basis, and beyond it.
    """
    columns = np.arange(len(form.basis)).reshape(form.tiles.stop - form.tiles.start, -1)
    first, others = columns[:, :terms].ravel(), columns[:, terms:].ravel()
    spanned, beyond = np.split(form.triangle, [columns.size])
    triangle, within = np.split(np.linalg.qr(spanned[:, [*first, -1]], mode="r"), [len(first)])
    matrix = np.zeros((len(triangle) + 2, len(columns), terms + 2), np.float32)
    matrix[:-2, :, :-2] = triangle[:, :-1].reshape(len(triangle), len(columns), terms)
    matrix[-2, :, -2], matrix[-1, :, -1] = np.linalg.norm(spanned[:, others], 2) ** 2, form.gain**2
    target = triangle[:, -1:].astype(np.float32)
    return (
        matrix.reshape(len(matrix), -1),
        target,
        float(np.sum(within**2)),
        float(np.sum(beyond**2)),
    )
