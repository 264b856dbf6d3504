"""Points in the unit cube that meet a condition: random, Sobol, or a maximum-projection design."""

from collections.abc import Callable

import numpy as np

from hotspec.errors import HotspecError

Allowed = Callable[[np.ndarray], np.ndarray]

MAX_PROJECTION_POINTS = 3000  # time grows as the cube of the count
_BLOCK = 4096
_LEAST_ALLOWED = 1e-3  # fraction of the cube
_MAX_SWEEPS, _LEAST_GAIN = 15, 0.01


def sample_cube(
    method: str, count: int, dimensions: int, allowed: Allowed, rng: np.random.Generator
) -> np.ndarray:
    """`count` allowed points. A larger "sobol" or "random" design starts with the smaller one."""
    if method == "maxpro":
        return maximum_projection(count, dimensions, allowed, rng)
    if method == "random":
        return _first_allowed(lambda: rng.random((_BLOCK, dimensions)), count, allowed)

    from scipy.stats import qmc

    sequence = qmc.Sobol(dimensions, rng=rng)
    return _first_allowed(lambda: sequence.random(_BLOCK), count, allowed)


def _first_allowed(draw: Callable[[], np.ndarray], count: int, allowed: Allowed) -> np.ndarray:
    blocks, found = [], 0
    while found < count:
        block = draw()
        blocks.append(block[allowed(block)])
        found += len(blocks[-1])
        if found < _LEAST_ALLOWED * _BLOCK * len(blocks):
            raise HotspecError(
                "The cuts and the Eddington limit leave almost none of the ranges; "
                "check their signs, or narrow the ranges."
            )
    return np.concatenate(blocks)[:count]


def projection_criterion(points: np.ndarray) -> float:
    """Equation 5 of Joseph, Gul & Ba (2015). Smaller is better."""
    count, dimensions = points.shape
    return float((_pair_terms(points).sum() / (count * (count - 1))) ** (1 / dimensions))


def maximum_projection(
    count: int, dimensions: int, allowed: Allowed, rng: np.random.Generator
) -> np.ndarray:
    """A Latin hypercube that fills every projection evenly (Joseph, Gul & Ba 2015).

    Pairs of points exchange one coordinate for as long as that lowers the criterion.
    """
    if count > MAX_PROJECTION_POINTS:
        raise HotspecError(
            f"A maxpro design has at most {MAX_PROJECTION_POINTS:,} models; "
            'use method = "sobol" for more.'
        )
    points = _latin_hypercube(count, dimensions, allowed, rng)
    total = np.inf
    for _ in range(_MAX_SWEEPS if count > 2 else 0):
        terms = _pair_terms(points)
        total, previous = terms.sum() ** (1 / dimensions), total
        if total > previous * (1 - _LEAST_GAIN):
            break
        for column in range(dimensions):
            _exchange(points, terms, column, allowed)
    return points


def _latin_hypercube(
    count: int, dimensions: int, allowed: Allowed, rng: np.random.Generator
) -> np.ndarray:
    """With cuts, the allowed part of a hypercube that is just large enough."""
    _first_allowed(lambda: rng.random((_BLOCK, dimensions)), 1, allowed)
    size = count
    while True:
        levels = np.tile((np.arange(size) + 0.5) / size, (dimensions, 1))
        points = rng.permuted(levels, axis=1).T
        points = points[allowed(points)]
        if len(points) >= count:
            return points[:count].copy()
        size = int(size * min(count / max(len(points), 1), 2)) + 1


def _squared_gaps(values: np.ndarray) -> np.ndarray:
    gaps = np.subtract.outer(values, values) ** 2
    np.fill_diagonal(gaps, 1)
    return gaps


def _pair_terms(points: np.ndarray) -> np.ndarray:
    """1 / Π (x_i − x_j)² for each pair of points."""
    terms = 1 - np.eye(len(points))
    for values in points.T:
        terms /= _squared_gaps(values)
    return terms


def _exchange(points: np.ndarray, terms: np.ndarray, column: int, allowed: Allowed) -> None:
    """Improve one column in place. One matrix product ranks every possible exchange; each point's
    best is then checked against those already made."""
    values = points[:, column]
    closeness = _squared_gaps(values)
    terms *= closeness  # now without this column, so no exchange alters it
    np.reciprocal(closeness, out=closeness)
    np.fill_diagonal(closeness, 0)
    # Point i with the value of point j, against all other points; the pair's own term stays.
    cost = terms @ closeness + terms * closeness
    cost -= np.diag(cost).copy()[:, None]
    change = cost + cost.T
    partners = change.argmin(axis=1)
    first = np.argsort(change[np.arange(len(points)), partners])
    second = partners[first]
    swapped = points[[first, second]]
    swapped[..., column] = swapped[::-1, :, column].copy()
    possible = allowed(swapped[0]) & allowed(swapped[1]) & (first != second)
    moved = np.zeros(len(points), dtype=bool)
    order = np.arange(len(points))
    for i, j in zip(first[possible], second[possible], strict=True):
        if moved[i] or moved[j]:
            continue
        difference = (terms[i] - terms[j]) * (closeness[order[j]] - closeness[order[i]])[order]
        difference[[i, j]] = 0
        if difference.sum() < 0:
            order[[i, j]] = order[[j, i]]
            moved[[i, j]] = True
    points[:, column] = values[order]
    terms /= _squared_gaps(points[:, column])
