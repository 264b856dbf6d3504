"""What is in a spectrum but not in the star: spikes, the Earth's air, and interstellar gas."""

from typing import NamedTuple

import numpy as np

from hotspec.broadening import SPEED_OF_LIGHT
from hotspec.spectra.noise import row_medians
from hotspec.spectra.spectrum import Spectrum


class Contamination(NamedTuple):
    lower: float
    upper: float
    reason: str
    depth: float
    """The typical worst depth, or height, as a fraction of the continuum."""


# Air wavelength and depth. Galactic clouds and the Earth's orbit give -100 to +100 km/s.
_GAS_VELOCITY = 100 / SPEED_OF_LIGHT
_INTERSTELLAR = {
    "Na I": {3302.37: 0.3, 3302.98: 0.2, 5889.95: 1.0, 5895.92: 1.0},
    "Ti II": {3241.98: 0.2, 3383.76: 0.3},
    "CN": {3874.61: 0.15},
    "Ca II": {3933.66: 1.0, 3968.47: 0.8},
    "Ca I": {4226.73: 0.15},
    "CH+": {3957.69: 0.15, 4232.55: 0.3},
    "CH": {3886.41: 0.1, 4300.31: 0.3},
    "K I": {7664.90: 0.7, 7698.96: 0.6},
}

# Centre: (FWHM, depth at E(B-V) near 1).
_DIFFUSE_BANDS = {
    4428.2: (22.5, 0.12), 4501.8: (2.5, 0.06), 4726.8: (2.8, 0.08), 4762.6: (2.5, 0.04),
    4780.0: (1.7, 0.03), 4882.0: (20.0, 0.05), 4963.9: (0.7, 0.06), 4984.8: (0.6, 0.04),
    5404.6: (1.0, 0.03), 5418.9: (0.8, 0.04), 5450.6: (12.0, 0.03), 5487.7: (5.0, 0.04),
    5494.1: (0.6, 0.05), 5508.1: (2.4, 0.03), 5512.7: (0.6, 0.03), 5545.0: (0.8, 0.03),
    5705.1: (2.6, 0.05), 5778.0: (16.0, 0.05), 5780.5: (2.1, 0.3), 5797.1: (0.9, 0.2),
    5849.8: (0.9, 0.09), 6010.8: (3.3, 0.04), 6089.9: (0.6, 0.04), 6177.0: (23.0, 0.05),
    6196.0: (0.5, 0.14), 6203.6: (2.5, 0.1), 6269.9: (1.3, 0.1), 6283.8: (4.8, 0.3),
    6376.1: (0.8, 0.05), 6379.3: (0.6, 0.15), 6425.7: (0.8, 0.03), 6439.5: (0.8, 0.03),
    6445.3: (0.6, 0.05), 6613.6: (1.0, 0.25), 6660.7: (0.6, 0.07), 6699.3: (0.7, 0.05),
    6993.1: (0.8, 0.12), 7224.0: (1.1, 0.2), 8620.4: (4.0, 0.08),
}  # fmt: skip

# The water round Na D and Hα is a sparse forest of narrow lines: its mean depth is given.
_TELLURIC = (
    (5880, 5990, "H2O", 0.03), (6274, 6325, "O2", 0.3), (6460, 6600, "H2O", 0.03),
    (6864, 6945, "O2", 0.95), (6945, 7058, "H2O", 0.3), (7160, 7400, "H2O", 0.7),
    (7590, 7720, "O2", 1.0), (7860, 8100, "H2O", 0.15), (8100, 8400, "H2O", 0.8),
    (8900, 9900, "H2O", 1.0), (11_000, 11_650, "H2O", 1.0), (12_550, 12_800, "O2", 0.4),
    (13_200, 15_000, "H2O", 1.0), (17_600, 19_700, "H2O", 1.0), (19_950, 20_800, "CO2", 0.8),
)  # fmt: skip

_SKY_HALF_WIDTH = 1.0
_SKY = {5577.34: "[O I]", 6300.30: "[O I]", 6363.78: "[O I]"}

CONTAMINATED: tuple[Contamination, ...] = tuple(
    sorted(
        [
            Contamination(
                at * (1 - _GAS_VELOCITY), at * (1 + _GAS_VELOCITY), f"interstellar {gas}", depth
            )
            for gas, lines in _INTERSTELLAR.items()
            for at, depth in lines.items()
        ]
        + [
            Contamination(
                at - width - at * _GAS_VELOCITY / 2,
                at + width + at * _GAS_VELOCITY / 2,
                f"diffuse interstellar band {at:.0f}",
                depth,
            )
            for at, (width, depth) in _DIFFUSE_BANDS.items()
        ]
        + [Contamination(lo, hi, f"telluric {gas}", depth) for lo, hi, gas, depth in _TELLURIC]
        + [
            Contamination(at - _SKY_HALF_WIDTH, at + _SKY_HALF_WIDTH, f"sky line {ion}", 1.0)
            for at, ion in _SKY.items()
        ]
    )
)
"""(lower, upper, reason, depth) in observed Å, before instrumental broadening."""


_NEIGHBOURS = np.arange(2, 9)
_SIGNIFICANT = 5.0
# The least share of a feature's depth that the pixels beside its core hold, if it is sampled twice.
_WINGS = 0.25


def find_spikes(spectrum: Spectrum) -> np.ndarray:
    """True for cosmic rays and for hot or dead pixels; never for the core of a stellar line.

    A pixel is compared with the means of pairs of neighbours, which a slope does not disturb.
    """
    flux = spectrum.flux
    spikes = np.zeros(len(flux), dtype=bool)
    stride = max(1, round(spectrum.correlated_pixels / 1.5))  # resampling has smeared each hit
    margin = _NEIGHBOURS[-1] * stride
    if len(flux) <= margin:
        return spikes
    padded, errors = (np.pad(each, margin, mode="reflect") for each in (flux, spectrum.error))

    def beside(values: np.ndarray, offset: int) -> np.ndarray:
        return values[margin + offset :][: len(flux)]

    # A cosmic ray's own counts swell its error, so the neighbours' is used.
    sigma = np.minimum(beside(errors, -4 * stride), beside(errors, 4 * stride))
    sigma = np.maximum(sigma, np.minimum(spectrum.error, 2 * sigma))
    rough = [flux - (beside(padded, -k * stride) + beside(padded, k * stride)) / 2 for k in (3, 5)]
    at = np.flatnonzero(np.maximum(*np.abs(rough)) > 3 * sigma)

    centre, offsets = at[:, None] + margin, _NEIGHBOURS * stride
    pairs = (padded[centre - offsets] + padded[centre + offsets]) / 2
    level = row_medians(pairs)
    excess, noise = flux[at] - level, _SIGNIFICANT * sigma[at]
    structure = 8 * row_medians(np.abs(pairs - level[:, None]))
    hot = excess > np.maximum.reduce([noise, structure, 0.02 * level])
    # The continuum between two lines also stands out, but neither abruptly nor above the rest.
    around = np.clip(at[hot, None] + stride * np.arange(-40, 41), 0, len(flux) - 1)
    envelope = np.sort(flux[around], axis=1)[:, -8]
    drop = flux[at[hot]] - np.maximum(flux[around[:, 39]], flux[around[:, 41]])
    hot[hot] = (flux[at[hot]] > envelope + noise[hot] / 2) | (drop > 0.7 * excess[hot])
    dead = (-excess > noise) & (flux[at] < 0.1 * level)
    if (power := spectrum.resolving_power(spectrum.wavelength[at])) is not None:
        step = np.gradient(spectrum.wavelength)[at]
        sampled = spectrum.wavelength[at] / power > 2 * step
        wing = np.minimum(padded[at + margin - 1], padded[at + margin + 1]) - level
        dead |= sampled & (wing - _WINGS * excess > noise / 2) & (-excess > noise + structure / 2)
    spikes[at[hot | dead]] = True

    for offset in range(-stride, stride + 1):  # the skirts of a hit
        skirt = np.clip(at[hot] + offset, 0, len(flux) - 1)
        spikes[skirt[flux[skirt] - level[hot] > 2.5 * sigma[skirt]]] = True
    return spikes
