"""Narrow emission from gas around the star, found without a model."""

import numpy as np

from hotspec.broadening import to_velocity, to_wavelength
from hotspec.lines import BALMER, Range
from hotspec.model.rebin import Pixels, merge

_TRACERS = (BALMER["HALPHA"], BALMER["HBETA"], BALMER["HGAMMA"], BALMER["HDELTA"])
_HELIUM = (4026.19, 4387.93, 4471.48, 4713.15, 4921.93, 5015.68, 5875.62, 6678.15, 7065.19)
_FORBIDDEN = (3868.76, 3967.47, 4363.21, 4958.91, 5006.84, 6548.05, 6583.45, 6716.44, 6730.82)
_GAS_FWHM = 70.0  # km/s; an H II region's lines are narrower than this, and a disc's are wider
_SEARCH = 550.0  # km/s


def find_nebular_lines(pixels: Pixels, instrument_fwhm: float) -> list[Range]:
    """Observed ranges to mask: every nebular line, if a Balmer core shows a narrow peak."""
    widest = float(np.hypot(_GAS_FWHM, 1.2 * instrument_fwhm))
    for tracer in to_velocity(_TRACERS).tolist():
        near = slice(*np.searchsorted(pixels.lower, tracer + np.array([-2, 2]) * _SEARCH))
        if peak := _narrow_peak(merge(pixels[near], widest / 6), tracer, widest):
            velocity, half_width = peak
            centres = to_velocity([*BALMER.values(), *_HELIUM, *_FORBIDDEN]) + velocity
            ends = to_wavelength(centres - half_width), to_wavelength(centres + half_width)
            return list(zip(*ends, strict=True))
    return []


def _narrow_peak(pixels: Pixels, rest: float, widest: float) -> tuple[float, float] | None:
    """Velocity and half-extent of a significant peak no wider than `widest` at half its height."""
    if len(pixels) < 8:
        return None
    velocity, flux = pixels.centre - rest, pixels.flux
    # Against the top of both flanks, so that the continuum between two lines is no peak.
    apart = np.abs(velocity - velocity[:, None]) / widest
    flank = np.where((apart > 0.6) & (apart < 1.3), flux, -np.inf).max(axis=1)
    height = np.where((np.abs(velocity) < _SEARCH) & np.isfinite(flank), flux - flank, 0)
    top = int(np.argmax(height))
    if height[top] < max(0.03, 5 * pixels.error[top]):
        return None
    # A disc or a wind stays above the continuum well beyond the peak.
    if flank[top] > 1 + 0.25 * max(flux[top] - 1, 0):
        return None
    below = velocity[flux < flux[top] - height[top] / 2] - velocity[top]
    fwhm = below[below > 0].min(initial=widest) - below[below < 0].max(initial=-widest)
    # Out to where a Gaussian of this height falls below half a percent of the continuum.
    extent = fwhm / 2 * np.sqrt(np.log2(2 * height[top] / 0.005))
    return float(velocity[top]), float(extent)
