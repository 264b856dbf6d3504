"""Wavelength units, as files spell them or leave them unsaid."""

import re

import numpy as np

from hotspec.errors import HotspecError

_ANGSTROMS = {
    "å|a|aa|ang|angs|[aå]ngstr(o|ö|oe)me?s?": 1.0,
    "nm|nanomet(er|re)s?": 10.0,
    "[uμ]m|microns?|micromet(er|re)s?": 1e4,
    "mm": 1e7,
    "cm": 1e8,
    "m|met(er|re)s?": 1e10,
}
_SCALED = re.compile(r"(?:10(?:\*\*|\^)?\(?([-+]\d\d?)\)?|(\d*\.?\d+(?:e[-+]?\d\d?)?))?[ *]*(\S+)")

# A unit is recognised by where the axis starts, and the most that it can then reach.
_UNSTATED = (
    ("Å", 900, 3e4, np.inf),
    ("nm", 90, 900, 5500),
    ("Å", 50, 900, np.inf),
    ("µm", 0.09, 1, 40),
    ("m", 9e-8, 3e-6, 1e-4),
    ("log", 3, 4, 4.5),
    ("log", 7, 9.2, 10.3),
)


def angstroms_in(unit: str) -> float | None:
    """The Å in one `unit`, such as "nm", "0.1 nm" or "10**-10 m"; None if it is not a length."""
    if not (parts := _SCALED.fullmatch(unit.strip().casefold())):
        return None
    exponent, factor, name = parts.groups()
    scale = 10.0 ** int(exponent) if exponent else float(factor or 1)
    sizes = (size for spelling, size in _ANGSTROMS.items() if re.fullmatch(spelling, name))
    return next((round(scale * size, 12) or None for size in sizes), None)


def _extent(axis: np.ndarray) -> tuple[float, float]:
    usable = axis[np.isfinite(axis) & (axis > 0)]
    return (usable.min(), usable.max()) if usable.size else (np.nan, np.nan)


def evident_unit(axis: np.ndarray) -> str | None:
    """The one unit in which `axis` could be a stellar spectrum's; "log" for a logarithm of Å."""
    first, last = _extent(axis)
    fits = (unit for unit, low, high, most in _UNSTATED if low <= first < high and last < most)
    return next(fits, None) if first < last else None


def undo_logarithm(axis: np.ndarray) -> np.ndarray:
    """10**axis or e**axis: for wavelengths in Å or nm, only one of them is ever credible."""
    return np.exp(axis * (1 if _extent(axis)[0] > 5 else np.log(10)))


def in_angstroms(axis: np.ndarray, unit: str | None) -> tuple[np.ndarray, list[str]]:
    """`axis` in Å, and a note if its unit was not stated or not Å."""
    notes = []
    if unit is None or angstroms_in(unit) is None:
        unit = evident_unit(axis)
        spoken = "logarithms of Å" if unit == "log" else unit
        notes.append(f"No wavelength unit is stated; took {spoken} from the values (--unit).")
    elif angstroms_in(unit) != 1:
        notes.append(f"Converted the wavelengths from {unit}.")
    converted = undo_logarithm(axis) if unit == "log" else axis * (angstroms_in(unit or "") or 0)
    if not 10 < _extent(converted)[0] < 1e6:
        first, last = _extent(axis)
        raise HotspecError(
            f"The axis runs from {first:g} to {f'{last:g} {unit}' if unit else f'{last:g}'}, "
            "which are not the wavelengths of a stellar spectrum; check the file, or give "
            "--unit or --wavelength-column."
        )
    return converted, notes
