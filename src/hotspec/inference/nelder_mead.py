"""The Nelder-Mead simplex, from SciPy, with the coefficients of Gao & Han (2012)."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize

from hotspec.inference.optimum import first_point, optimum_outcome
from hotspec.inference.quadratic import Quadratic
from hotspec.inference.target import Outcome, Target
from hotspec.progress import progress_bar

TOLERANCE = 0.02  # in the log posterior; just above its rounding


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    max_evaluations: int = 30_000,
) -> Outcome:
    quadratic, size = Quadratic.of(target), len(target.names)
    root = np.linalg.cholesky(quadratic.covariance())
    stiffness = np.diag(quadratic.precision) + 100
    path = [first_point(target, state)]

    def loss(whitened: np.ndarray) -> float:
        """Beyond a bound: the value on it, and a penalty that keeps the simplex from going flat."""
        offsets = root @ whitened
        beyond = offsets - np.clip(offsets, quadratic.lower, quadratic.upper)
        score = target.log_posterior(quadratic.to_points(offsets)[None])[0]
        return float(stiffness @ beyond**2 - score)

    whitened = np.linalg.solve(root, quadratic.to_offsets(path[0]))
    lowest, spent, converged = loss(whitened), 0, False
    with progress_bar("Nelder-Mead", None):
        # A simplex can collapse short of the minimum, so start anew until that gains nothing.
        while not converged and spent < max_evaluations:
            axes, _ = np.linalg.qr(rng.normal(size=(size, size)))
            found = minimize(
                loss,
                whitened,
                method="Nelder-Mead",
                callback=lambda point: path.append(quadratic.to_points(root @ point)),
                options={
                    "initial_simplex": whitened + np.vstack([np.zeros(size), axes]),
                    "adaptive": size > 2,
                    "xatol": 0.5,
                    "fatol": TOLERANCE,
                    "maxfev": max_evaluations - spent,
                },
            )
            converged = bool(found.success and lowest - found.fun < 2 * TOLERANCE)
            whitened, lowest, spent = found.x, found.fun, spent + found.nfev
    path.append(quadratic.to_points(root @ whitened))
    return optimum_outcome("nelder-mead", target, np.array(path), rng, converged=converged)
