"""The plain records that a fit hands to its result."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Parameter:
    """A fitted parameter with the ends of its prior, or a fixed one with its value."""

    name: str
    unit: str
    lower: float
    upper: float
    fixed: float | None = None
    systematic: float | None = None
    """The emulator's known systematic error for this star, in `unit`."""


@dataclass(frozen=True)
class LineFit:
    """Data and model in one window, divided by the fitted continuum, at observed wavelengths."""

    name: str
    """The lines in the window, such as "HGAMMA + OII4319"."""
    exposure: int
    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    model: np.ndarray
    band: np.ndarray
    """The model's one-sigma uncertainty: posterior spread and line-to-line model error."""
    used: np.ndarray
    """False for pixels that were set aside."""
    fitted: bool = True
    """False for a line that is only checked, such as Hα with a wind-free emulator."""


@dataclass(frozen=True)
class LineAbundance:
    """The abundance from one line alone, with every other parameter held at its best value."""

    line: str
    ion: str
    wavelength: float
    equivalent_width: float
    """mÅ."""
    abundance: float
    error: float


@dataclass(frozen=True)
class Exclusion:
    """Observed wavelengths that were left out of the fit, and why."""

    exposure: int
    lower: float
    upper: float
    reason: str


@dataclass(frozen=True)
class ExposureInfo:
    """What a result remembers of one input spectrum."""

    name: str
    source: str
    resolution: str
    frame: str
    """The frame of `rv`: "barycentric", "heliocentric", or "as in the file" when not known."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""
