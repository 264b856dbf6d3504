"""One stretch of a model's spectrum, whichever code made it."""

from typing import NamedTuple

import numpy as np


class Profile(NamedTuple):
    wavelength: np.ndarray
    """Å, in air above 2000 Å, strictly ascending."""
    flux: np.ndarray
    """Normalised."""
    continuum: np.ndarray | None = None
    """At the star's surface, in erg/s/cm²/Å."""


def ascending(wavelength: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    """The columns in order of wavelength, averaged where rounding has made wavelengths equal."""
    if (wavelength[1:] > wavelength[:-1]).all():
        return [wavelength, *columns]
    distinct, place, repeats = np.unique(wavelength, return_inverse=True, return_counts=True)
    return [distinct, *(np.bincount(place, column) / repeats for column in columns)]
