"""A first continuum."""

import numpy as np

from hotspec.lines import BALMER
from hotspec.spectra.noise import blocks, row_medians
from hotspec.spectra.spectrum import Spectrum


def first_continuum(spectrum: Spectrum, model: np.ndarray | None = None) -> np.ndarray:
    """The continuum at every pixel; `model` is a normalised model there, NaN where unknown."""
    flux = spectrum.flux if model is None else spectrum.flux / np.nan_to_num(model, nan=1.0)
    free = np.all([np.abs(spectrum.wavelength - at) > 30 for at in BALMER.values()], axis=0)
    free = free if free.any() else ~free
    size = max(3, int(25 / np.median(np.diff(spectrum.wavelength))))
    at, level = (row_medians(blocks(each[free], size)) for each in (spectrum.wavelength, flux))
    return np.interp(spectrum.wavelength, at, level)


def lies_at_one(spectrum: Spectrum) -> bool:
    return bool(np.quantile(np.abs(first_continuum(spectrum) - 1), 0.8) < 0.06)
