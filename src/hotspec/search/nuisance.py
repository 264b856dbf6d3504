"""Fitting velocity, broadening, shifts and continuum offsets, before the models are ranked.

Fitted to one model, they would bend to hide its faults and so keep it in first place. They are
fitted to the best linear mixture of the leading models instead, and those are then found again.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from hotspec.model.rebin import Pixels
from hotspec.search.first_guess import first_guess, most_telling
from hotspec.search.freedom import RANGES, Freedom
from hotspec.search.index import GridIndex
from hotspec.search.ranking import Ranking
from hotspec.search.scoring import Scorer
from hotspec.search.windows import Nuisance, Stretch, Window, make_windows

_TEMPLATES = 12
_ROUNDS, _STEPS = 5, 6
_WIDTHS = ("vsini", "vmacro")
_SETTLED = 1.0  # a step that gains less χ² than this is the last
# The Gaussian prior of a shift (km/s) or an offset, and the most that either may be.
_PRIORS = {"shifts": (5.0, 30.0), "offsets": (0.02, 0.3)}

Key = tuple[str, str | int]  # ("rv", ""), ("shifts", "HALPHA"), ("mixture", 3)


class Step(NamedTuple):
    """Where a Gauss-Newton step ends, and the χ² that it expects there."""

    nuisance: Nuisance
    mixture: np.ndarray
    chi2: float
    gain: float


def fit_nuisance(
    index: GridIndex,
    stretches: Sequence[Stretch],
    pixels: Pixels,
    freedom: Freedom,
    allowed: np.ndarray,
) -> Nuisance:
    """The free values: from the most telling stretches, then the shifts and offsets of all."""
    telling = most_telling(index, stretches, pixels)
    nuisance = first_guess(index, telling, pixels, freedom.given, freedom.free)
    for _ in range(_ROUNDS):
        windows = make_windows(index, telling, pixels, nuisance)
        rows = Ranking(Scorer(index, windows), allowed).estimated(_TEMPLATES)
        step, steps = _descend(index, windows, rows, nuisance, freedom)
        nuisance = step.nuisance
        if steps <= 2:
            break
    if len(telling) < len(stretches):
        windows = make_windows(index, stretches, pixels, nuisance)
        faulty = index.impossible([window.tiles for window in windows])
        rows = np.array([row for row in rows.tolist() if row not in faulty] or rows)
        local = replace(freedom, free=freedom.free.intersection(_PRIORS))
        step, _ = _descend(index, windows, rows, nuisance, local, steps=2)
    shifts, offsets = (_in_order(step.nuisance, kind, stretches) for kind in _PRIORS)
    return replace(step.nuisance, shifts=shifts, offsets=offsets)


def _in_order(nuisance: Nuisance, kind: str, stretches: Sequence[Stretch]) -> dict[str, float]:
    values = getattr(nuisance, kind)
    return {stretch.name: values[stretch.name] for stretch in stretches if stretch.name in values}


def _descend(
    index: GridIndex,
    windows: Sequence[Window],
    rows: np.ndarray,
    nuisance: Nuisance,
    freedom: Freedom,
    steps: int = _STEPS,
) -> tuple[Step, int]:
    """Gauss-Newton steps on fixed pixels and templates, and how many were taken."""
    templates = []
    for window in windows:
        basis = index.basis(window.span, window.model_pixels)
        templates.append(basis[0] + index.coefficients(window.tiles, rows)[0] @ basis[1:])
    step, taken = Step(nuisance, np.eye(len(rows))[0], np.inf, np.inf), 0
    while step.gain > _SETTLED and taken < steps:
        moved = [window.under(step.nuisance) for window in windows]
        seen = [window.observe(depth) for window, depth in zip(moved, templates, strict=True)]
        step = take_step(moved, seen, step, freedom, [step.mixture @ t for t in templates])
        taken += 1
    return step, taken


def take_step(
    windows: Sequence[Window],
    seen: Sequence[np.ndarray],
    start: Step,
    freedom: Freedom,
    unbroadened: Sequence[np.ndarray] = (),
) -> Step:
    """One bounded step. `seen` are the templates at each window's pixels.

    With `unbroadened`, the mixture in each window, the widths can be fitted too, and a window
    counts for less the worse it is fitted.
    """
    from scipy.optimize import lsq_linear

    mixed: list[Key] = [("mixture", i) for i in range(1, len(start.mixture))]
    keys = list(dict.fromkeys(mixed + [key for w in windows for key in _free_keys(freedom, w)]))
    # The normal equations with the residual as a last column: as weighted here, and as they are.
    weighted, plain = np.zeros((2, len(keys) + 1, len(keys) + 1))
    for number, (window, templates) in enumerate(zip(windows, seen, strict=True)):
        model, own = start.mixture @ templates, _free_keys(freedom, window)
        source = unbroadened[number] if unbroadened else model
        slopes = [_slope(kind, window, model, source) for kind, _ in own]
        columns = np.vstack([templates[1:] - templates[0], *slopes, window.depth - model])
        columns *= window.weight
        at, block = [*map(keys.index, mixed + own), -1], columns @ columns.T
        plain[np.ix_(at, at)] += block
        weighted[np.ix_(at, at)] += block / (
            max(block[-1, -1] / len(model), 1) if unbroadened else 1
        )
    change = np.zeros(len(keys))
    normal, gradient = weighted[:-1, :-1], weighted[:-1, -1]
    if keys:
        pull, prior, lower, upper = np.array([_limits(key, start, windows) for key in keys]).T
        normal, gradient = normal + np.diag(prior**-2), gradient - pull / prior**2
        scale = np.diag(normal) ** -0.5
        root = np.linalg.cholesky(normal * np.outer(scale, scale) + 1e-12 * np.eye(len(keys)))
        target, bounds = np.linalg.solve(root, gradient * scale), (lower / scale, upper / scale)
        change = scale * lsq_linear(root.T, target, bounds, method="bvls").x
    mixture = start.mixture + np.r_[-change[: len(mixed)].sum(), change[: len(mixed)]]
    nuisance = _moved(start.nuisance, dict(zip(keys, change.tolist(), strict=True)))
    point = np.r_[change, -1]
    gain = change @ (2 * gradient - normal @ change)
    return Step(nuisance, mixture, float(point @ plain @ point), float(gain))


def _free_keys(freedom: Freedom, window: Window) -> list[Key]:
    name = window.stretch.name
    return [
        (kind, name if kind in _PRIORS else "")
        for kind in sorted(freedom.free)
        if kind not in _PRIORS or name not in getattr(freedom.given, kind)
    ]


def _slope(kind: str, window: Window, model: np.ndarray, unbroadened: np.ndarray) -> np.ndarray:
    """The derivative of the model; by the square of a width, which does not vanish at zero."""
    if kind == "offsets":
        return (model - 1) / window.continuum
    if kind not in _WIDTHS:
        return -np.gradient(model, window.data.centre)
    square = getattr(window, kind) ** 2
    nudge = 0.01 * (square + window.sigma**2) + 0.5
    wider = replace(window, **{kind: np.sqrt(square + nudge)})
    return (wider.observe(unbroadened[None])[0] - model) / nudge


def _limits(key: Key, start: Step, windows: Sequence[Window]) -> tuple[float, float, float, float]:
    """The distance from the centre of the prior, its width, and the ends of the step allowed."""
    (kind, name), nuisance = key, start.nuisance
    if kind == "mixture":
        return start.mixture[int(name)], 1.0, -np.inf, np.inf
    if kind in _WIDTHS:
        speed = getattr(nuisance, kind)
        least, most = max(0.7 * speed - 10, 0), min(1.3 * speed + 15, RANGES[kind][1])
        return 0.0, most**2, least**2 - speed**2, most**2 - speed**2
    if kind == "rv":
        width = 10 + 0.5 * np.linalg.norm([nuisance.vsini, nuisance.vmacro, 2 * windows[0].sigma])
        return 0.0, 1000.0, -float(width), float(width)
    value, (prior, most) = getattr(nuisance, kind).get(name, 0.0), _PRIORS[kind]
    return value, prior, -most - value, most - value


def _moved(nuisance: Nuisance, changes: dict[Key, float]) -> Nuisance:
    fields = asdict(nuisance)
    for (kind, name), change in changes.items():
        if kind in _PRIORS:
            fields[kind][name] = fields[kind].get(name, 0.0) + change
        elif kind in _WIDTHS:
            fields[kind] = max(fields[kind] ** 2 + change, 0.0) ** 0.5
        elif kind == "rv":
            fields[kind] += change
    return Nuisance(**fields)
