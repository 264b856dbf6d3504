"""The named diagnostic lines, and how users spell lines and wavelength ranges."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hotspec.errors import HotspecError, unknown_name

Range = tuple[float, float]


@dataclass(frozen=True)
class Line:
    """A stretch of spectrum in the star's rest frame, in Å.

    A named line spans its unbroadened profile, and a fit widens it to suit the star. A range that
    the user gave, or a grid's own segment, is `exact`: it is never widened.
    """

    name: str
    lower: float
    upper: float
    ion: str = ""
    exact: bool = False

    @property
    def centre(self) -> float:
        return (self.lower + self.upper) / 2

    @property
    def element(self) -> str:
        """The element as an abundance label, such as "si"; empty for a plain range."""
        return self.ion.partition(" ")[0].lower()


BALMER = {
    "HEPS": 3970.07, "HDELTA": 4101.73, "HGAMMA": 4340.46, "HBETA": 4861.32, "HALPHA": 6562.80,
}  # fmt: skip
_BALMER_HALF_WIDTH = 22.0
_METAL_HALF_WIDTH = 0.35

# Centre and half-width: the diffuse series have Stark wings and forbidden components.
_HELIUM: dict[str, dict[float, float]] = {
    "He I": {
        4009.26: 4, 4026.19: 6, 4120.82: 1.5, 4143.76: 5, 4387.93: 5, 4437.55: 1.5, 4471.48: 6,
        4713.15: 1.5, 4921.93: 5, 5015.68: 1.5, 5047.74: 1.5, 5875.62: 2.5, 6678.15: 2.5,
        7065.19: 2, 7281.35: 2,
    },
    "He II": {4199.83: 6, 4541.59: 7, 4685.70: 5, 5411.52: 8, 6683.20: 3},
}  # fmt: skip

# Air wavelengths. A pair spans a multiplet whose members blend.
_METALS: dict[str, list[float | Range]] = {
    "C II": [3918.97, 3920.68, (4267.00, 4267.26), (5132.95, 5133.28), 5143.49, 5145.16, 5151.08,
             6578.05, 6582.88],
    "C III": [4056.06, (4067.94, 4070.31), 4162.88, 4186.90, 4516.79, (4647.42, 4651.47), 4663.64,
              4665.86, 4673.95, 5272.52, 5695.92, 5826.42],
    "C IV": [5801.33, 5811.98],
    "N II": [3995.00, 4035.08, 4041.31, 4043.53, 4447.03, 4601.48, 4607.15, 4621.39, 4630.54,
             4643.09, 4803.29, (5001.13, 5001.47), 5005.15, 5007.33, 5010.62, 5025.66, 5045.10,
             5666.63, 5676.02, 5679.56, 5710.77, 6482.05],
    "N III": [3998.63, 4003.58, 4097.36, 4379.11, 4510.88, 4514.85, 4518.14, 4523.56, 4527.86,
              4634.13, 4640.64],
    "N IV": [4057.76],
    "O I": [(6155.97, 6158.19)],
    "O II": [3911.96, 3954.36, 4072.16, 4075.86, 4078.84, (4275.55, 4277.90), 4283.72, 4303.83,
             4317.14, 4319.63, 4366.89, 4414.90, 4416.97, 4452.38, 4590.97, 4596.17, 4602.13,
             4609.44, 4661.63, 4676.23, 4699.22, 4705.35, 4906.83, 4941.07, 4943.00, 6721.39],
    "O III": [3961.57, 4073.98, 4081.02, 5268.30, 5508.24, 5592.25],
    "Mg II": [(4481.13, 4481.33)],
    "Si II": [3856.02, 3862.60, 4128.05, 4130.89, 5041.02, 5055.98, 6347.11, 6371.37],
    "Si III": [4552.62, 4567.84, 4574.76, 4716.65, 4813.33, 4819.71, 4828.95, 5739.73],
    "Si IV": [4088.86, 4116.10, 4212.41, 4631.24, 4654.31, 6667.57, 6701.21],
    "Fe III": [4005.01, 4039.16, 4395.75, 4419.60, 4431.00, 5073.89, 5086.71, (5127.37, 5127.63),
               5156.11, 5193.88],
}  # fmt: skip


def _catalogue() -> Iterable[Line]:
    def named(ion: str, lower: float, upper: float) -> Line:
        return Line(f"{ion.replace(' ', '').upper()}{int((lower + upper) / 2)}", lower, upper, ion)

    for name, centre in BALMER.items():
        yield Line(name, centre - _BALMER_HALF_WIDTH, centre + _BALMER_HALF_WIDTH, "H I")
    for ion, profiles in _HELIUM.items():
        for centre, half in profiles.items():
            yield named(ion, centre - half, centre + half)
    for ion, members in _METALS.items():
        for member in members:
            first, last = member if isinstance(member, tuple) else (member, member)
            yield named(ion, first - _METAL_HALF_WIDTH, last + _METAL_HALF_WIDTH)


CATALOGUE = {line.name: line for line in sorted(_catalogue(), key=lambda line: line.centre)}

_GREEK = {"Α": "ALPHA", "Β": "BETA", "Γ": "GAMMA", "Δ": "DELTA", "Ε": "EPS", "EPSILON": "EPS"}


def canonical_name(name: str) -> str:
    """One spelling for "He I 4471", "hei_4471" and "HEI4471", or for "Hγ" and "H-gamma"."""
    plain = re.sub(r"[\s_\-λ]", "", name).upper()
    return re.sub("|".join(_GREEK), lambda letter: _GREEK[letter.group()], plain)


def parse_range(spec: str | Range) -> Range:
    """Two ascending wavelengths from "LO:HI" or from a pair."""
    try:
        lower, upper = (float(end) for end in (spec.split(":") if isinstance(spec, str) else spec))
    except (TypeError, ValueError):
        raise HotspecError(f"{spec!r} is not a range; write LO:HI in Å, as in 4465:4478.") from None
    if not 0 < lower < upper < float("inf"):
        raise HotspecError(f"The range {spec!r} is empty; write LO:HI in Å, with 0 < LO < HI.")
    return lower, upper


def find_line(spec: str | Range, segments: Mapping[str, Range] | None = None) -> Line:
    """The line that `spec` means: a range, one of a grid's `segments`, or a catalogue name.

    The wavelength in a name may be rounded either way: SIIII4553 is SIIII4552.
    """
    if not isinstance(spec, str) or ":" in spec:
        lower, upper = parse_range(spec)
        return Line(f"{lower:g}:{upper:g}", lower, upper, exact=True)
    name = canonical_name(spec)
    listed = _in_catalogue(name)
    for segment, (lower, upper) in (segments or {}).items():
        if canonical_name(segment) == name:
            return Line(segment, lower, upper, listed.ion if listed else "", exact=True)
    if listed is None:
        raise unknown_name("line", name, dict.fromkeys([*(segments or {}), *CATALOGUE]))
    return listed


def _in_catalogue(name: str) -> Line | None:
    if name in CATALOGUE or not (parts := re.fullmatch(r"([A-Z]+)(\d{4}(?:\.\d*)?)", name)):
        return CATALOGUE.get(name)
    ion, wavelength = parts.group(1), float(parts.group(2))
    of_ion = (line for line in CATALOGUE.values() if canonical_name(line.ion) == ion)
    nearest = min(of_ion, key=lambda line: abs(line.centre - wavelength), default=None)
    return nearest if nearest and nearest.lower - 1 < wavelength < nearest.upper + 1 else None
