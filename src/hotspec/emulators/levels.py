"""Regular grids, whose labels take only a few values each.

A model left out of such a grid still has neighbours on each of its levels, and is far easier to
predict than a star between the levels.
"""

import numpy as np

from hotspec.emulators.gp import GaussianProcess
from hotspec.emulators.kernels import SHAPES
from hotspec.emulators.marginal import inverted

# Interpolation errors grow as about the cube of the step, which leaving a level out doubles.
# Extrapolating to an end level is three times worse again.
_INNER, _OUTER = 1 / 8, 1 / 24


def level_spacing(labels: np.ndarray) -> np.ndarray:
    """The usual step of each label that takes only a few values; zero for the others."""
    levels = [np.unique(column) for column in labels.T]
    return np.array([np.median(np.diff(own)) * (3 * len(own) <= len(labels)) for own in levels])


def residuals_between_levels(process: GaussianProcess) -> np.ndarray:
    """Errors (models, outputs) typical of points between levels, from leaving whole levels out."""
    residuals = np.zeros(process.weights.shape[::-1], np.float32)
    stepped = process.points.T[level_spacing(process.points) > 0]
    for index in range(len(process.kernels.noise)):
        columns = np.flatnonzero(process.kernel_of == index)
        covariance = process.kernels.member(index).within(SHAPES[process.shape], process.points)
        inverse, _ = inverted(covariance)
        for values in stepped:
            for level in np.unique(values):
                rows = np.flatnonzero(values == level)
                weights = process.weights[np.ix_(columns, rows)].T
                missed = np.linalg.solve(inverse[np.ix_(rows, rows)], weights)
                inner = values.min() < level < values.max()
                residuals[np.ix_(rows, columns)] += missed * (_INNER if inner else _OUTER)
    return residuals
