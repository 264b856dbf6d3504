"""Writing a spectrum as a table of wavelength, flux and error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hotspec.files import FilePath, atomic_output
from hotspec.spectra import Spectrum

_COLUMNS = ("wavelength", "flux", "error")
_TABLE_FORMATS = {".fits": "fits", ".fit": "fits", ".ecsv": "ascii.ecsv"}


def write_spectrum(
    spectrum: Spectrum, path: FilePath, header: Mapping[str, Any], *, overwrite: bool = False
) -> None:
    """By the name's ending: FITS, ECSV, CSV (which has no place for `header`), or else text."""
    columns, suffix = [getattr(spectrum, name) for name in _COLUMNS], Path(path).suffix.lower()
    with atomic_output(path, overwrite=overwrite) as draft:
        if suffix in _TABLE_FORMATS:
            from astropy.table import Table

            meta = {key.upper()[:8]: value for key, value in header.items()}
            table = Table(columns, names=_COLUMNS, units=["Angstrom", None, None], meta=meta)
            table.write(draft, format=_TABLE_FORMATS[suffix])
            return
        separator, titles = ",", [",".join(_COLUMNS)]
        if suffix != ".csv":
            notes = [f"{key} = {value}" for key, value in header.items()]
            separator, titles = " ", [f"# {line}" for line in (*notes, " ".join(_COLUMNS))]
        rows = np.column_stack(columns)
        np.savetxt(
            draft,
            rows,
            ("%.12g", "%.10g", "%.8g"),
            separator,
            header="\n".join(titles),
            comments="",
        )
