"""The atmosphere code's own model at a fit's parameters, laid over the data and the emulator."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table
from rich.text import Text

from hotspec.broadening import LIMB_DARKENING, SPEED_OF_LIGHT, instrument_sigma, pixel_edges
from hotspec.emulators.overlap import Overlaps
from hotspec.errors import HotspecError
from hotspec.grids.profile import Profile
from hotspec.model.whole_spectrum import observe
from hotspec.results import panels
from hotspec.results.plain import plain
from hotspec.results.records import LineFit
from hotspec.results.result import Result
from hotspec.results.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Overlay:
    result: Result
    """The fit, with only the windows that the code's profiles cover."""
    labels: Mapping[str, float | str]
    computed: tuple[np.ndarray, ...]
    """The code's model on the pixels of each window; NaN where it has none."""
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        lines = []
        for line, computed in zip(self.result.lines, self.computed, strict=True):
            used = line.used & np.isfinite(computed + line.model)
            misses = (line.flux - [line.model, computed])[:, used] / line.error[used]
            emulator, code = np.mean(misses**2, axis=1)
            lines.append(
                {
                    "name": line.name,
                    "exposure": line.exposure,
                    "chi2_per_pixel": {"emulator": emulator, "code": code},
                    "largest_difference": np.abs(computed - line.model)[used].max(),
                }
            )
        return plain({"labels": dict(self.labels), "lines": lines, "warnings": self.warnings})

    def __rich__(self) -> Table:
        headings = ("window", "χ²/pixel: emulator", "code", "largest difference")
        table = Table(*headings, box=None, pad_edge=False)
        for line in self.to_dict()["lines"]:
            misfits = (f"{value:.2f}" for value in line["chi2_per_pixel"].values())
            name = Text(printable(line["name"]))
            table.add_row(name, *misfits, f"{line['largest_difference']:.4f}")
        return table

    def plot(self) -> "Figure":
        from hotspec.results import fit_panels, plots

        drawn = []
        for line, computed in zip(self.result.lines, self.computed, strict=True):
            (panel,) = fit_panels.line_panels(replace(self.result, lines=(line,)))
            curve = panels.curve(line.wavelength, computed, "outline")
            drawn.append(replace(panel, marks=[*panel.marks, curve]))
        return plots.draw_panels(drawn, title=f"{self.result.name}: emulator (red), code (blue)")


def lay_over(
    result: Result, labels: Mapping[str, float | str], profiles: Mapping[str, Profile]
) -> Overlay:
    """Broaden and shift the code's `profiles` as the fit found, onto the fit's own pixels."""
    wavelength, flux = _combined(profiles)
    value = {name: estimate.value for name, estimate in result.estimates.items()}
    letters = [*ascii_lowercase, *(f"a{letter}" for letter in ascii_lowercase)]
    lines, computed = [], []
    for line in result.lines:
        rv = value["rv" if "rv" in value else f"rv_{letters[line.exposure]}"]
        rest = line.wavelength / (1 + rv / SPEED_OF_LIGHT)
        ends = (profile.wavelength[[0, -1]] for profile in profiles.values())
        covered = np.any([(rest >= lower) & (rest <= upper) for lower, upper in ends], axis=0)
        if (covered & line.used & np.isfinite(line.model)).sum() < 2:
            continue
        observed = observe(
            wavelength,
            flux,
            pixel_edges(line.wavelength),
            instrument_sigma(_resolving_power(result, line)),
            vsini=value["vsini"],
            vmacro=value["vmacro"],
            rv=rv,
            limb_darkening=result.settings.get("limb_darkening", LIMB_DARKENING),
        )
        lines.append(line)
        computed.append(np.where(covered, observed, np.nan))
    if not lines:
        raise HotspecError("The code's profiles cover no window of the fit; compute other lines.")
    return Overlay(replace(result, lines=tuple(lines)), labels, tuple(computed))


def _combined(profiles: Mapping[str, Profile]) -> tuple[np.ndarray, np.ndarray]:
    depths = {name: (one.wavelength, 1 - one.flux) for name, one in profiles.items()}
    overlaps = Overlaps(depths)
    wavelength = np.unique(np.concatenate([own for own, _ in depths.values()]))
    flux = np.ones(len(wavelength))
    for name, (own, depth) in depths.items():
        inside = (wavelength >= own[0]) & (wavelength <= own[-1])
        share = overlaps.share(name, wavelength[inside])
        flux[inside] -= share * np.interp(wavelength[inside], own, depth)
    return wavelength, flux


def _resolving_power(result: Result, line: LineFit) -> np.ndarray:
    """A result records a constant width; a varying one has to come from the spectrum's file."""
    exposure = result.exposures[line.exposure]
    if stated := re.fullmatch(r"(R|FWHM) ([\d.,]+)(?: Å)?", exposure.resolution):
        width = float(stated[2].replace(",", ""))
        return np.full(len(line.wavelength), width) if stated[1] == "R" else line.wavelength / width
    if exposure.resolution == "unknown":  # the fitted broadening then includes the instrument's
        return np.full(len(line.wavelength), np.inf)

    from hotspec.spectra import read_spectrum
    from hotspec.spectra.options import ReadOptions

    options = {k: v for k, v in result.settings.items() if k in ReadOptions.model_fields}
    return np.asarray(read_spectrum(exposure.source, **options).resolving_power(line.wavelength))
