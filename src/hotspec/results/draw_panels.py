"""Figures of the draws: the corner plot, traces, and the genetic algorithm's fitness."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import contourpy
import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.results import panels
from hotspec.results.intervals import ONE_SIGMA, Marginal
from hotspec.results.panels import Axis, Mark, Panel
from hotspec.results.records import Parameter
from hotspec.results.wording import axis_label, quote

if TYPE_CHECKING:
    from hotspec.results.result import Result

_CELLS = 40
_PADDING = 12
_MOST_DRAWS = 20_000
_MOST_CHAINS = 8
_MOST_STEPS = 250
_MOST_MEMBERS = 3000


def _thinned(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def corner_panels(result: "Result", names: Sequence[str] | None = None) -> list[list[Panel]]:
    """Rows of a lower triangle: 68% and 95% regions of each pair, then the row's own density."""
    free = {parameter.name: parameter for parameter in result.free}
    chosen = list(free if names is None else [names] if isinstance(names, str) else names)
    for name in chosen:
        if name not in free:
            raise unknown_name("free parameter", name, free)
    if not chosen:
        raise HotspecError("There is no parameter to plot; name at least one that was free.")
    densities = [_density_panel(result, free[name]) for name in chosen]
    places = [
        panel.x.fraction(_thinned(result.samples[name], _MOST_DRAWS))
        for name, panel in zip(chosen, densities, strict=True)
    ]
    effective = max(min(result.min_ess or np.inf, Marginal(places[0]).effective), 30)
    return [
        [
            *(
                Panel(
                    "",
                    left.x,
                    own.x,
                    _regions(places[column], places[row], left.x, own.x, effective),
                )
                for column, left in enumerate(densities[:row])
            ),
            own,
        ]
        for row, own in enumerate(densities)
    ]


def _density_panel(result: "Result", parameter: Parameter) -> Panel:
    name, estimate = parameter.name, result.estimates[parameter.name]
    marginal = Marginal(result.samples[name], parameter.lower, parameter.upper)
    loose = Axis.around(marginal.quantiles([0.002, 0.998]), margin=0.1)
    start, stop = max(loose.start, parameter.lower), min(loose.stop, parameter.upper)
    x = Axis.around([start, stop], label=axis_label(name, parameter.unit), margin=0)
    edges, share = marginal.density()
    grid = np.linspace(x.start, x.stop, 61)
    limits = {"upper-limit": (x.start, estimate.limit), "lower-limit": (estimate.limit, x.stop)}
    quoted = np.array(limits.get(estimate.flag, (estimate.lower, estimate.upper)))
    inner = np.linspace(quoted[0], quoted[1], 31)
    height, inner_height = (
        np.interp(points, (edges[1:] + edges[:-1]) / 2, share / share.max())
        for points in (grid, inner)
    )
    marks = [panels.band(inner, 0, inner_height, "density"), panels.curve(grid, height, "outline")]
    return Panel(name, x, Axis(0, 1.1), marks, quote(name, estimate).text)


def _smoothed(counts: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """A histogram convolved with a Gaussian of covariance `kernel`, reflected at its edges."""
    padded = np.pad(counts, _PADDING, "symmetric")
    down, across = np.fft.fftfreq(len(padded))[:, None], np.fft.rfftfreq(len(padded))
    exponent = kernel[0, 0] * down**2 + 2 * kernel[0, 1] * down * across + kernel[1, 1] * across**2
    smooth = np.fft.irfft2(np.fft.rfft2(padded) * np.exp(-2 * np.pi**2 * exponent))
    return smooth[_PADDING:-_PADDING, _PADDING:-_PADDING]


def _regions(
    first: np.ndarray, second: np.ndarray, x: Axis, y: Axis, effective: float
) -> list[Mark]:
    """`first` and `second` are the draws as fractions of the axes."""
    places = np.array([second, first])
    places = places[:, (np.abs(places - 0.5) <= 0.5).all(axis=0)]
    cells = np.minimum(places * _CELLS, _CELLS - 1).astype(int)
    counts = np.bincount(cells[0] * _CELLS + cells[1], minlength=_CELLS**2).reshape(_CELLS, -1)
    # Smoothing follows the draws' own correlation, so that a narrow ridge stays narrow.
    kernel = np.cov(cells, bias=True) * 0.8 * effective ** (-1 / 3) + 0.1 * np.eye(2)
    density = _smoothed(counts, kernel)
    # The levels count draws, not smoothed density, which would make the regions too large.
    levels = np.quantile(density[cells[0], cells[1]], [0.05, 1 - ONE_SIGMA])
    # A rim of zeros closes the regions that reach a bound.
    centres = np.r_[-1e-3, 0, (np.arange(_CELLS) + 0.5) / _CELLS, 1, 1 + 1e-3]
    xs, ys = (axis.start + centres * (axis.stop - axis.start) for axis in (x, y))
    rimmed = np.pad(np.pad(density, 1, "edge"), 1)
    contours = contourpy.contour_generator(xs, ys, rimmed, line_type="ChunkCombinedNan")
    outlines: list[Any] = [contours.lines(level)[0][0] for level in levels]
    return [panels.area(ring[:, 0], ring[:, 1], "density") for ring in outlines if ring is not None]


def trace_panels(result: "Result") -> list[Panel]:
    """Each parameter along the chains, or the draws in order for a method that has no chains."""
    outcome = result.outcome
    if outcome.intervals == "chi2-cut" and outcome.trace is not None:
        return fitness_panels(result)
    trace = outcome.samples[:, None] if outcome.trace is None else outcome.trace
    shown = [
        (one.name, axis_label(one.name, one.unit), trace[..., column])
        for column, one in enumerate(result.free)
    ]
    if outcome.trace_score is not None:
        shown.append(("log posterior", "log posterior", outcome.trace_score))
    steps = _thinned(np.arange(len(trace)), _MOST_STEPS)
    x = Axis.around(steps, label="draw" if outcome.trace is None else "step (thinned)", margin=0)
    found = []
    for name, label, values in shown:
        chains = _thinned(values[steps].T, _MOST_CHAINS)
        style = "chain" if len(chains) > 1 else "outline"
        marks = [panels.curve(steps, chain, style) for chain in chains]
        y = Axis.around(chains, label=label)
        found.append(Panel(name, x, y, marks, _convergence(result, name)))
    return found


def _convergence(result: "Result", name: str) -> str:
    if (estimate := result.estimates.get(name)) is None:
        return ""
    parts = ("ESS {:.0f}", estimate.ess), ("R-hat {:.3f}", estimate.r_hat)
    return ", ".join(form.format(value) for form, value in parts if value is not None)


def fitness_panels(result: "Result") -> list[Panel]:
    """SpecFANN's figure: the fitness of the models tried, coloured by generation, with the cut."""
    trace, score = result.outcome.trace, result.outcome.trace_score
    assert trace is not None and score is not None
    members = _thinned(np.arange(score.size), _MOST_MEMBERS)
    fitness = 1 / np.maximum(score, 1e-12)
    # A long run's trace is thinned; its state has every generation.
    count = len(result.outcome.state.get("scores", score))
    steps = np.arange(len(score)) * count / len(score)
    generation = steps[members // score.shape[1]]
    y = Axis.around(0, fitness, label="fitness, 1/reduced χ²")
    scale = Axis(0, count, "generation")
    found = []
    for column, parameter in enumerate(result.free):
        name, estimate = parameter.name, result.estimates[parameter.name]
        values = trace[..., column].ravel()[members]
        marks = [
            panels.span(estimate.lower, estimate.upper, "band"),
            panels.dots(values, fitness.ravel()[members], "speck", shade=generation),
            panels.vertical(estimate.value, "model"),
        ]
        x = Axis.around(values, label=axis_label(name, parameter.unit))
        found.append(Panel(name, x, y, marks, quote(name, estimate).text, scale=scale))
    best = panels.curve(steps, np.fmax.accumulate(np.fmax.reduce(fitness, axis=1)), "outline")
    return [*found, Panel("best so far", Axis.around(steps, label="generation"), y, [best])]
