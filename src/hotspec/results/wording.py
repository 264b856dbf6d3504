"""How names, units and estimates are written for people, in the terminal and on the page."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hotspec.results.estimates import Estimate

if TYPE_CHECKING:
    from hotspec.results.result import Result

_INTERVALS = {
    "posterior": "Medians, with the 16th and 84th percentiles; limits are at 95%.",
    "covariance": "Best fit, with 1σ errors from the covariance; limits are at 95%.",
    "chi2-cut": "Best fit, with χ²-cut intervals: these are not posterior percentiles.",
}

_MEANINGS = {
    "teff": "effective temperature",
    "logg": "surface gravity",
    "he": "helium, by number",
    "c": "carbon",
    "n": "nitrogen",
    "o": "oxygen",
    "mg": "magnesium",
    "si": "silicon",
    "fe": "iron",
    "vmicro": "microturbulence",
    "logq": "wind strength",
    "beta": "velocity law",
    "vsini": "projected rotation",
    "vmacro": "macroturbulence",
    "rv": "radial velocity",
    "light_ratio": "light of star 2 over star 1",
    "logf": "jitter",
    "loggf": "flux-weighted gravity",
    "radius": "radius",
    "luminosity": "luminosity",
    "mass": "spectroscopic mass",
    "logg_corrected": "log g without rotation",
    "mass_corrected": "mass from that log g",
    "vinf": "terminal wind speed",
    "logmdot": "mass-loss rate",
}
_UNITS = {
    "log10(cm/s2)": "log cm/s²",
    "12+log10(N/N(H))": "12+log X/H",
    "N(He)/N(H)": "He/H",
    "solRad": "R☉",
    "solMass": "M☉",
    "dex(solLum)": "log L☉",
    "dex(solMass/yr)": "log M☉/yr",
}


@dataclass(frozen=True)
class Quoted:
    """An estimate as text. `plus` and `minus` are empty where an error bar would mislead."""

    name: str
    meaning: str
    value: str
    plus: str
    minus: str
    systematic: str
    unit: str
    note: str

    @property
    def error(self) -> str:
        if self.plus == self.minus:
            return self.plus and f"± {self.plus}"
        return f"+{self.plus} -{self.minus}"

    @property
    def text(self) -> str:
        return self.note if self.note == "unconstrained" else f"{self.value} {self.error}".strip()


def unit_text(unit: str) -> str:
    return _UNITS.get(unit, unit)


def axis_label(name: str, unit: str) -> str:
    """A long unit is left to the table: it would not fit under a small panel."""
    return f"{name} ({unit_text(unit)})" if 0 < len(unit_text(unit)) <= 5 else name


def rounded(value: float, error: float) -> str:
    """`value` to the second significant digit of `error`."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{value:.6g}"
    decimals = 1 - math.floor(math.log10(float(f"{error:.1e}")))
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"


def quote(name: str, estimate: Estimate) -> Quoted:
    above, below = estimate.upper - estimate.value, estimate.value - estimate.lower
    scale = (above + below) / 2
    value, plus, minus, note = rounded(estimate.value, scale), "", "", estimate.flag
    if estimate.flag == "measured":
        # A difference below this is the noise of the draws.
        even = abs(above - below) < 0.15 * scale
        plus, minus = (rounded(scale if even else side, scale) for side in (above, below))
        note = ""
    elif estimate.limit is not None:
        value = f"{'<' if estimate.flag == 'upper-limit' else '>'} {rounded(estimate.limit, scale)}"
    elif estimate.flag == "unconstrained":
        value = "–"
    size = estimate.systematic if estimate.flag not in ("fixed", "unconstrained") else None
    systematic = f"± {float(f'{size:.2g}'):g}" if size else ""
    meaning = _MEANINGS.get(name) or _MEANINGS.get(re.sub(r"(_[12])?(_[a-z]{1,2})?$", "", name), "")
    unit = unit_text(estimate.unit)
    return Quoted(name, meaning, value, plus, minus, systematic, unit, note.replace("-", " "))


def run_facts(result: "Result") -> list[str]:
    """How the fit went, in a few words each."""
    facts = [f"method {result.method}", f"{result.seconds:.1f} s"]
    if windows := sum(line.fitted for line in result.lines):
        facts.append(f"{windows} window{'s' * (windows > 1)}")
    if result.min_ess is not None:
        facts.append(f"ESS ≥ {int(result.min_ess)}")
    if evidence := result.outcome.log_evidence:
        facts.append(f"ln Z = {evidence[0]:.2f} ± {evidence[1]:.2f}")
    return facts


def footnotes(result: "Result") -> list[str]:
    """What a reader must know to use the table."""
    notes = [_INTERVALS[result.outcome.intervals]]
    if any(estimate.systematic for estimate in result.estimates.values()):
        notes.append(
            "The systematic is the known error of the models, and is not in the intervals."
        )
    if frames := dict.fromkeys(exposure.frame for exposure in result.exposures):
        notes.append(f"Radial velocities are {' or '.join(frames)}.")
    return notes


def describe(value: Any) -> str:
    """A finding or a setting, as `plain` gives it, on one line."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {describe(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(describe, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.6g}"
    return "–" if value is None else str(value)


def printable(text: str) -> str:
    """Text with its control characters replaced, so that a name cannot drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def spreadsheet_text(text: str) -> str:
    """Text for a spreadsheet: a leading apostrophe keeps `=1+1` from being run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
