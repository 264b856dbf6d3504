"""What the velocities of several exposures say: whether they vary, and a binary's mass ratio."""

import numpy as np
from scipy.special import chdtrc

_FALSE_ALARM = 1e-4
_ZERO_POINT = 0.5, 0.03  # km/s, and the share of the resolution's FWHM, by which calibrations drift


def velocities_vary(draws: np.ndarray, resolution_fwhm: np.ndarray) -> bool:
    """Whether (draws, exposures) of rv differ by more than their errors and zero points allow."""
    drift = np.hypot(_ZERO_POINT[0], _ZERO_POINT[1] * resolution_fwhm)
    contrast = np.diff(np.eye(draws.shape[1]), axis=0)
    covariance = contrast @ (np.cov(draws.T) + np.diag(drift**2)) @ contrast.T
    differences = contrast @ draws.mean(axis=0)
    chi2 = differences @ np.linalg.solve(covariance, differences)
    return bool(chdtrc(len(differences), chi2) < _FALSE_ALARM)


def mass_ratio(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """M₂/M₁ for each draw of the (draws, exposures) velocities, by Wilson's (1941) method.

    The slope of one velocity against the other is taken as the ratio of their projections on the
    relative velocity, which is symmetric in the two stars.
    """
    first, second = (v - v.mean(axis=1, keepdims=True) for v in (first, second))
    relative = (first - second).mean(axis=0)
    return -(first @ relative) / (second @ relative)
