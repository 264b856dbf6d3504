"""What a header says of a spectrum: its star, time, resolution, medium and frame."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from hotspec.spectra.column_names import medium_in
from hotspec.spectra.spectrum import Frame

_MJD_ZERO = datetime(1858, 11, 17)
_JD_OF_MJD_ZERO = 2_400_000.5

_RESOLVING_POWER = (
    "SPEC_RES", "SPECRES", "I-RESOL", "RESOLUTION", "RESOLVING_POWER", "RESOLVING POWER",
    "RESOLUTI", "RESPOWER", "RPOWER", "RESOL", "R",
)  # fmt: skip
# Only spectrographs, or settings, with one resolving power.
_INSTRUMENTS = {
    "ELODIE": 42_000, "HERMES": 85_000, "FEROS": 48_000, "HARPS": 115_000, "HARPN": 115_000,
    "TRES": 44_000, "ESPADONS": 65_000, "NARVAL": 65_000, "LIBREESPRIT": 65_000,
    "GIRAFFE L427.2": 6_300, "GIRAFFE L479.7": 7_500, "LAMOST MRS": 7_500, "LAMOST": 1_800,
    "SDSS": 1_900,
}  # fmt: skip
_IN_VACUUM = ("SDSS", "LAMOST", "HST", "CALSPEC", "JWST", "FUSE", "DESI", "ESPRESSO", "MASTAR")

# Velocities in km/s to add to the observed ones.
_CORRECTIONS: dict[str, Frame] = {
    "I-VBAR": "barycentric", "BVCOR": "barycentric", "BERV": "barycentric",
    "BARYCORR": "barycentric", "ESO QC VRAD BARYCOR": "barycentric",
    "ESO QC VRAD HELICOR": "heliocentric", "HELICORR": "heliocentric", "VHELIO": "heliocentric",
    "HELIO_RV": "heliocentric",
}  # fmt: skip
_APPLIED_BY_PIPELINE = ("ESO DRS BERV", "ESO DRS BARYCORR", "OHP DRS BERV", "TNG DRS BERV")


@dataclass(frozen=True)
class Header:
    """Keywords in upper case, from a FITS header, a table's metadata or a text file's comments."""

    values: Mapping[str, Any] = field(default_factory=dict)
    comments: Mapping[str, str] = field(default_factory=dict)

    def __or__(self, other: "Header") -> "Header":
        return Header({**self.values, **other.values}, {**self.comments, **other.comments})

    def text(self, *keys: str) -> str:
        """The first of `keys` that has a value."""
        given = (self.values.get(key) for key in keys)
        return next(filter(None, (str(value).strip() for value in given if value is not None)), "")

    def number(self, *keys: str) -> float | None:
        for key in keys:
            try:
                if np.isfinite(value := float(self.text(key))):
                    return value
            except ValueError:
                continue
        return None

    def says_yes(self, key: str) -> bool:
        return self.text(key).upper() in ("T", "TRUE", "YES", "1", "COMPLETE")

    def is_from(self, origin: str) -> bool:
        """Whether the instrument or survey has every word of `origin`."""
        keys = ("INSTRUME", "I-INSTR", "TELESCOP", "DETECTOR", "MAPKEY", "ESO INS EXP MODE")
        said = re.split(r"[\s_/-]+", " ".join(self.text(key) for key in keys).upper())
        return set(origin.split()) <= set(said)

    @property
    def is_iacob(self) -> bool:
        return any(key in self.values for key in ("I-VBAR", "I-RESOL", "I-INSTR"))

    @property
    def has_log_type(self) -> bool:
        """HERMES and IACOB mark an axis of ln λ in its type, or in the name of the file."""
        named = self.is_iacob and "_log" in self.text("FILE NAME").lower()
        return named or bool(re.search(r"LOG|\bLN", self.text("CTYPE1").upper()))


def star_name(header: Header) -> str:
    return header.text("OBJECT", "TARGNAME", "TARGETID", "DESIG", "OBJNAME", "STAR")


def time_of(header: Header) -> float | None:
    """The MJD, at mid-exposure where the header allows."""
    middle = header.number("MJD_MID", "MJD_OB", "TMID", "MJD-AVG", "MJD-MID", "I-HJD", "BJD", "HJD")
    start = header.number("MJD-OBS", "EXPSTART")
    if start is None and "T" in (date := header.text("DATE-OBS")):
        try:
            start = (datetime.fromisoformat(date).replace(tzinfo=None) - _MJD_ZERO) / timedelta(1)
        except ValueError:
            start = None
    if start is not None and not header.is_from("LAMOST"):  # whose date is the middle
        start += (header.number("EXPTIME") or 0) / 2 / 86_400
    time = middle or start or header.number("MJD", "JD")
    return time - _JD_OF_MJD_ZERO if time and time > _JD_OF_MJD_ZERO else time


def stated_width(header: Header) -> tuple[dict[str, float], list[str]]:
    """`resolution` or `fwhm` as a keyword for `Spectrum`, and a note on where it came from."""
    for key in _RESOLVING_POWER:
        if (power := header.number(key)) and power >= 50:
            return {"resolution": power}, []
    # In a FITS header, a bare FWHM is as likely to be the seeing.
    meant = re.search(r"(?i)angstrom|resolution|Å|\[A\]", header.comments.get("FWHM", "Å"))
    if meant and (fwhm := header.number("FWHM")) and fwhm > 0:
        return {"fwhm": fwhm}, []
    for instrument, nominal in _INSTRUMENTS.items():
        if header.is_from(instrument):
            note = f"Took the nominal resolving power of {instrument} (--resolution)."
            return {"resolution": nominal}, [note]
    return {}, []


def stated_medium(header: Header) -> str | None:
    if medium := medium_in(header.text("AIRORVAC", "MEDIUM", "WAVE_MEDIUM")):
        return medium
    if header.text("VACUUM"):
        return "vacuum" if header.says_yes("VACUUM") else "air"
    return "vacuum" if any(map(header.is_from, _IN_VACUUM)) else None


def frame_of(header: Header) -> tuple[Frame, float, list[str]]:
    """The frame after reading, the km/s still to be added to get there, and notes."""
    system = header.text("SPECSYS", "FRAME").upper()
    if system.startswith(("BARYCENT", "HELIOCEN")):
        return "barycentric" if system[0] == "B" else "heliocentric", 0.0, []
    topocentric = system.startswith("TOPOCENT")
    if not topocentric:
        if header.says_yes("HELIO") or header.says_yes("HELCORR") or header.is_from("SDSS"):
            return "heliocentric", 0.0, []
        if header.number(*_APPLIED_BY_PIPELINE) is not None:
            return "barycentric", 0.0, []

    key = next((key for key in _CORRECTIONS if header.number(key) is not None), None)
    if key is None:
        return "as in the file", 0.0, []
    frame, velocity = _CORRECTIONS[key], header.number(key) or 0.0
    correction = f"{frame} correction of {velocity:+.2f} km/s ({key})"
    state = _state(header, key, velocity, topocentric)
    if state == "due":
        return frame, velocity, [f"Applied the {correction}."]
    if state == "applied":
        return frame, 0.0, [f"The {correction} was already applied."]
    return "as in the file", 0.0, [f"The file does not say that its {correction} is due: left out."]


def _state(header: Header, key: str, velocity: float, topocentric: bool) -> str:
    """Whether a correction is "due", "applied" or "unknown"."""
    # IRAF's dopcor logs each velocity that it takes out, and updates no other keyword.
    logged = [header.text(name).split() for name in header.values if name.startswith("DOPCOR")]
    if logged:
        removed = sum(Header({"V": entry[0]}).number("V") or 0 for entry in logged if entry)
        return "applied" if abs(removed + velocity) < 0.3 else "unknown"
    comment = header.comments.get(key, "").lower()
    if topocentric or re.search(r"not (yet )?applied|to be applied", comment):
        return "due"
    if "applied" in comment:
        return "applied"
    if key == "I-VBAR" or (key == "BVCOR" and header.is_from("HERMES")):
        return "applied" if header.has_log_type or header.is_from("FEROS") else "due"
    return "due" if key == "BERV" and header.is_from("ELODIE") else "unknown"
