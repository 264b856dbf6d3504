"""Wavelength units, as files spell them."""

import re

_ANGSTROMS = {
    "å|a|aa|ang|angs|[aå]ngstr(o|ö|oe)me?s?": 1.0,
    "nm|nanomet(er|re)s?": 10.0,
    "[uμ]m|microns?|micromet(er|re)s?": 1e4,
    "mm": 1e7,
    "cm": 1e8,
    "m|met(er|re)s?": 1e10,
}
_SCALED = re.compile(r"(?:10(?:\*\*|\^)?\(?([-+]\d\d?)\)?|(\d*\.?\d+(?:e[-+]?\d\d?)?))?[ *]*(\S+)")


def angstroms_in(unit: str) -> float | None:
    """The Å in one `unit`, such as "nm", "0.1 nm" or "10**-10 m"; None if it is not a length."""
    if not (parts := _SCALED.fullmatch(unit.strip().casefold())):
        return None
    exponent, factor, name = parts.groups()
    scale = 10.0 ** int(exponent) if exponent else float(factor or 1)
    sizes = (size for spelling, size in _ANGSTROMS.items() if re.fullmatch(spelling, name))
    return next((round(scale * size, 12) or None for size in sizes), None)
