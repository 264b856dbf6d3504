"""Wavelengths in air and in vacuum."""

import numpy as np

AIR_FROM = 2000.0  # Å; shorter wavelengths are quoted in vacuum
_JOIN = 2.0  # Å over which the 0.65 Å step is spread, so that an ascending axis stays ascending


def vacuum_to_air(wavelength: np.ndarray) -> np.ndarray:
    """The IAU standard conversion (Morton 2000), applied above 2000 Å."""
    s2 = (1e4 / np.maximum(wavelength, AIR_FROM)) ** 2
    refractivity = 8.34254e-5 + 2.406147e-2 / (130 - s2) + 1.5998e-4 / (38.9 - s2)
    return wavelength / (1 + refractivity * np.clip((wavelength - AIR_FROM) / _JOIN, 0, 1))
