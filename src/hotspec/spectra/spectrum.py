"""An observed spectrum, ready to be compared with a model."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from hotspec.errors import HotspecError, unknown_name
from hotspec.spectra.pixels import tidy

Frame = Literal["as in the file", "barycentric", "heliocentric"]
MAX_PIXELS = 10_000_000


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Spectrum:
    """Good pixels only, in Å and air, strictly ascending, with the flux in its own scale.

    Takes arrays or quantities, in any order; rows of a 2-D array are echelle orders. Without
    `error`, the errors are estimated from the flux. `resolution` is λ/FWHM, as one number or one
    for each pixel; `fwhm` is a constant width in Å; `time` is an MJD.
    """

    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    """The standard deviation of one pixel."""
    correlated_pixels: float
    """How many pixels make one independent sample: a mean over many has this times the variance."""
    resolution: float | np.ndarray | None
    fwhm: float | None
    name: str
    source: str
    frame: Frame
    time: float | None
    notes: tuple[str, ...]
    """What was assumed, and what was changed, in reading it."""

    def __init__(
        self,
        wavelength: ArrayLike,
        flux: ArrayLike,
        error: ArrayLike | None = None,
        *,
        resolution: ArrayLike | None = None,
        fwhm: float | None = None,
        name: str = "",
        source: str = "",
        frame: Frame = "as in the file",
        time: float | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        if frame not in get_args(Frame):
            raise unknown_name("frame", frame, get_args(Frame))
        axis = plain_numbers(wavelength, "wavelength", "Angstrom")
        require_size(axis.size)
        values = plain_numbers(flux, "flux", shape=axis.shape)
        if error is not None:
            error = plain_numbers(error, "error", getattr(flux, "unit", None), axis.shape).ravel()
        pixels, correlated, done = tidy(axis.ravel(), values.ravel(), error)
        for column in pixels:
            column.flags.writeable = False
        vars(self).update(
            pixels._asdict(),
            **_width(resolution, fwhm, axis, pixels.wavelength),
            correlated_pixels=correlated,
            name=name,
            source=source,
            frame=frame,
            time=time,
            notes=(*notes, *done),
        )

    def __repr__(self) -> str:
        span = f"{self.wavelength[0]:.1f}–{self.wavelength[-1]:.1f} Å"
        return f"<Spectrum {self.name!r}: {span}, {len(self.flux):,} pixels>"

    def with_resolution(
        self, resolution: ArrayLike | None = None, fwhm: float | None = None
    ) -> "Spectrum":
        """The same pixels with another instrumental width; unchanged if neither is given."""
        if resolution is None and fwhm is None:
            return self
        other = copy.copy(self)
        vars(other).update(_width(resolution, fwhm, self.wavelength, self.wavelength))
        return other

    def in_frame(self, frame: Frame | None) -> "Spectrum":
        """The same pixels, declared to be in `frame` already; unchanged if it is None."""
        if frame is None:
            return self
        other = copy.copy(self)
        vars(other).update(frame=frame)
        return other

    def resolving_power(self, wavelength: ArrayLike) -> np.ndarray | None:
        """λ/FWHM at `wavelength`, or None if it is not known."""
        at = np.asarray(wavelength, dtype=float)
        if self.fwhm is not None:
            return at / self.fwhm
        if isinstance(self.resolution, np.ndarray):
            return np.asarray(np.interp(at, self.wavelength, self.resolution))
        return None if self.resolution is None else np.full(at.shape, self.resolution)

    def describe_resolution(self) -> str:
        if self.fwhm is not None:
            return f"FWHM {self.fwhm:g} Å"
        if isinstance(self.resolution, np.ndarray):
            low, high = np.quantile(self.resolution, [0.02, 0.98])
            return f"R {low:,.0f} to {high:,.0f}, varying with wavelength"
        return "unknown" if self.resolution is None else f"R {self.resolution:,.0f}"

    @cached_property
    def is_normalised(self) -> bool:
        """Whether the continuum lies at 1 throughout, give or take a few percent."""
        # Ultraviolet blanketing and the Earth's bands hide the continuum of any spectrum.
        optical = (self.wavelength > 3900) & (self.wavelength < 6800)
        used = np.flatnonzero(optical if optical.sum() > 50 else self.wavelength)
        pieces = int(np.clip(np.ptp(self.wavelength[used]) // 100, 3, max(3, len(used) // 20)))
        parts = np.array_split(used[:: len(used) // 20_000 + 1], pieces)
        # Noise lifts the 84th percentile by one sigma, and lines hardly lower it.
        offset = np.array([np.quantile(self.flux[p] - self.error[p], 0.84) - 1 for p in parts])
        blue, _, red = (np.median(third) for third in np.array_split(offset, 3))
        level = abs(np.median(offset)) < 0.035 and abs(red - blue) < 0.04
        return bool(level and np.quantile(np.abs(offset), 0.9, method="lower") < 0.06)


def too_large() -> HotspecError:
    return HotspecError(
        f"The spectrum is above the limit of {MAX_PIXELS:,} pixels; "
        "cut it to the range that you need, or bin it."
    )


def require_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise too_large()


def plain_numbers(
    values: Any, what: str, unit: Any = None, shape: tuple[int, ...] | None = None
) -> np.ndarray:
    """Plain floats, in `unit` if `values` carries one, with NaN where it is masked."""
    try:
        numbers = np.asarray(values, dtype=float)
        if unit is not None and str(getattr(values, "unit", None) or ""):
            from astropy.units import spectral

            numbers = np.asarray(values.unit.to(unit, numbers, spectral()))
        if np.any(mask := getattr(values, "mask", False)):
            numbers = np.where(mask, np.nan, numbers)
    except (TypeError, ValueError) as problem:
        raise HotspecError(f"The {what} cannot be used ({problem}); give an array.") from None
    try:
        return numbers if shape is None else np.broadcast_to(numbers, shape)
    except ValueError:
        raise HotspecError(
            f"The {what} has shape {numbers.shape} and the wavelength {shape}; they must match."
        ) from None


def _width(
    resolution: Any, fwhm: Any, given_at: np.ndarray, wavelength: np.ndarray
) -> dict[str, Any]:
    """The checked `resolution` and `fwhm` fields; a curve moves from `given_at` to `wavelength`."""
    if resolution is not None and fwhm is not None:
        raise HotspecError("Both a resolution and a FWHM were given; give one of them.")
    if np.ndim(resolution):
        curve = plain_numbers(resolution, "resolution", shape=given_at.shape)
        known = np.isfinite(given_at) & np.isfinite(curve) & (curve > 0)
        if not known.any():
            raise HotspecError("The resolution has no positive value; give λ/FWHM.")
        order = np.argsort(given_at[known], kind="stable")
        curve = np.interp(wavelength, given_at[known][order], curve[known][order])
        curve.flags.writeable = False
        return {"resolution": curve, "fwhm": None}
    fields = {"resolution": resolution, "fwhm": fwhm}
    for what, value in fields.items():
        if value is not None:
            fields[what] = float(
                plain_numbers(value, what, "Angstrom" if what == "fwhm" else None, ())
            )
            if not 0 < fields[what] < np.inf:
                raise HotspecError(f"The {what} is {value}; give a positive, finite number.")
    return fields
