"""Training Gaussian processes: our shared kernels, and MAUI's one kernel a component."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from hotspec.emulators.calibration import HeldOut
from hotspec.emulators.gp import GaussianProcess
from hotspec.emulators.inputs import Inputs, is_abundance
from hotspec.emulators.kernels import SHAPES, Kernel, squared_distances
from hotspec.emulators.levels import level_spacing, residuals_between_levels
from hotspec.emulators.marginal import Hyperparameters, Limits, inverted, optimised
from hotspec.emulators.measured_error import ONE_SIGMA
from hotspec.emulators.stages import Advance
from hotspec.grids.domain import Domain

_MATERN = "matern-5/2"
_MOST_KERNELS, _OUTPUTS_PER_KERNEL = 64, 30
_OUTPUTS_PER_FIT = 64  # the least well predicted outputs of a kernel set its hyperparameters
_ROUNDS, _STEPS = (400, 500, 800), 18  # models used, and likelihood evaluations, in each round
_HIGHEST_RATE, _DITHER = 3.0, 3e-5
_LEVELS_PER_SCALE = 3  # on a regular grid, the fewest steps in a length scale
_CANDIDATES = 4  # of the kernels that suit an output on a subset, tried on all models


def shared_kernel_process(
    domain: Domain, labels: np.ndarray, y: np.ndarray, rng: np.random.Generator, advance: Advance
) -> tuple[GaussianProcess, HeldOut]:
    """Processes for the columns of `y`, and their leave-one-out predictions.

    Columns are clustered by the labels that they depend on. Then, as in k-means, fitting each
    cluster's kernel alternates with moving each column to the kernel that predicts it best.
    """
    inputs, shape = Inputs.warped(domain), SHAPES[_MATERN]
    x, y = inputs(labels).astype("f4").astype(float), y.astype(float)
    order = rng.permutation(len(x))
    structural, spacing = ~is_abundance(domain.names), level_spacing(x)
    # On a regular grid the likelihood cannot tell what happens between the levels of a label, and
    # would make them independent.
    highest = np.minimum(-np.log(_LEVELS_PER_SCALE * (spacing + 1e-9)), _HIGHEST_RATE)
    limits = Limits(structural & (spacing == 0), highest)
    dependence, difficulty = _dependence(x, y, structural, order)
    fewest = np.clip(y.shape[1] // 8, 1, 6)
    count = int(np.clip(y.shape[1] // _OUTPUTS_PER_KERNEL, fewest, _MOST_KERNELS))
    centres, owner = _clusters(dependence, difficulty, count, rng)
    settings = [_first_guess(domain.names, centre) for centre in centres]
    # Along a label that it ignores, an output repeats exactly, and its likelihood has no maximum.
    seen = y + rng.normal(0, _DITHER, y.shape) if spacing.any() else y
    work, done = len(settings) * sum(size**2 for size in _ROUNDS), 0
    for size in _ROUNDS:
        rows = order[:size]
        steps = round(_STEPS * min(size / len(rows), 2) ** 2)  # small grids can afford more
        points, values, errors = x[rows], seen[rows], []
        for index, start in enumerate(settings):
            members = np.flatnonzero(owner == index)
            members = members[np.argsort(-difficulty[members])[:_OUTPUTS_PER_FIT]]
            if len(members):
                weights = difficulty[members] / difficulty[members].sum()
                settings[index] = optimised(
                    start, shape, points, values[:, members], weights, limits=limits, steps=steps
                )
            inverse, _ = inverted(settings[index].kernel().within(shape, points))
            errors.append(np.abs(inverse @ values).T @ (1 / np.diag(inverse)))
            done += size**2
            advance(done / work)
        owner, difficulty = np.argmin(errors, axis=0), np.min(errors, axis=0) + 1e-12
    candidates = np.argsort(errors, axis=0)[:_CANDIDATES]
    process, held = _conditioned(inputs, _MATERN, x, y, settings, candidates, calibrate=True)
    if spacing.any():
        between = labels + rng.uniform(-0.5, 0.5, x.shape) * level_spacing(labels)
        between = np.clip(between, domain.lower, domain.upper)
        sigma = process.predict_error(between, np.arange(process.size))
        held = HeldOut(held.rows, held.coefficients - residuals_between_levels(process), sigma)
    return process, held


def maui_process(
    domain: Domain, labels: np.ndarray, y: np.ndarray, advance: Advance
) -> GaussianProcess:
    """One ARD squared-exponential plus white-noise process a column (Urbaneja 2026, 2.5)."""
    name, count = "squared-exponential", len(domain.names)
    inputs = Inputs.linear(domain, domain.names, labels.mean(axis=0), labels.std(axis=0))
    x, y = inputs(labels).astype("f4").astype(float), y.astype(float)
    start = Hyperparameters(
        np.full((1, count), -1.0), np.zeros(1), np.array(-3.0), np.zeros((count, count))
    )
    settings, limits = [], Limits(np.zeros(count, bool), np.full(count, _HIGHEST_RATE))
    for index, column in enumerate(y.T[:, :, None]):
        best = start
        # A subset comes close to the optimum for a small part of the cost.
        for rows in (slice(0, None, -(-len(x) // 500)), slice(None)):
            best = optimised(
                best, SHAPES[name], x[rows], column[rows], np.ones(1), limits=limits, steps=60
            )
        settings.append(best)
        advance((index + 1) / y.shape[1])
    own = np.arange(len(settings))[None]
    return _conditioned(inputs, name, x, y, settings, own, calibrate=False)[0]


def _conditioned(
    inputs: Inputs,
    shape: str,
    x: np.ndarray,
    y: np.ndarray,
    settings: Sequence[Hyperparameters],
    candidates: np.ndarray,
    *,
    calibrate: bool,
) -> tuple[GaussianProcess, HeldOut]:
    """Give each column the candidate kernel with the least leave-one-out error, and solve.

    A column's variance is the most likely one or, to `calibrate`, the one that puts 68% of its
    leave-one-out residuals within one sigma.
    """
    # Rounded so that JAX, which is handed float32, computes with the very same kernels.
    stacked = zip(*(own.kernel() for own in settings), strict=True)
    kernels = Kernel(*(np.array(arrays, "f4").astype(float) for arrays in stacked))
    count = y.shape[1]
    owner, least, variance = np.zeros(count, int), np.full(count, np.inf), np.zeros(count)
    weights, (residuals, sigma) = np.zeros(y.shape[::-1]), np.zeros((2, *y.shape), np.float32)
    for index in np.unique(candidates):
        columns = np.flatnonzero((candidates == index).any(axis=0))
        inverse, _ = inverted(kernels.member(index).within(SHAPES[shape], x))
        solved, precision = inverse @ y[:, columns], np.diag(inverse)[:, None]
        error = np.mean(np.abs(solved) / precision, axis=0)
        better = error < least[columns]
        columns, solved = columns[better], solved[:, better]
        owner[columns], least[columns] = index, error[better]
        weights[columns], residuals[:, columns] = solved.T, solved / precision
        variance[columns] = (
            np.quantile(solved**2 / precision, ONE_SIGMA, axis=0)
            if calibrate
            else np.mean(solved * y[:, columns], axis=0)
        )
        sigma[:, columns] = np.sqrt(variance[columns] / precision)
    used, owner = np.unique(owner, return_inverse=True)
    process = GaussianProcess(inputs, shape, x, kernels.member(used), owner, weights, variance)
    return process, HeldOut(np.arange(len(x)), (y - residuals).astype("f4"), sigma)


def _dependence(
    x: np.ndarray, y: np.ndarray, structural: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From a crude linear model: ln of each label's share in each column, and what is left over."""
    count, size = x.shape
    centres = x[order[: min(count // 4, 100)]]
    metric = np.where(structural, 0.8, 0) * np.where(np.arange(size) == 0, 2, 1)
    smooth = np.exp(-squared_distances(x * metric, centres * metric))
    knots = np.linspace(-1, 1, int(np.clip(count // (5 * size), 1, 6)))
    bumps = np.exp(-((x[:, :1] - knots) ** 2) * (len(knots) - 1))
    slopes = [bumps * x[:, [label]] for label in range(size)]
    design = np.hstack([*slopes, smooth])
    # The ridge leaves to the slopes what both they and the smooth part could explain.
    ridge = np.repeat([1e-6, 1e-2], [size * len(knots), len(centres)])
    fitted = np.linalg.solve(design.T @ design + np.diag(ridge), design.T @ y)
    left = np.std(y - design @ fitted, axis=0) + 1e-12
    parts = np.split(fitted[: size * len(knots)], size)
    effect = np.array([np.std(s @ part, axis=0) for s, part in zip(slopes, parts, strict=True)])
    by_chance = 1.5 * left * np.sqrt(len(knots) / count)
    share = np.maximum(effect - by_chance, 0) / (y.std(axis=0) + 1e-12)
    return np.log(np.clip(share.T, 0, 1) + 0.01), left


def _clusters(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    count = min(count, len(np.unique(points.round(2), axis=0)))
    found = KMeans(count, random_state=rng.integers(2**31)).fit(points, sample_weight=weights)
    return found.cluster_centers_, found.labels_


def _first_guess(names: Sequence[str], dependence: np.ndarray) -> Hyperparameters:
    """A smooth term, and two weak rough ones: in temperature and gravity, and in the rest."""
    usual = {"teff": -0.4, "logg": -1.6, "vmicro": -1.3}
    rates = np.array([usual.get(n, 0.8 * d - 1.2) for n, d in zip(names, dependence, strict=True)])
    ionising = np.isin(names, ["teff", "logg"])
    others = ~ionising & ~is_abundance(names) & (np.array(names) != "he")
    terms = np.array(
        [rates, rates + 1.6 * ionising - others, rates - 0.7 * ionising + 2.5 * others]
    )
    return Hyperparameters(
        terms, np.array([0.0, -4.0, -4.0]), np.array(-7.0), np.zeros((len(names),) * 2)
    )
