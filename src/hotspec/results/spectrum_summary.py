"""What was read from a spectrum: for the terminal, as JSON, and as a plain table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from hotspec.results.wording import printable
from hotspec.spectra import Spectrum


@dataclass(frozen=True)
class SpectrumSummary:
    spectrum: Spectrum

    def to_dict(self) -> dict[str, Any]:
        star = self.spectrum
        power = star.resolving_power(star.wavelength)
        return {
            "name": star.name,
            "source": star.source,
            "pixels": len(star.flux),
            "wavelength_min": float(star.wavelength[0]),
            "wavelength_max": float(star.wavelength[-1]),
            "step": float(np.median(np.diff(star.wavelength))),
            "medium": "air",
            "frame": star.frame,
            "time": star.time,
            "resolution": None if power is None else float(np.median(power)),
            "fwhm": star.fwhm,
            "snr": float(np.median(star.flux / star.error)),
            "correlated_pixels": star.correlated_pixels,
            "normalised": star.is_normalised,
            "notes": list(star.notes),
        }

    def __rich__(self) -> Table:
        star, facts = self.spectrum, self.to_dict()
        span = "{wavelength_min:.2f} to {wavelength_max:.2f} Å".format(**facts)
        missing = "; a fit needs --resolution or --fwhm" if facts["resolution"] is None else ""
        rows = [
            ("star", star.name),
            ("wavelengths", span + (" in air" if star.wavelength[0] > 2000 else "")),
            ("pixels", "{pixels:,}, typically {step:.3g} Å apart".format(**facts)),
            ("resolution", star.describe_resolution() + missing),
            ("S/N", "{snr:.0f} a pixel".format(**facts)),
            ("flux", "normalised" if star.is_normalised else "not normalised; a fit will do that"),
            ("frame", star.frame),
            ("time", "unknown" if star.time is None else f"MJD {star.time:.5f}"),
            *(("" if number else "notes", note) for number, note in enumerate(star.notes)),
        ]
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim")
        table.add_column(overflow="fold")
        for label, value in rows:
            table.add_row(label, Text(printable(value)))
        return table
