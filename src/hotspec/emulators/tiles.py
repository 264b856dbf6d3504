"""Tiles: short stretches of a segment, each a linear combination of a few basis spectra."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Tile:
    """Over `pixels` of a segment, depth = 1 - flux = mean + coefficients @ basis.

    `eigenvalues` (K,) are the variances of the coefficients over the training grid, descending, for
    a scree plot; they are zero where the basis is not a PCA. `truncation` (P,) is the one-sigma
    flux error that the basis cannot express.
    """

    segment: str
    pixels: slice
    mean: np.ndarray
    basis: np.ndarray
    eigenvalues: np.ndarray
    truncation: np.ndarray

    @classmethod
    def of_fluxes(cls, segment: str, size: int) -> Self:
        """A whole segment whose coefficients are the normalised fluxes themselves."""
        ones, zeros = np.ones(size, np.float32), np.zeros(size, np.float32)
        return cls(segment, slice(0, size), ones, -np.diag(ones), zeros, zeros)
