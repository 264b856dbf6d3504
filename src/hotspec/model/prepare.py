"""From a spectrum to the pixels that a model may be compared with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from hotspec.broadening import (
    FWHM_PER_SIGMA,
    SPEED_OF_LIGHT,
    instrument_sigma,
    pixel_edges,
    to_velocity,
)
from hotspec.errors import HotspecError
from hotspec.lines import Range
from hotspec.model.nebula import find_nebular_lines
from hotspec.model.rebin import Pixels, blur, degrade
from hotspec.spectra import Spectrum
from hotspec.spectra.blemishes import CONTAMINATED, Contamination, find_spikes
from hotspec.spectra.continuum import first_continuum

_NOISE_FLOOR = 1e-4  # of the continuum: a noiseless model is still no better than the emulator
_STRETCH = 60.0  # Å; wider than any line
_DARK, _DARK_PIXELS = 0.2, 9  # of the continuum; no optical line of a hot star is so deep
_ULTRAVIOLET = 3000.0  # Å; below it, wind lines do reach zero


class SetAside(NamedTuple):
    lower: float
    upper: float
    reason: str


def _is_shallow_band(band: Contamination) -> bool:
    return band.upper - band.lower > 15 and band.depth < 0.15


SHALLOW_BANDS = tuple(filter(_is_shallow_band, CONTAMINATED))
"""Too wide to mask: the likelihood fits their depth with the continuum instead."""


@dataclass(frozen=True)
class Exposure:
    """One spectrum, normalised, with a pixel for each of its own."""

    spectrum: Spectrum
    pixels: Pixels
    continuum: np.ndarray
    usable: np.ndarray
    set_aside: tuple[SetAside, ...]

    @cached_property
    def good(self) -> Pixels:
        return self.pixels[self.usable]

    @cached_property
    def sharpest(self) -> float:
        """The smallest instrumental σ, in km/s."""
        return float(self.pixels.sigma.min())

    def blurred(self, sigma: float) -> Pixels:
        """The good pixels, as an instrument with a σ of at least `sigma` would see them."""
        return blur(self.good, sigma) if sigma else self.good

    def resolution_element(self, lower: float, upper: float) -> float:
        """The σ in km/s of instrument and pixel together, typical between two values of c ln λ."""
        first, last = np.searchsorted(self.pixels.lower, [lower, upper])
        some = self.pixels[max(first - 1, 0) : last + 1 : 1 + (last - first) // 100]
        return float(np.median(np.hypot(some.sigma, (some.upper - some.lower) / 12**0.5)))

    def renormalised(self, model: np.ndarray) -> "Exposure":
        """With the continuum found again from flux/`model`."""
        continuum = first_continuum(self.spectrum, model)
        valid = continuum > 0
        change = self.continuum / np.where(valid, continuum, self.continuum)
        flux, error = self.pixels.flux * change, self.pixels.error * change
        pixels = replace(self.pixels, flux=flux, error=error)
        return Exposure(
            self.spectrum, pixels, self.continuum / change, self.usable & valid, self.set_aside
        )


def prepare(
    spectrum: Spectrum,
    *,
    masks: Sequence[Range] = (),
    grid_resolution: float | None = None,
    resolutions: Sequence[tuple[Range, float]] = (),
    is_normalised: bool = False,
) -> Exposure:
    """Normalise, set aside what is not the star, and match the data to the grid's resolution.

    `masks` are in observed Å. `resolutions` overrides the spectrum's own within given ranges.
    `is_normalised` vouches for a spectrum that does not show its continuum.
    """
    wavelength = spectrum.wavelength
    power = _resolving_power(spectrum, resolutions)
    is_normalised = is_normalised or spectrum.is_normalised
    continuum = np.ones_like(wavelength) if is_normalised else first_continuum(spectrum)
    usable = continuum > 0
    continuum = np.where(usable, continuum, 1.0)
    error = spectrum.error * np.sqrt(spectrum.correlated_pixels) / continuum
    lower, upper = map(to_velocity, pixel_edges(wavelength))
    pixels = Pixels(
        lower,
        upper,
        spectrum.flux / continuum,
        np.maximum(error, _NOISE_FLOOR),
        instrument_sigma(power, grid_resolution),
    )
    spikes = find_spikes(spectrum)
    usable &= ~spikes
    ranges = [
        *(SetAside(*mask, "masked by the user") for mask in masks),
        *_contaminated(wavelength, power),
        *_runaway_continuum(wavelength, pixels.flux),
        *_unlit(wavelength, pixels),
        *(
            SetAside(*line, "nebular emission")
            for line in find_nebular_lines(pixels[usable], SPEED_OF_LIGHT / np.median(power))
        ),
    ]
    ranges = [cut for cut in ranges if cut.upper > wavelength[0] and cut.lower < wavelength[-1]]
    for cut in ranges:
        usable[slice(*np.searchsorted(wavelength, cut[:2]))] = False
    if grid_resolution and power.max() > grid_resolution and usable.sum() > 1:
        excess = instrument_sigma(grid_resolution) ** 2 - instrument_sigma(power[usable]) ** 2
        pixels.flux[usable] = degrade(
            pixels.centre[usable], pixels.flux[usable], np.sqrt(np.maximum(excess, 0))
        )
    ranges += [SetAside(*run, "cosmic ray or bad pixel") for run in runs(wavelength, spikes)]
    return Exposure(spectrum, pixels, continuum, usable, tuple(sorted(ranges)))


def runs(wavelength: np.ndarray, chosen: np.ndarray) -> list[Range]:
    """The first and last wavelength of each run of `chosen` pixels."""
    changes = np.flatnonzero(np.diff(np.r_[False, chosen, False]))
    return list(zip(wavelength[changes[::2]], wavelength[changes[1::2] - 1], strict=True))


def _resolving_power(spectrum: Spectrum, overrides: Sequence[tuple[Range, float]]) -> np.ndarray:
    wavelength = spectrum.wavelength
    power = spectrum.resolving_power(wavelength)
    if power is None and not overrides:
        raise HotspecError(
            f"{spectrum.source or 'The spectrum'} does not state its resolution; "
            "pass --resolution R or --fwhm Å."
        )
    if power is None:
        power = np.full(len(wavelength), np.median([value for _, value in overrides]))
    for slack in (1 + 600 / SPEED_OF_LIGHT, 1.0):  # ranges are at rest, and the star is not
        for (lower, upper), value in overrides:
            power[(wavelength > lower / slack) & (wavelength < upper * slack)] = value
    return power


def _runaway_continuum(wavelength: np.ndarray, flux: np.ndarray) -> Iterable[SetAside]:
    """Stretches far from 1, as where a polynomial was carried beyond the points that fixed it."""
    stretch = (wavelength - wavelength[0]) // _STRETCH
    firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
    levels = np.array(
        [np.median(part[:: 1 + len(part) // 200]) for part in np.split(flux, firsts[1:])]
    )
    is_long = np.maximum.reduceat(wavelength, firsts) - wavelength[firsts] > _STRETCH / 2
    wild = (levels > 1.4) | ((levels < 0.5) & is_long)  # a short stretch may be a line's core
    for lower, upper in runs(wavelength, np.repeat(wild, np.diff(firsts, append=len(flux)))):
        yield SetAside(lower, np.nextafter(upper, np.inf), "the continuum is far from 1")


def _unlit(wavelength: np.ndarray, pixels: Pixels) -> Iterable[SetAside]:
    """Gaps between detectors and the ends of orders, where they hold noise instead of zeros."""
    highest = pixels.flux + 2 * pixels.error / _DARK_PIXELS**0.5
    dark = (uniform_filter1d(highest, _DARK_PIXELS) < _DARK) & (wavelength > _ULTRAVIOLET)
    for lower, upper in runs(wavelength, maximum_filter1d(dark, 2 * _DARK_PIXELS + 1)):
        yield SetAside(lower, np.nextafter(upper, np.inf), "almost no light")


def _contaminated(wavelength: np.ndarray, power: np.ndarray) -> Iterable[SetAside]:
    """Contaminated ranges as this instrument spreads them, unless it dilutes them away."""
    for band in CONTAMINATED:
        fwhm = band.lower / np.interp(band.lower, wavelength, power)
        half = (band.upper - band.lower) / 2
        if not _is_shallow_band(band) and band.depth * half / np.hypot(half, 2 * fwhm) > 0.01:
            spread = np.hypot(min(half, 2.0), 2.5 * fwhm / FWHM_PER_SIGMA) - min(half, 2.0)
            yield SetAside(band.lower - spread, band.upper + spread, band.reason)
