"""Bounded least squares, by SciPy's trust-region reflective method (Branch, Coleman & Li 1999)."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import least_squares

from hotspec.errors import HotspecError
from hotspec.inference.optimum import first_point, optimum_outcome, residual_jacobian
from hotspec.inference.quadratic import Quadratic
from hotspec.inference.target import Outcome, Target
from hotspec.progress import progress_bar

TOLERANCE = 0.005  # in the log posterior


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    max_evaluations: int = 10_000,
) -> Outcome:
    if (residuals := target.residuals) is None:
        raise HotspecError(
            "This prior or likelihood is not a sum of squares; use --method nelder-mead."
        )
    quadratic = Quadratic.of(target)
    # SciPy takes the size of the first point for its first trust radius, so keep it from zero.
    shift = 1 - quadratic.lower
    path = [first_point(target, state)]
    at_start = residuals(path[0][None])[0].astype(float)

    def misfit(shifted: np.ndarray) -> np.ndarray:
        point = quadratic.to_points(shifted - shift)[None]
        if np.isfinite(target.log_prior(point)[0]):
            return residuals(point)[0].astype(float)
        return 10 * (1 + np.abs(at_start))

    def jacobian(shifted: np.ndarray) -> np.ndarray:
        path.append(quadratic.to_points(shifted - shift))
        return residual_jacobian(quadratic, residuals, shifted - shift)

    with progress_bar("Least squares", None):
        found = least_squares(
            misfit,
            np.clip(quadratic.to_offsets(path[0]) + shift, 1, 2),
            jacobian,
            bounds=(1, 2),
            x_scale=np.sqrt(np.diag(quadratic.covariance())),
            ftol=2 * TOLERANCE / max(at_start @ at_start, 1e4),
            max_nfev=max(2, max_evaluations // (2 * len(shift) + 1)),
        )
    return optimum_outcome("least-squares", target, np.array(path), rng, converged=found.success)
