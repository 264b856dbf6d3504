"""What an instrument would record of an unbroadened model."""

from collections.abc import Sequence

import numpy as np

from hotspec.broadening import (
    LIMB_DARKENING,
    SPEED_OF_LIGHT,
    doppler_shift,
    instrument_sigma,
    kernel_reach,
    pixel_edges,
    to_velocity,
    to_wavelength,
)
from hotspec.errors import HotspecError
from hotspec.lines import Range
from hotspec.model.parameters import OWN_PARAMETERS
from hotspec.model.priors import require_within
from hotspec.model.whole_spectrum import observe
from hotspec.spectra import Spectrum

PIXELS_PER_FWHM = 3.0
_NO_NOISE = 1e6  # the S/N stated for a noiseless spectrum
_CONTINUUM = 0.01


def simulate(
    wavelength: np.ndarray,
    flux: np.ndarray,
    *,
    covered: Sequence[Range] | None = None,
    grid_resolution: float | None = None,
    resolution: float | None = None,
    fwhm: float | None = None,
    vsini: float = 0.0,
    vmacro: float = 0.0,
    rv: float = 0.0,
    limb_darkening: float = LIMB_DARKENING,
    snr: float | None = None,
    rng: np.random.Generator | None = None,
    name: str = "simulated",
) -> Spectrum:
    """Broaden, shift and bin a model that is known within the `covered` ranges, and add noise.

    There are three pixels to a resolution element, each with the error 1/`snr`. With no resolution
    the model keeps its own sampling, as points and not as pixels.
    """
    stellar = {"vsini": vsini, "vmacro": vmacro, "rv": rv}
    for key, value in stellar.items():
        require_within(key, f"{key}={value:g}", value, value, OWN_PARAMETERS[key].limits)
    parts = []
    for lower, upper in _joined(covered or [(wavelength[0], wavelength[-1])]):
        own = slice(wavelength.searchsorted(lower), wavelength.searchsorted(upper, "right"))
        centres = _pixel_centres(wavelength[own], resolution, fwhm)
        if len(centres) < 2:
            continue
        power = centres / fwhm if fwhm else np.full(len(centres), resolution or np.inf)
        sigma = instrument_sigma(power, grid_resolution)
        # Nothing is known beyond an edge at which the profile has not reached the continuum.
        reach = kernel_reach(vsini, vmacro, sigma.max()) * (
            np.abs(flux[own][[0, -1]] - 1) > _CONTINUUM
        )
        first, last = to_velocity([lower, upper]) + doppler_shift(rv) + reach * [1, -1]
        known = (to_velocity(centres) > first - 1e-6) & (to_velocity(centres) < last + 1e-6)
        edges = pixel_edges(centres) if resolution or fwhm else (centres, centres)
        if known.any():
            observed = observe(
                wavelength[own],
                flux[own],
                (edges[0][known], edges[1][known]),
                sigma[known],
                limb_darkening=limb_darkening,
                **stellar,
            )
            parts.append((centres[known], observed))
    if not parts:
        raise HotspecError("The broadening is wider than the models' range; use less of it.")
    centres, observed = map(np.concatenate, zip(*parts, strict=True))
    if snr:
        observed = observed + (rng or np.random.default_rng()).normal(0, 1 / snr, len(centres))
    sharpest = resolution if fwhm or resolution else grid_resolution
    return Spectrum(
        centres,
        observed,
        np.full(len(centres), 1 / (snr or _NO_NOISE)),
        resolution=sharpest and min(sharpest, grid_resolution or np.inf),
        fwhm=fwhm,
        name=name,
        frame="barycentric",
    )


def _joined(ranges: Sequence[Range]) -> list[Range]:
    joined: list[Range] = []
    for lower, upper in sorted(ranges):
        if joined and lower <= joined[-1][1]:
            lower, upper = joined[-1][0], max(joined.pop()[1], upper)
        joined.append((lower, upper))
    return joined


def _pixel_centres(model: np.ndarray, resolution: float | None, fwhm: float | None) -> np.ndarray:
    if fwhm:
        return np.arange(model[0], model[-1], fwhm / PIXELS_PER_FWHM)
    if resolution:
        step = SPEED_OF_LIGHT / resolution / PIXELS_PER_FWHM
        first, last = to_velocity(model[[0, -1]])
        return to_wavelength(np.arange(first, last, step))
    return model
