"""The continuum's surface flux, which weighs the two stars of a binary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hotspec.emulators.inputs import Inputs
from hotspec.emulators.measured_error import quadratic_terms
from hotspec.grids.grid import Grid

_NODES_PER_SEGMENT = 200
_MOST_MODELS = 2000


@dataclass(frozen=True, eq=False)
class Continuum:
    """At each `wavelength`, ln flux is quadratic in the scaled labels."""

    inputs: Inputs
    wavelength: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, grid: Grid) -> Self | None:
        """None unless some segment has a positive continuum for every model."""
        rows = slice(0, len(grid), -(-len(grid) // _MOST_MODELS))
        nodes, fluxes = [], []
        for segment in grid.segments.values():
            pixels = slice(0, None, -(-len(segment.wavelength) // _NODES_PER_SEGMENT))
            flux = segment.continuum(rows, pixels)
            if flux is not None and np.all(np.isfinite(flux) & (flux > 0)):
                nodes.append(segment.wavelength[pixels])
                fluxes.append(flux)
        if not nodes:
            return None
        wavelength, order = np.unique(np.concatenate(nodes), return_index=True)
        inputs = Inputs.warped(grid.domain)
        terms = quadratic_terms(inputs(grid.label_matrix(grid.domain.names)[rows]))
        target = np.log(np.hstack(fluxes)[:, order], dtype=float)
        level = target.mean(axis=0)
        weights = np.linalg.lstsq(terms, target - level, rcond=1e-4)[0]
        weights[0] += level
        return cls(inputs, wavelength, weights)

    def __call__(self, labels: np.ndarray, wavelength: np.ndarray) -> np.ndarray:
        at_nodes = quadratic_terms(self.inputs(labels[None]))[0] @ self.weights
        return np.exp(np.interp(np.log(wavelength), np.log(self.wavelength), at_nodes))
