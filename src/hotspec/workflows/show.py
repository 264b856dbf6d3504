"""Read a spectrum as a fit would, and save it or a plot of it."""

from pathlib import Path
from typing import Any

from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output, require_free
from hotspec.results.spectrum_file import write_spectrum
from hotspec.results.spectrum_summary import SpectrumSummary
from hotspec.spectra import read_spectrum

_PLOTS = (".png", ".pdf", ".svg")


def show(
    source: Any, *, out: FilePath | None = None, overwrite: bool = False, **options: Any
) -> SpectrumSummary:
    """What `read_spectrum` makes of `source` with these `options`."""
    if out is None:
        return SpectrumSummary(read_spectrum(source, **options))
    kind = Path(out).suffix.lower()
    if kind not in (".csv", *_PLOTS):
        raise HotspecError(f"Cannot write {out}; end its name in .csv, .png, .pdf or .svg.")
    require_free(out, overwrite=overwrite)
    summary = SpectrumSummary(read_spectrum(source, **options))
    if kind in _PLOTS:
        from hotspec.results.spectrum_plot import save_spectrum_plot

        with atomic_output(out, overwrite=overwrite) as draft:
            save_spectrum_plot(summary.spectrum, draft)
    else:
        write_spectrum(summary.spectrum, out, {}, overwrite=overwrite)
    return summary
