"""Simulated observations of FASTWIND models that the wind emulator has not seen.

The grids are those of examples/grids/winds_hhe.toml, computed with FASTWIND 10.8.
"""

from pathlib import Path

import numpy as np

from hotspec.grids.grid import Grid
from hotspec.model.simulate import simulate
from hotspec.model.true_spectra import TrueSpectra

TRAIN = Path(__file__).parent / "data" / "fastwind_train.h5"
TEST = TRAIN.with_name("fastwind_test.h5")


def wind_star(row, *, snr=100, seed=0):
    """The spectrum of a test model, and its true labels."""
    with Grid(TEST) as grid:
        models = TrueSpectra(grid)
        truth = {name: float(grid.labels[name].values[row]) for name in grid.domain.names}
        spectrum = simulate(
            models.wavelength,
            models.flux(row),
            covered=models.covered,
            resolution=10_000,
            vsini=80,
            vmacro=40,
            rv=25,
            snr=snr,
            rng=np.random.default_rng([seed, row]),
        )
    return spectrum, truth
