"""Tiles: short stretches of a segment, each a linear combination of a few basis spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Tile:
    """Over `pixels` of a segment, depth = 1 - flux = mean + coefficients @ basis.

    The basis spans the tile's leading principal components, and may be a rotation of them.
    `eigenvalues` (K,) are those components' variances, descending, for a scree plot; they are zero
    where there was no PCA. `truncation` (P,) is the one-sigma flux error outside the basis.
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


def columns_of(tiles: Sequence[Tile]) -> list[slice]:
    """Where each tile's coefficients lie when those of all the `tiles` are put end to end."""
    edges = np.cumsum([0, *(len(tile.basis) for tile in tiles)]).tolist()
    return [slice(*ends) for ends in pairwise(edges)]


def between(wavelength: np.ndarray, lower: float, upper: float) -> slice:
    """The pixels from `lower` to `upper`, both included."""
    return slice(int(wavelength.searchsorted(lower)), int(wavelength.searchsorted(upper, "right")))
