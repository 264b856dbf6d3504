"""Copying slow Gaussian processes into one small smooth network.

The processes label as many points as the network needs, so it cannot overfit the grid. Its last
hidden layer feeds every tile through a linear read-out, which least squares then solves exactly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.spatial import KDTree
from sklearn.utils.extmath import randomized_svd

from hotspec.emulators.calibration import HeldOut
from hotspec.emulators.compression import localising_rotation, principal_axes
from hotspec.emulators.descent import SMOOTH, Problem, descend, falling_rates, initial_state, layers
from hotspec.emulators.gp import GaussianProcess
from hotspec.emulators.inputs import is_abundance
from hotspec.emulators.measured_error import MeasuredError
from hotspec.emulators.network import ACTIVATIONS, Layer, Network, features
from hotspec.emulators.stages import Advance, portion
from hotspec.emulators.tiles import Tile, columns_of
from hotspec.grids.domain import Domain
from hotspec.grids.sampling import sample_cube
from hotspec.lines import CATALOGUE

_WIDTHS = (48, 48, 48, 64)
_MOST_BRANCHES, _MOST_TARGETS = 14, 640
_MOST_SAMPLES, _MOST_STEPS = 26_000, 30_000
_FULL_EFFORT = 5000  # outputs, from which on the network gets its full size and training
_RIDGE = 0.01  # keeps the read-out's weights small, so that they survive float32 and 16 bits
_GROWTH = 0.1  # of a tile's error, allowed for dropping components


class Lesson(NamedTuple):
    """The grid's `labels`, their `true` coefficients, and the teacher's with each one left out."""

    domain: Domain
    wavelengths: Mapping[str, np.ndarray]
    tiles: Sequence[Tile]
    teacher: GaussianProcess
    labels: np.ndarray
    true: np.ndarray
    left_out: np.ndarray


def distilled(
    lesson: Lesson, rng: np.random.Generator, advance: Advance
) -> tuple[list[Tile], Network, HeldOut]:
    """Tiles with fewer components, their network, and what it would give for unseen models."""
    teacher, columns = lesson.teacher, np.arange(lesson.teacher.size)
    effort = float(np.clip(teacher.size / _FULL_EFFORT, 0.2, 1))
    labels = _samples(lesson.domain, round(effort * _MOST_SAMPLES), rng)
    x, y = teacher.inputs(labels).astype("f4"), np.empty((len(labels), teacher.size), "f4")
    for rows in np.array_split(np.arange(len(y)), 10):
        y[rows] = teacher.predict(labels[rows], columns)
        advance(0.15 * rows[-1] / len(y))
    used = len(y) * 11 // 12
    importance = _importance(lesson)
    targets = _targets(lesson, y[:used], importance, rng)
    hidden = _hidden_layers(
        lesson.domain, x[:used], targets, effort, rng, portion(advance, 0.15, 1)
    )
    last = features(ACTIVATIONS[SMOOTH.activation], hidden, x)
    output = _read_out(last[:used], y[:used])

    # At a grid model the teacher knows the answer, so the copy's own error is taken next to it.
    x_grid, structural = teacher.points, ~is_abundance(lesson.domain.names)
    scales = np.where(structural, 1, 0.1)
    near = used + KDTree(x[used:] * scales).query(x_grid * scales)[1]
    unseen = lesson.left_out + last[near] @ output.weights.T + output.bias - y[near]

    tiles, parts = [], []
    for tile, own in zip(lesson.tiles, columns_of(lesson.tiles), strict=True):
        growth = _GROWTH / importance[own].mean() ** 2
        smaller, turn = _reduced(tile, lesson.true[:, own], unseen[:, own], y[:used, own], growth)
        tiles.append(smaller)
        parts.append([turn @ a[own] for a in (*output, lesson.true.T, unseen.T)])
    weights, bias, true, unseen = map(np.concatenate, zip(*parts, strict=True))
    error = MeasuredError.fit(x_grid, (true - unseen).T)
    network = Network(teacher.inputs, SMOOTH.activation, hidden, Layer(weights, bias), error)
    return (
        tiles,
        network,
        HeldOut(np.arange(len(x_grid)), unseen.T, error(x_grid, np.arange(len(bias)))),
    )


def _samples(domain: Domain, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels that fill the domain. Some lie on its faces, where a network is otherwise worst."""
    span, (matrix, minimum) = domain.upper - domain.lower, domain.cuts()

    def scaled(unit: np.ndarray) -> np.ndarray:
        return domain.lower + np.clip(1.04 * unit - 0.02, 0, 1) * span

    def allowed(unit: np.ndarray) -> np.ndarray:
        return np.all(scaled(unit) @ matrix.T >= minimum - 0.01 * np.abs(matrix) @ span, axis=1)

    return scaled(sample_cube("sobol", count, len(span), allowed, rng))


def _importance(lesson: Lesson) -> np.ndarray:
    """Errors count more in diagnostic lines, and in the wide windows of hydrogen and helium."""
    centres = np.concatenate(
        [tile.basis**2 @ lesson.wavelengths[tile.segment][tile.pixels] for tile in lesson.tiles]
    )
    named, broad = np.zeros((2, len(centres)), bool)
    for line in CATALOGUE.values():
        named |= (centres > line.lower - 0.5) & (centres < line.upper + 0.5)
        broad |= (np.abs(centres - line.centre) < 20) & (line.element in ("h", "he"))
    return 1.5 ** (named.astype(int) + broad)


def _targets(
    lesson: Lesson, y: np.ndarray, importance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The leading joint components of all outputs, which stand in for them during descent.

    The copy's error adds to the teacher's in quadrature, so it matters most where that is small.
    """
    pixels = np.concatenate([1 / np.sum(tile.basis**4, axis=1) for tile in lesson.tiles])
    error = np.abs(lesson.true - lesson.left_out).mean(axis=0) / np.sqrt(pixels)
    weight, mean = (importance / np.sqrt(error + 2e-5)).astype("f4"), y[:4000].mean(axis=0)
    count = min(_MOST_TARGETS, y.shape[1])
    axes = randomized_svd(
        (y[:4000] - mean) * weight,
        count,
        n_oversamples=count // 4,
        n_iter=1,
        power_iteration_normalizer="QR",
        random_state=rng.integers(2**31),
    )[2]
    targets = np.vstack([(block - mean) * weight @ axes.T for block in np.array_split(y, 12)])
    return targets / (np.sqrt(np.sum(targets.var(axis=0))) + 1e-30)


def _reach(domain: Domain, x: np.ndarray, targets: np.ndarray, branches: int) -> np.ndarray:
    """What each branch sees at first: most take one element, the more for one with many lines."""
    metals = is_abundance(domain.names)
    sharp = np.isin(domain.names, ["teff", "vmicro"])
    plain = np.select([metals, sharp, np.array(domain.names) == "he"], [0.05, 2, 0.3], 1)
    reach = np.tile(plain, (branches, 1))
    reach[0, metals] = 0.3  # for blends
    claim = np.sqrt(np.linalg.norm((x - x.mean(axis=0)).T @ targets, axis=1)) * metals
    seats = np.zeros(len(claim))
    for branch in range(1 + branches // 5, branches if metals.any() else 0):
        element = np.argmax(claim / (1 + seats))
        reach[branch, element], seats[element] = 0.5, seats[element] + 1
    return reach[:, None]


def _hidden_layers(
    domain: Domain,
    x: np.ndarray,
    targets: np.ndarray,
    effort: float,
    rng: np.random.Generator,
    advance: Advance,
) -> tuple[Layer, ...]:
    reach = _reach(domain, x, targets, round(_MOST_BRANCHES * np.sqrt(effort)))
    problem = Problem(jnp.asarray(x), jnp.asarray(targets, "f4"), jnp.asarray(reach, "f4"), 0.01)
    state, seed = initial_state(SMOOTH, problem, _WIDTHS, rng), int(rng.integers(2**31))
    stages = falling_rates(round(effort * _MOST_STEPS), 1e-2)
    for index, rates in enumerate(stages):
        state = descend(SMOOTH, problem, state, rates, (seed, index))
        advance((index + 1) / len(stages))
    return jax.tree.map(np.asarray, layers(state.weights, problem)[0])


def _read_out(last: np.ndarray, y: np.ndarray) -> Layer:
    centre = last.mean(axis=0, dtype=float)
    centred = last - centre
    gram = centred.T @ centred + _RIDGE * np.eye(len(centre))
    moments = np.hstack([centred.T @ block for block in np.array_split(y, 12, axis=1)])
    weights = np.linalg.solve(gram, moments).T
    return Layer(
        weights.astype("f4"), (y.mean(axis=0, dtype=float) - weights @ centre).astype("f4")
    )


def _reduced(
    tile: Tile, true: np.ndarray, unseen: np.ndarray, samples: np.ndarray, growth: float
) -> tuple[Tile, np.ndarray]:
    """Drop the components that the error hides. Also gives the matrix to the new coefficients."""
    variances, axes = principal_axes(samples.T.astype(float) @ samples / len(samples))
    rows = slice(0, None, -(-len(true) // 700))
    spectra, predicted = (axes @ tile.basis).astype("f4"), (unseen[rows] @ axes.T).astype("f4")
    missed = (true[rows] - unseen[rows]) @ tile.basis
    allowed = np.abs(missed).mean() + growth * (np.abs(missed).mean() + 5e-5)
    kept = len(axes)
    while kept > 1:
        missed += np.outer(predicted[:, kept - 1], spectra[kept - 1])
        if np.abs(missed).mean() > allowed:
            break
        kept -= 1
    rotation = localising_rotation(spectra[:kept])
    truncation = np.sqrt(tile.truncation**2 + variances[kept:] @ spectra[kept:] ** 2).astype("f4")
    basis, eigenvalues = rotation @ spectra[:kept], tile.eigenvalues[:kept]
    smaller = replace(tile, basis=basis, eigenvalues=eigenvalues, truncation=truncation)
    return smaller, (rotation @ axes[:kept]).astype("f4")
