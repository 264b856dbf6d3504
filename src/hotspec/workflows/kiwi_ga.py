"""Kiwi-GA's line list and parameter file as settings of a fit, with what they lose on the way."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from hotspec.broadening import SPEED_OF_LIGHT
from hotspec.emulators import Emulator
from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.lines import CATALOGUE, Range
from hotspec.model.parameters import OWN_PARAMETERS
from hotspec.spectra.text_table import read_table

OTHER_INPUTS = ("control.txt", "defaults_fastwind.txt", "radius_info.txt")

_LINE_COLUMNS = "name, resolving power, left, right, RV, x1, y1, x2, y2, weight, step"
_PARAMETER_COLUMNS = "name, min, max, step"
_NAMES = {"yhe": "he", "vrot": "vsini", "micro": "vmicro", "macro": "vmacro", "mdot": "logmdot"}
_SWITCHED_OFF = -1
_WIND_LINES = (CATALOGUE["HALPHA"].centre, CATALOGUE["HEII4685"].centre)

Converted = tuple[dict[str, Any], list[str]]


def _rows(path: FilePath, layout: str) -> list[tuple[str, list[float]]]:
    names, *numbers = read_table(path).values()
    if len(numbers) != layout.count(",") or names.dtype.kind != "U":
        raise HotspecError(f"{path} has {len(numbers) + 1} columns; it needs these: {layout}.")
    for heading, column in zip(layout.split(", ")[1:], numbers, strict=True):
        if column.dtype.kind != "f" or not np.isfinite(column).all():
            raise HotspecError(f"{path} needs a number for {heading} in every row; correct it.")
    return list(zip(names.tolist(), np.transpose(numbers).tolist(), strict=True))


def _covered(emulator: Emulator, lower: float, upper: float) -> Range | None:
    """The longest part of a range that one segment covers."""
    parts = [(max(lower, w[0]), min(upper, w[-1])) for w in emulator.segments.values()]
    start, stop = max(parts, key=lambda part: part[1] - part[0])
    return (start, stop) if start < stop else None


def convert_lines(path: FilePath, emulator: Emulator) -> Converted:
    """`resolution` and `lines`, in the star's rest frame; nothing if no line can be fitted."""
    lines, lost = [], defaultdict(list)
    rows = _rows(path, _LINE_COLUMNS)
    for name, (resolution, left, right, rv, _, y1, _, y2, weight, step) in rows:
        if not (0 < left < right and resolution > 0):
            raise HotspecError(
                f"{path}: {name} needs a positive resolving power and left < right; correct it."
            )
        rest = left * (1 - rv / SPEED_OF_LIGHT), right * (1 - rv / SPEED_OF_LIGHT)
        ends = _covered(emulator, *rest)
        if ends is None:
            lost["Left out, since the emulator does not cover them"].append(name)
        elif weight == 0:
            lost["Left out, since their weight is zero"].append(name)
        elif emulator.notes.wind_free and any(ends[0] < x < ends[1] for x in _WIND_LINES):
            lost["Left out, since the emulator has no wind"].append(name)
        else:
            span = f"{ends[0]:.3f}:{ends[1]:.3f}"
            lines.append({"line": span, "name": name, "resolution": resolution})
            changes = {
                "Cut to what the emulator covers": ends != rest,
                "The velocity only moved the range to the rest frame; one rv is fitted": rv,
                "The renormalisation is dropped, since the continuum is fitted": y1 or y2,
                "The weight is dropped, since the model error is fitted": weight != 1,
                "The wavelength step is dropped; the observed pixels are fitted": step,
            }
            for change in filter(changes.get, changes):
                lost[change].append(name)
    warnings = [f"{change}: {', '.join(names)}." for change, names in lost.items()]
    if not lines:
        return {}, warnings
    usual = Counter(line["resolution"] for line in lines).most_common(1)[0][0]
    for line in lines:
        if line["resolution"] == usual:
            del line["resolution"]
    return {"resolution": usual, "lines": lines}, warnings


def convert_parameters(path: FilePath, emulator: Emulator) -> Converted:
    """`fix` and `prior`, within the emulator's domain."""
    limits = {name: OWN_PARAMETERS[name].limits for name in ("vsini", "vmacro")}
    limits |= emulator.domain.bounds
    by_lower_case = {name.lower(): name for name in limits}
    ranges, seen, absent, warnings = {}, set(), [], []
    for given, (low, high, _) in _rows(path, _PARAMETER_COLUMNS):
        name = by_lower_case.get(given.lower()) or _NAMES.get(given.lower(), given.lower())
        if name in seen or low > high:
            raise HotspecError(f"{path}: {given} must appear once, with min <= max; correct it.")
        seen.add(name)
        if name not in limits:
            absent.append(given)
            continue
        if name in ("vmicro", "vmacro") and low == high == _SWITCHED_OFF:
            low = high = 0.0
        lower, upper = max(low, limits[name][0]), min(high, limits[name][1])
        asked = f"{given} = {low:g}" + (f" to {high:g}" if low < high else "")
        allowed = f"the limits of {name}, {limits[name][0]:g} to {limits[name][1]:g}"
        if lower > upper or (lower == upper and low < high):
            warnings.append(f"{asked} lies outside {allowed}; it is fitted over those instead.")
            continue
        if (lower, upper) != (low, high):
            warnings.append(f"{asked} is cut to {lower:g} to {upper:g} by {allowed}.")
        ranges[name] = lower, upper
    if absent:
        warnings.append(f"Dropped, since the emulator has no such label: {', '.join(absent)}.")
    if unnamed := [name for name in limits if name not in seen]:
        warnings.append(f"Not in the file, so fitted over their whole range: {', '.join(unnamed)}.")
    warnings.append("The parameters' steps are dropped, since they are fitted as continuous.")
    fix = {name: lower for name, (lower, upper) in ranges.items() if lower == upper}
    prior = {name: f"{lo!r}:{hi!r}" for name, (lo, hi) in ranges.items() if lo < hi}
    return {"fix": fix, "prior": prior}, warnings
