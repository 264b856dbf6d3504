"""One wavelength axis for models that each have their own, built a model at a time."""

import numpy as np

from hotspec.grids.profile import Profile

TOLERANCE = 5e-4
"""Of the continuum. Points added for later models can at most double an earlier one's error."""


def refined(axis: np.ndarray | None, profile: Profile) -> np.ndarray:
    """`axis`, with as many of the profile's own points as linear interpolation needs to hold it."""
    wavelength, flux = profile.wavelength, profile.flux
    if axis is None or np.array_equal(axis, wavelength):
        return wavelength
    if wavelength[0] < axis[0] or wavelength[-1] > axis[-1]:
        axis = np.union1d(axis, wavelength[(wavelength < axis[0]) | (wavelength > axis[-1])])
    while True:
        error = np.abs(np.interp(wavelength, axis, np.interp(axis, wavelength, flux)) - flux)
        missed = np.flatnonzero(error > TOLERANCE * np.maximum(np.abs(flux), 1))
        if not len(missed):
            return axis
        worst_first = wavelength[missed[np.argsort(-error[missed])]]
        _, one_a_cell = np.unique(np.searchsorted(axis, worst_first), return_index=True)
        axis = np.union1d(axis, worst_first[one_a_cell])


def cropped(axis: np.ndarray, lower: float, upper: float) -> np.ndarray:
    return np.unique(np.clip(axis, lower, upper))
