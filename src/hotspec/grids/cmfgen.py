"""Reading CMFGEN's output: obs_fin and obs_cont, and the summary MOD_SUM."""

import re
from pathlib import Path

import numpy as np

from hotspec.broadening import SPEED_OF_LIGHT
from hotspec.errors import HotspecError
from hotspec.grids.physics import wind_strength
from hotspec.grids.profile import ascending
from hotspec.spectra.medium import vacuum_to_air

_FREQUENCIES = re.compile(r"\s*Continuum Frequencies\s*\(\s*(\d+)\s*\)")
_INTENSITY = "Observed intensity (Janskys)"
_BARE_EXPONENT = re.compile(r"(?<=\d)(?=[-+]\d{3}\b)")  # Fortran drops the E from E-100 on
_KILOPARSEC = 3.0856776e21 / 6.957e10  # R☉
_SPECIES = {"CARB": "c", "NIT": "n", "OXY": "o", "MAG": "mg", "SIL": "si", "IRON": "fe"}


def is_cmfgen(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_FREQUENCIES.match(stream.read(200).decode(errors="replace")))


def read_flux(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Wavelength, and flux at 1 kpc in erg/s/cm²/Å."""
    text = file.read_text(errors="replace")
    head, _, tail = text.partition(_INTENSITY)
    try:
        if not (heading := _FREQUENCIES.match(head)):
            raise ValueError(file)
        count = int(heading[1])
        # Other quantities may follow the intensities; the line's end proves the last one whole.
        words = _BARE_EXPONENT.sub("E", tail.rpartition("\n")[0]).split(maxsplit=count)[:count]
        frequency, jansky = np.array([head[heading.end() :].split(), words], dtype=float)
    except ValueError:
        raise HotspecError(f"{file} is half-written or malformed") from None
    vacuum = SPEED_OF_LIGHT * 1e-2 / frequency  # from units of 1e15 Hz
    wavelength, flux = ascending(vacuum, jansky * 1e-23 * frequency * 1e15 / vacuum)
    return vacuum_to_air(wavelength), flux


def read_labels(folder: Path) -> dict[str, float]:
    """The labels in MOD_SUM, with temperature, gravity and radius at an optical depth of 2/3."""
    file = folder / "MOD_SUM"
    text = file.read_text(errors="replace")

    def value(name: str, within: str = text) -> float:
        return float(re.findall(rf"{name}\s*=?\s*([-+\d.E]+)", within)[0])

    try:
        surface = re.findall(r"Tau=6\.667E-01.*", text)[0]
        hydrogen = value(r"\bHYD\s")
        labels = {
            "teff": value(r"Teff\(K\)", surface),
            "logg": value("Log g", surface),
            "he": value(r"\bHE\s") / hydrogen,
            "beta": value("Beta1"),
            "radius": value("/Rsun", surface),
            "vinf": value("Vinf1"),
            "mdot": value("Mdot"),
        }
        for species, name in _SPECIES.items():
            if fraction := value(rf"\b{species}\s"):
                labels[name] = float(12 + np.log10(fraction / hydrogen))
    except (IndexError, ValueError, ZeroDivisionError):
        raise HotspecError(f"{file} lacks a label; give a table of them with --labels") from None
    wind = np.array([labels[name] for name in ("mdot", "radius", "vinf")])
    return labels | {"logq": float(wind_strength(*wind))}


def surface_factor(folder: Path) -> float | None:
    """What takes a flux at 1 kpc to the star's surface, if the radius is on record."""
    try:
        return (_KILOPARSEC / read_labels(folder)["radius"]) ** 2
    except (HotspecError, OSError):
        return None
