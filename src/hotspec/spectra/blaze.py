"""The blaze of echelle orders, told from the star by being the same in neighbouring orders."""

import numpy as np
from numpy.polynomial import Polynomial

from hotspec.spectra.noise import blocks, row_medians

_ALONG = np.linspace(0, 1, 25)  # the position in an order, from its blue to its red end
_NEIGHBOURS = 7
_ARCHED = 0.8  # the ends of an order that still has its blaze are fainter than this


def shared_blaze(orders: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray] | None:
    """The blaze, with a peak of 1, of each (wavelength, flux); None if it has been taken out.

    A Balmer line fills most of one order, so no order's blaze can be fitted to that order alone.
    """
    if len(orders) < 4 or min(len(flux) for _, flux in orders) < 4 * len(_ALONG):
        return None
    positions = [(wavelength - wavelength[0]) / np.ptp(wavelength) for wavelength, _ in orders]
    shapes = np.array([_shape(at, flux) for at, (_, flux) in zip(positions, orders, strict=True)])
    typical = np.median(shapes, axis=0)
    if max(typical[0], typical[-1]) > typical.max() + np.log(_ARCHED):
        return None
    blazes = []
    for number, along in enumerate(positions):
        first = max(0, min(number - _NEIGHBOURS // 2, len(orders) - _NEIGHBOURS))
        shape = np.median(shapes[first : first + _NEIGHBOURS], axis=0)
        smooth = Polynomial.fit(_ALONG, shape, 6)(along)
        blazes.append(np.exp(smooth - smooth.max()))
    return blazes


def _shape(along: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """The logarithm of an order's level at each of `_ALONG`, about its median."""
    size = len(flux) // (2 * len(_ALONG))
    at, level = (row_medians(blocks(values, size)) for values in (along, flux))
    shape = np.log(np.maximum(level, 1e-3 * np.abs(level).max()))
    # Continue the slopes to the very ends, where the blaze is steepest.
    first, last = (np.polyfit(at[part], shape[part], 1) for part in (slice(4), slice(-4, None)))
    ends = np.r_[np.polyval(first, 0), shape, np.polyval(last, 1)]
    shape = np.interp(_ALONG, np.r_[0, at, 1], ends)
    return shape - np.median(shape)
