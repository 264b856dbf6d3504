"""One model over any wavelengths, outside the windows too."""

from typing import TYPE_CHECKING

import numpy as np

from hotspec.broadening import broaden, to_velocity, to_wavelength
from hotspec.model.rebin import Pixels

if TYPE_CHECKING:  # a simulation needs no JAX
    from hotspec.model.comparison import Problem

_SIGMA_STEP = 1.15  # a changing instrumental width is interpolated between widths this far apart
_MARGINS = np.array([-6000.0, 6000.0])  # km/s; beyond any shift and kernel


def observe(
    wavelength: np.ndarray,
    flux: np.ndarray,
    edges: tuple[np.ndarray, np.ndarray],
    sigma: np.ndarray,
    **stellar: float,
) -> np.ndarray:
    """`broaden` onto pixels, each with its own instrumental `sigma`."""
    low, high = np.hypot(0.1, [sigma.min(), sigma.max()])
    count = int(np.ceil(np.log(high / low) / np.log(_SIGMA_STEP) - 1e-3)) + 1
    widths = np.geomspace(low, high, count) if count > 1 else sigma[:1]
    result = np.zeros(len(sigma))
    for width, node in zip(widths, np.eye(count), strict=True):
        weight = np.interp(sigma**2, widths**2, node)
        if (used := weight > 0).any():
            onto = edges[0][used], edges[1][used]
            needed = to_wavelength(to_velocity([onto[0][0], onto[1][-1]]) + _MARGINS)
            first, last = np.searchsorted(wavelength, needed)
            part = slice(max(first - 2, 0), last + 2)
            result[used] += weight[used] * broaden(
                wavelength[part], flux[part], onto, sigma=width, **stellar
            )
    return result


def model_on(problem: "Problem", values: np.ndarray, exposure: int, pixels: Pixels) -> np.ndarray:
    """The flux of the star, or of both stars, on `pixels`; NaN where the emulator has none."""
    lattice, space = problem.lattice, problem.space
    model, rest = np.full(len(pixels), np.nan), pixels.centre - problem.shifts(values)[0, exposure]
    covered = np.any([(rest > span.lower) & (rest < span.upper) for span in lattice.spans], axis=0)
    if not covered.any():
        return model
    edges = to_wavelength(pixels.lower[covered]), to_wavelength(pixels.upper[covered])
    needed = to_wavelength(rest[covered][[0, -1]] + _MARGINS)
    fluxes = [
        observe(
            *lattice.emulator.predict(line=tuple(needed), **space.labels_of(values, index)),
            edges,
            pixels.sigma[covered],
            vsini=values[star.vsini],
            vmacro=values[star.vmacro],
            rv=values[star.rv[exposure]],
            limb_darkening=problem.limb_darkening,
        )
        for index, star in enumerate(space.stars)
    ]
    model[covered] = fluxes[0]
    if len(fluxes) == 2:
        ratio = values[space.names.index("light_ratio")] * problem.light_tilt(values, edges[0])
        model[covered] = (fluxes[0] + ratio * fluxes[1]) / (1 + ratio)
    return model
