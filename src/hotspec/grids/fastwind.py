"""Reading the folder of one FASTWIND model: its input, its convergence and its profiles."""

import os
import re
from pathlib import Path

import numpy as np

from hotspec.broadening import SPEED_OF_LIGHT
from hotspec.errors import HotspecError
from hotspec.grids.physics import wind_strength
from hotspec.grids.profile import Profile, ascending
from hotspec.spectra.medium import vacuum_to_air

ELEMENTS = (
    "li", "be", "b", "c", "n", "o", "f", "ne", "na", "mg", "al", "si", "p", "s", "cl", "ar", "k",
    "ca", "sc", "ti", "v", "cr", "mn", "fe", "co", "ni", "cu", "zn",
)  # fmt: skip

_OUTPUT = re.compile(r"OUT\.(?P<line>[\w.+-]+?)(?P<ending>(?:_ESC)?(?:_VTV?\d{3})?)")
_RANGE = re.compile(r"UV_\d+_(?P<upper>\d+)_+(?P<step>[\d.]+)")
# FASTWIND stops one iteration after the largest correction falls below 3e-3, or (version 11) the
# logarithm of the mean one below -3.3. The last iteration may be a little worse.
_LARGEST_CORRECTION, _LOG_MEAN_CORRECTION = 1e-2, -3.0


def _indat_rows(folder: Path) -> list[list[str]]:
    """The values on each line, as Fortran's list-directed input finds them."""
    lines = (folder / "INDAT.DAT").read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [row for line in lines if (row := line.replace(",", " ").split())]


def _number(word: str) -> float:
    value = float(word.lower().replace("d", "e"))
    if not np.isfinite(value):
        raise ValueError(word)
    return value


def read_labels(folder: Path) -> dict[str, float]:
    """The labels in a model's INDAT.DAT, and log Q."""
    places = {
        "teff": (3, 0), "logg": (3, 1), "he": (6, 0), "beta": (5, 3), "vturb": (8, 0),
        "metallicity": (8, 1), "radius": (3, 2), "vinf": (5, 2), "mdot": (5, 0),
    }  # fmt: skip
    try:
        rows = _indat_rows(folder)
        labels = {name: _number(rows[row][column]) for name, (row, column) in places.items()}
        labels["clumping"] = _number(rows[11 if rows[10][0] == "THICK" else 10][0])
        for first, *rest in rows[11:]:
            element = first.strip("'\"").lower()
            # A lone F, with or without a comment, declines the Hopf table: it is not fluorine.
            if element in ELEMENTS and rest and not rest[0][0].isalpha():
                abundance = _number(rest[0])
                labels[element] = abundance if abundance > 0 else abundance + 12
        wind = np.array([labels[name] for name in ("mdot", "radius", "vinf")])
        if wind.min() <= 0:
            raise ValueError(wind)
    except (IndexError, OSError, ValueError):
        raise HotspecError("INDAT.DAT is missing, cut short or malformed") from None
    return labels | {"logq": float(wind_strength(*wind))}


def surface_factor(folder: Path) -> float:
    """Fluxes are written as they are at the wind's outer edge; this takes them to the surface."""
    return _number(_indat_rows(folder)[4][0]) ** 2


def has_converged(folder: Path) -> bool:
    """True, or False if the model has no record of it. Raises if it has not converged."""
    record = folder / "CONVERG"
    if not record.is_file():
        return False
    try:
        last = record.read_text(errors="replace").strip().rpartition("\n")[2].split()
        iteration, largest = int(last[0]), _number(last[1])
        mean = _number(last[2]) if len(last) > 2 else 0
        allowed = sum(map(int, _indat_rows(folder)[1][2:4]))
    except (IndexError, ValueError):
        raise HotspecError("not converged: CONVERG is cut short or malformed") from None
    if iteration >= allowed or (largest > _LARGEST_CORRECTION and mean > _LOG_MEAN_CORRECTION):
        raise HotspecError(
            f"not converged: corrections of {largest:.2g} at iteration {iteration} of {allowed}"
        )
    return True


def file_ending(vmicro: float) -> str:
    """How the names of profiles at this microturbulence end."""
    return f"_VT{int(vmicro):03d}" if vmicro else ""


def microturbulence_of(ending: str) -> float:
    """To the whole km/s below."""
    return float(ending[-3:]) if "_VT" in ending else 0.0


def profile_files(folder: Path) -> dict[str, dict[str, Path]]:
    """The profiles in a folder, by the ending of their names and then by line."""
    files: dict[str, dict[str, Path]] = {}
    for name in sorted(os.listdir(folder)):  # noqa: PTH208 (no Path for each of many other files)
        if (parts := _OUTPUT.fullmatch(name)) and not re.search(r"_VTV?\d{3}", parts["line"]):
            files.setdefault(parts["ending"], {})[parts["line"]] = folder / name
    return files


def read_profile(file: Path, to_surface: float = 1.0) -> Profile | None:
    """The unrotated profile in an OUT file; None if FASTWIND declined to compute it."""
    text = file.read_text(errors="replace")
    rows = [row for line in text.splitlines() if (row := line.split())]
    span = _RANGE.match(file.name.removeprefix("OUT."))
    width = 5 if span else 6  # a range of version 11 has no column x, and no equivalent width
    count = next((i for i, row in enumerate(rows) if len(row) != width), len(rows))
    try:
        wavelength, continuum, flux = np.array([row[-4:-1] for row in rows[:count]], dtype=float).T
        if span:
            whole = count == len(rows) and text.endswith("\n")
            whole &= wavelength.max() >= float(span["upper"]) - 1 - 2 * float(span["step"])
            wavelength = vacuum_to_air(wavelength)
        else:
            # The equivalent width comes last. A row cut after its index has no decimal point.
            whole = len(rows[count]) == 1 and "." in rows[count][0]
            whole &= rows[count - 1][0] == str(count)
    except (IndexError, ValueError):
        whole = False
    if not whole or count < 2:
        raise HotspecError(f"{file.name} is half-written or malformed")
    if not np.isfinite([wavelength, continuum, flux]).all():
        raise HotspecError(f"{file.name} has values that are not finite")
    if not continuum.any():
        return None
    per_angstrom = to_surface * continuum * SPEED_OF_LIGHT * 1e13 / wavelength**2
    return Profile(*ascending(wavelength, flux, per_angstrom))
