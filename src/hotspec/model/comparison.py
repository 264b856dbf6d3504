"""Data and forward model side by side, on the pixels of the chosen windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotspec.broadening import LIMB_DARKENING, doppler_shift, to_wavelength
from hotspec.errors import HotspecError
from hotspec.lines import Line
from hotspec.model.forward import Forward, Mixing, build_star, panel_depths, star_depths
from hotspec.model.lattice import Lattice
from hotspec.model.panels import Reach
from hotspec.model.parameters import Space
from hotspec.model.prepare import Exposure
from hotspec.model.rebin import Pixels, merge
from hotspec.model.windows import Window

VARIANCE_PER_VSINI2 = 0.225  # of the rotation kernel, with limb darkening 0.6
VARIANCE_PER_VMACRO2 = 0.25
LIGHT_RATIO_AT = 4500.0  # Å
_FEWEST_PIXELS = 3
_SECOND_RADIATION_CONSTANT = 1.438777e8  # Å K


@dataclass(frozen=True)
class Problem:
    """What is to be fitted. Without `lines`, the default ones are chosen to suit the star."""

    lattice: Lattice
    exposures: tuple[Exposure, ...]
    space: Space
    lines: tuple[Line, ...] | None = None
    limb_darkening: float = LIMB_DARKENING
    constant_light_ratio: bool = False

    @cached_property
    def instrument(self) -> np.ndarray:
        """For each exposure, the typical σ of instrument and pixel together, in km/s."""
        spans = self.lattice.spans
        return np.array(
            [one.resolution_element(spans[0].lower, spans[-1].upper) for one in self.exposures]
        )

    def thermal_sigma(self, values: np.ndarray, star: int) -> float:
        """The least σ of unbroadened lines: iron's thermal width, and microturbulence."""
        return float(np.hypot(2.0, 0.55 * self.space.labels_of(values, star).get("vmicro", 0.0)))

    def line_sigma(self, values: np.ndarray) -> np.ndarray:
        """(stars, exposures): the σ of the narrowest lines as observed."""
        own = [
            VARIANCE_PER_VSINI2 * values[star.vsini] ** 2
            + VARIANCE_PER_VMACRO2 * values[star.vmacro] ** 2
            + self.thermal_sigma(values, index) ** 2
            for index, star in enumerate(self.space.stars)
        ]
        return np.sqrt(np.add.outer(own, self.instrument**2))

    def shifts(self, values: np.ndarray) -> np.ndarray:
        """(stars, exposures): Doppler shifts in c ln λ."""
        return np.array([doppler_shift(values[star.rv]) for star in self.space.stars])

    def light_tilt(self, values: np.ndarray, wavelength: np.ndarray) -> np.ndarray:
        """A binary's light ratio at `wavelength`, relative to that at 4500 Å."""
        at = np.r_[wavelength, LIGHT_RATIO_AT]
        first, second = (self._continuum(values, star, at) for star in (0, 1))
        return (second / first)[:-1] / (second / first)[-1]

    def _continuum(self, values: np.ndarray, star: int, wavelength: np.ndarray) -> np.ndarray:
        labels = self.space.labels_of(values, star)
        own = self.lattice.emulator.continuum(list(labels.values()), wavelength)
        if self.constant_light_ratio or (own is None and "teff" not in labels):
            return np.ones_like(wavelength)
        if own is None:  # a blackbody, less the factor that cancels in a ratio
            return 1 / np.expm1(_SECOND_RADIATION_CONSTANT / (wavelength * labels["teff"]))
        return own


class Linearised(NamedTuple):
    """The model at one point, with derivatives by the coordinates of `Space.to_working`."""

    values: np.ndarray
    flux: np.ndarray
    depths: np.ndarray
    """(stars, pixels)"""
    jacobian: np.ndarray
    """(pixels, parameters), fixed ones too."""


class Comparison:
    """Bins in order of window, then exposure, and a forward model for them that holds in a box.

    `reaches` is by star, then exposure. The windows are placed by the velocities in `values`.
    Data are first blurred to `blur_sigma`, and are merged into bins unless `binned` is false.
    """

    def __init__(
        self,
        problem: Problem,
        windows: Sequence[Window],
        values: np.ndarray,
        reaches: Sequence[Sequence[Reach]],
        *,
        blur_sigma: float = 0.0,
        binned: bool = True,
    ) -> None:
        self.problem, self.space = problem, problem.space
        self.reaches, self.blur_sigma = reaches, blur_sigma
        frames = problem.shifts(values).mean(axis=0)
        parts, places = [], []
        for index, exposure in enumerate(problem.exposures):
            width = min(star[index].step for star in reaches) if binned else 0.0
            bins, window = _bins(exposure, windows, frames[index], blur_sigma, width)
            parts.append(bins)
            places.append(window)
        exposure_of = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        order = np.argsort(np.concatenate(places), kind="stable")
        kept, self.window = np.unique(np.concatenate(places)[order], return_inverse=True)
        self.windows = [windows[index] for index in kept]
        self.bins, self.exposure = Pixels.join(parts)[order], exposure_of[order]
        self.rest = self.bins.centre - frames[self.exposure]
        self.starts = np.flatnonzero(np.diff(self.window, prepend=-1))
        self.slices = list(map(slice, self.starts, [*self.starts[1:], len(order)]))

        built = [
            build_star(problem.lattice, star, parts, reach)
            for star, reach in zip(self.space.stars, reaches, strict=True)
        ]
        stars, rows, self.tiles = zip(*built, strict=True)
        mixing = Mixing(exposure_of.astype(np.int32), np.array(rows)).select(order)
        if len(stars) == 2:
            tilt = problem.light_tilt(values, to_wavelength(self.bins.centre))
            place = np.array(self.space.names.index("light_ratio"))
            mixing = mixing._replace(light_ratio=place, tilt=tilt[:, None].astype(np.float32))
        self.forward = Forward(stars, mixing, np.float32(problem.limb_darkening))

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The part of the prior in which the forward model holds."""
        lower, upper = self.space.lower.copy(), self.space.upper.copy()
        for star, reaches in zip(self.space.stars, self.reaches, strict=True):
            upper[star.vsini], upper[star.vmacro] = reaches[0].vsini, reaches[0].vmacro
            lower[star.rv], upper[star.rv] = np.transpose([reach.rv for reach in reaches])
        return lower, upper

    def line_sigma(self, values: np.ndarray) -> np.ndarray:
        """(stars, pixels): the σ of the narrowest lines in these bins."""
        extra = np.maximum(self.blur_sigma**2 - self.problem.instrument**2, 0)
        return np.sqrt(self.problem.line_sigma(values) ** 2 + extra)[:, self.exposure]

    def depths(
        self, values: np.ndarray, coefficients: list[np.ndarray] | None = None
    ) -> np.ndarray:
        """(stars, pixels, batch): each star's part of 1 − flux, for (batch, parameters)."""
        values = values.astype(np.float32)
        outputs = panel_depths(self.forward, values, coefficients)
        return np.array(star_depths(self.forward.mixing, outputs, values), dtype=float)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """(pixels, batch): data minus model."""
        return (self.bins.flux - 1)[:, None] + self.depths(values).sum(axis=0)

    def linearise(self, values: np.ndarray) -> Linearised:
        """By differences: one batch through the model costs less than compiling its derivative."""
        space = self.space
        here = space.to_working(values)
        steps = 0.004 * np.diff([space.to_working(limit) for limit in space.extent], axis=0)[0]
        for star, sigma in zip(space.stars, self.problem.line_sigma(values), strict=True):
            width = max(sigma.min(), self.blur_sigma)
            steps[star.rv], steps[[star.vsini, star.vmacro]] = 0.02 * width, 0.06 * width**2
        steps = np.where(here + steps > space.to_working(space.extent[1]), -steps, steps)
        depths = self.depths(space.from_working(here + np.vstack([0 * steps, np.diag(steps)])))
        total = depths.sum(axis=0)
        return Linearised(
            values, 1 - total[:, 0], depths[..., 0], (total[:, :1] - total[:, 1:]) / steps
        )


def _bins(
    exposure: Exposure, windows: Sequence[Window], frame: float, blur_sigma: float, width: float
) -> tuple[Pixels, np.ndarray]:
    """An exposure's bins within the windows, and the window of each."""
    edges = np.ravel([(window.lower, window.upper) for window in windows]) + frame

    def window_of(pixels: Pixels) -> np.ndarray:
        position = np.searchsorted(edges, pixels.centre)
        return np.where(position % 2, position // 2, -1)

    pixels = exposure.blurred(blur_sigma)
    pixels = pixels[window_of(pixels) >= 0]
    window = window_of(pixels)
    populous = np.bincount(window)[window] >= _FEWEST_PIXELS
    bins = merge(pixels[populous], width, window[populous])
    if not len(bins):
        spectrum = exposure.spectrum
        raise HotspecError(
            f"{spectrum.source or 'The spectrum'} ({spectrum.wavelength[0]:.0f}-"
            f"{spectrum.wavelength[-1]:.0f} Å) has no usable pixel in any line to fit; "
            "check the wavelength unit, --lines and --mask, or use an emulator for that range."
        )
    return bins, window_of(bins)
