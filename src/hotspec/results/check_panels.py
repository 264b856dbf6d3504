"""The figures of `hotspec check`."""

from typing import TYPE_CHECKING

import numpy as np

from hotspec.emulators.flux_errors import VSINI
from hotspec.results import panels
from hotspec.results.panels import Axis, Panel

if TYPE_CHECKING:
    from hotspec.results.check import Check, Profile

_TITLES = ("unbroadened", f"at vsini = {VSINI:g} km/s")
_ERROR = "mean absolute error"
_MOST_MODELS = 5000
_MOST_TIPS = 1000
_MOST_BINS = 1500
_MOST_TILES = 40


def figures(check: "Check") -> dict[str, list[Panel]]:
    found = {
        "plane": _plane(check),
        "profiles": [_profile(check, profile) for profile in check.profiles],
        "wavelength": [_against_wavelength(check)],
        "scree": _scree(check),
    }
    return {name: figure for name, figure in found.items() if figure}


def _model_text(check: "Check", index: int, names: list[str]) -> str:
    labels = ", ".join(
        f"{name} {check.labels[name][index]:.{5 if name == 'teff' else 3}g}" for name in names
    )
    return f"row {check.rows[index]}: {labels}"


def _plane_labels(check: "Check") -> list[str]:
    return sorted(check.labels, key=lambda name: (name != "teff", name != "logg"))[:2]


def _plane(check: "Check") -> list[Panel]:
    """Each model's error across Teff and log g, or across whichever labels come first."""
    errors = np.sum([tally.by_model for tally in check.segments], axis=0) / check.overall.pixels
    # Thinned by rank, so that the worst model is always shown.
    shown = np.argsort(-errors[0])[:: -(-len(check.rows) // _MOST_MODELS)]
    names = _plane_labels(check)
    values = [check.labels[name][shown] for name in names]
    axes = [Axis.around(one, label=name) for name, one in zip(names, values, strict=True)]
    axes = [axis.reversed() if axis.label in ("teff", "logg") else axis for axis in axes]
    scale = Axis.around(errors, label=_ERROR, margin=0, log=True)
    found = []
    for title, error in zip(_TITLES, errors, strict=True):
        few = len(shown) <= _MOST_TIPS
        tips = [f"{_model_text(check, i, names)}, error {error[i]:.1e}" for i in shown if few]
        height = values[1] if len(names) > 1 else error[shown]
        y = axes[1] if len(names) > 1 else Axis.around(errors, label=_ERROR, log=True)
        style = "point" if few else "speck"
        mark = panels.dots(values[0], height, style, shade=error[shown], tips=tips)
        found.append(Panel(title, axes[0], y, [mark], f"mean {error.mean():.1e}", scale=scale))
    return found


def _profile(check: "Check", profile: "Profile") -> Panel:
    wavelength, miss = profile.wavelength, profile.emulated - profile.true
    x = Axis.around(wavelength, label="wavelength (Å)", margin=0)
    model = _model_text(check, int(check.rows.searchsorted(profile.row)), _plane_labels(check))
    first = profile is check.profiles[0]
    marks = [
        panels.curve(wavelength, profile.true, "data", "grid" * first),
        panels.curve(wavelength, profile.emulated, "model", "emulator" * first),
    ]
    below, reach = [panels.horizontal(0), panels.curve(wavelength, miss, "data")], np.abs(miss)
    if profile.sigma is not None:
        below.insert(0, panels.band(wavelength, -profile.sigma, profile.sigma, "band"))
        reach = np.maximum(reach, profile.sigma)
    strip = Panel("", x, Axis.around(reach, -reach, label="error"), below)
    y = Axis.around(profile.true, profile.emulated, label="flux")
    title = f"{profile.line}, {profile.rank}: {np.abs(miss).mean():.1e}"
    return Panel(title, x, y, marks, model, strip)


def _against_wavelength(check: "Check") -> Panel:
    size = -(-check.overall.pixels // _MOST_BINS)
    pieces = []
    for tally in check.segments:
        values = np.vstack([tally.wavelength, tally.by_pixel / len(check.rows)])
        starts = np.arange(0, values.shape[1], size)
        counts = np.diff(starts, append=values.shape[1])
        pieces += [np.add.reduceat(values, starts, axis=1) / counts, np.full((3, 1), np.nan)]
    wavelength, *errors = np.hstack(pieces)
    marks = [
        panels.curve(wavelength, error, style, title)
        for error, style, title in zip(errors, ("data", "model"), _TITLES, strict=True)
    ]
    if lines := check.lines:
        tips = [f"{name}: {line.mae:.1e}" for name, line in lines.items()]
        centres, means = np.transpose([((x.lower + x.upper) / 2, x.mae) for x in lines.values()])
        marks.append(panels.dots(centres, means, "point", "lines, unbroadened", tips=tips))
    x = Axis.around(wavelength, label="wavelength (Å)", margin=0.01)
    heights = np.concatenate([mark.y for mark in marks])
    # Stretches without a line have no error at all.
    y = Axis.around(heights.clip(1e-4 * np.nanmax(heights)), label=_ERROR, log=True)
    note = f"averaged over {size} pixels" if size > 1 else ""
    return Panel("Error against wavelength", x, y, marks, note, wide=True)


def _scree(check: "Check") -> list[Panel]:
    """The variance of each principal component, summed over the tiles and for some of them."""
    spectra = [values for values in check.eigenvalues if values.any()]
    if not spectra:
        return []
    components = np.arange(1, max(map(len, spectra)) + 1)
    total = np.sum([np.pad(one, (0, len(components) - len(one))) for one in spectra], axis=0)
    some = spectra[:: -(-len(spectra) // _MOST_TILES)] if len(spectra) > 1 else []
    marks = [
        panels.curve(components[: len(one)], one, "chain", "" if index else "single tiles")
        for index, one in enumerate(some)
    ]
    marks.append(panels.curve(components, total, "model", "all tiles" if some else ""))
    x = Axis.around(components, label="component")
    share = 100 * total.cumsum() / total.sum()
    y = Axis.around(share, label="% of the variance that is kept")
    return [
        Panel("Eigenvalues", x, Axis.around(total, *some, label="variance", log=True), marks),
        Panel("Cumulative", x, y, [panels.curve(components, share, "model")]),
    ]
