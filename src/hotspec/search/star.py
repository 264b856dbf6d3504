"""A spectrum as the pixels that a grid is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hotspec.broadening import instrument_sigma, to_velocity
from hotspec.errors import HotspecError
from hotspec.lines import Range
from hotspec.model.prepare import SetAside, prepare
from hotspec.model.rebin import Pixels, degrade
from hotspec.spectra import Spectrum
from hotspec.spectra.blemishes import CONTAMINATED

_GAP, _CUT_OUT = 1000.0, 10_000.0  # km/s; a piece this narrow may not show its continuum
_NEAR_ONE = (0.6, 1.4)
_NEBULAR = "nebular emission"


@dataclass(frozen=True)
class Star:
    """Normalised pixels, with the errors of the file."""

    pixels: Pixels
    was_normalised: bool
    correlated_pixels: float
    set_aside: tuple[SetAside, ...]
    suspect: dict[int, tuple[SetAside, ...]]
    """Ranges, still among the `pixels`, where gas may absorb (+1) or emit (−1)."""

    def without(self, *signs: int) -> "Star":
        """With those suspect ranges set aside."""
        cuts = tuple(cut for sign in signs for cut in self.suspect[sign])
        return replace(
            self,
            pixels=self.pixels[~within(self.pixels, cuts)],
            set_aside=self.set_aside + cuts,
            suspect={sign: some for sign, some in self.suspect.items() if sign not in signs},
        )


def within(pixels: Pixels, ranges: Sequence[SetAside]) -> np.ndarray:
    inside, centre = np.zeros(len(pixels), bool), pixels.centre
    for cut in ranges:
        inside[slice(*np.searchsorted(centre, to_velocity(cut[:2])))] = True
    return inside


def _is_normalised_cut_out(spectrum: Spectrum) -> bool:
    """Whether it is only windows round lines, whose edges lie near 1 but may be in the wings."""
    velocity = to_velocity(spectrum.wavelength)
    pieces = np.split(np.arange(len(velocity)), np.flatnonzero(np.diff(velocity) > _GAP) + 1)
    if any(np.ptp(velocity[piece]) > _CUT_OUT for piece in pieces):
        return False
    edges = [np.r_[p[: len(p) // 8 + 1], p[-len(p) // 8 :]] for p in pieces]
    levels = [np.median(spectrum.flux[edge]) for edge in edges]
    return bool(_NEAR_ONE[0] < min(levels) and np.median(levels) < _NEAR_ONE[1])


def prepare_star(spectrum: Spectrum, masks: Sequence[Range], grid_resolution: float | None) -> Star:
    normalised = spectrum.is_normalised or _is_normalised_cut_out(spectrum)
    exposure = prepare(spectrum, masks=masks, is_normalised=normalised)
    signs = {band.reason: 1 for band in CONTAMINATED} | {_NEBULAR: -1}
    cuts = {
        sign: tuple(cut for cut in exposure.set_aside if signs.get(cut.reason, 0) == sign)
        for sign in (1, -1, 0)
    }
    wavelength, usable = spectrum.wavelength, exposure.usable.copy()
    for sign, some in cuts.items():
        for lower, upper, _ in some:
            usable[wavelength.searchsorted(lower) : wavelength.searchsorted(upper, "right")] = sign
    pixels = exposure.pixels[usable]
    if len(pixels) < 2:
        raise HotspecError("The masks leave nothing of the spectrum; mask less.")
    # Whichever of star and grid is the sharper is smoothed to match the other.
    excess = instrument_sigma(grid_resolution or np.inf) ** 2 - pixels.sigma**2
    flux = pixels.flux
    if excess.max() > 0:
        flux = degrade(pixels.centre, flux, np.sqrt(np.maximum(excess, 0)))
    error = pixels.error / np.sqrt(spectrum.correlated_pixels)
    pixels = replace(pixels, flux=flux, error=error, sigma=np.sqrt(np.maximum(-excess, 0)))
    return Star(pixels, normalised, spectrum.correlated_pixels, cuts.pop(0), cuts)
