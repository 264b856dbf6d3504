"""Finding the wavelength, flux and error among a table's columns."""

import re
from collections.abc import Mapping

import numpy as np

from hotspec.errors import HotspecError
from hotspec.spectra import noise
from hotspec.spectra.cells import is_number, numbers
from hotspec.spectra.column_names import ERRORS, medium_in, role, subject, unit_in, words
from hotspec.spectra.extract import Extract
from hotspec.spectra.options import ReadOptions
from hotspec.spectra.units import evident_unit, undo_logarithm

Columns = Mapping[str, np.ndarray]

_MAIN_FLUX = ("flux", "sci norm")  # among others, these are the product of their pipeline
_FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))
_SDSS_PIXEL = 1e-4 * np.log(10)
_SDSS_BRIGHT_SKY = 1 << 23  # only a warning: the inverse variance allows for it


def extract_columns(table: Columns, options: ReadOptions) -> Extract:
    """The spectrum in `table`, by the options, the columns' names, or else their values."""
    _refuse_typing_errors(table)
    chosen = _named(table, options.wavelength_column, "--wavelength-column")
    numeric = {name: column for name, column in table.items() if column.dtype.kind == "f"}
    axis_name = chosen or _wavelength_column(numeric)
    axis = table[axis_name]
    others = {
        name: column
        for name, column in numeric.items()
        if name != axis_name and column.shape == axis.shape and np.isfinite(column).any()
    }
    notes: list[str] = []
    if not (flux_name := _named(table, options.flux_column, "--flux-column")):
        flux_name, notes = _flux_column(others)
    flux = table[flux_name]
    if flux.shape != axis.shape:
        raise HotspecError(f"{flux_name} and {axis_name} differ in length; choose other columns.")
    error, error_notes = _error(table, others, flux_name, options.error_column)

    for name in (name for name in others if role(name) == "flags"):
        flux = np.where(_flagged(name, others[name]), np.nan, flux)
    if re.match(r"log|ln", words(axis_name)):
        axis = undo_logarithm(axis)
    # Only SDSS and LAMOST, which both use vacuum, call their axis loglam.
    sloan = "vacuum" if axis_name == "loglam" else None
    return Extract(
        axis,
        flux,
        error,
        _resolution(others, axis),
        unit="Å" if sloan else unit_in(axis_name),
        medium=medium_in(axis_name) or sloan,
        column=axis_name,
        notes=(*notes, *error_notes),
    )


def _listed(names: Columns | list[str]) -> str:
    shown = [name[:30] for name in names][:12]
    return ", ".join(shown) + (", ..." if len(names) > len(shown) else "")


def _named(table: Columns, wanted: int | str | None, option: str) -> str | None:
    """The column that the user asked for, if any."""
    if wanted is None:
        return None
    for number, name in enumerate(table, start=1):
        if wanted in (number, name, re.split(r" ?[(\[]", name)[0]):
            if table[name].dtype.kind != "f":
                raise HotspecError(f"Column {name} is not all numbers; give another {option}.")
            return name
    raise HotspecError(f"There is no column {wanted}; give {option} as one of {_listed(table)}.")


def _refuse_typing_errors(table: Columns) -> None:
    """A column of numbers with a word among them must not be passed over for the next one."""
    for name, column in table.items():
        if column.dtype.kind == "U" and (role(name) or name in ("col1", "col2", "col3")):
            cells = column.ravel()[:100].tolist()
            if role(name) != "flags" and 2 * sum(map(is_number, cells)) > len(cells):
                numbers(column.ravel().tolist(), ".")


def _wavelength_column(numeric: Columns) -> str:
    named = [name for name in numeric if role(name) == "wavelength"]
    leading = [name for i, name in enumerate(numeric) if i == 0 or name == "col2"]
    evident = (name for name in leading if not role(name) and evident_unit(numeric[name]))
    plain = (name for name in named if words(name) in ("wavelength", "wave"))
    if name := next(plain, None) or next(iter(named), None) or next(evident, None):
        return name
    raise HotspecError(
        "No column holds wavelengths; check that this is a spectrum, or give "
        "--wavelength-column and --unit."
    )


def _flux_column(others: Columns) -> tuple[str, list[str]]:
    names = [name for name in others if role(name) == "flux"]
    if not names:
        unnamed = [name for name in others if not role(name)]
        names = unnamed[:1] + [n for n in unnamed[1:] if _like_flux(others[n], others[unnamed[0]])]
    if not names:
        raise HotspecError("No column holds a flux; check the file, or give --flux-column.")
    if len(names) == 1:
        return names[0], []
    numbered = any(re.fullmatch(r"flux ?\d+", words(name)) for name in names)
    main = next((name for name in names if words(name) in _MAIN_FLUX and not numbered), None)
    if not main and not all(_same_exposure(others[names[0]], others[name]) for name in names[1:]):
        raise HotspecError(f"It has several flux columns ({_listed(names)}); give --flux-column.")
    main = main or names[0]
    rest = _listed([name for name in names if name != main])
    return main, [f"Took the flux from {main}, and not from {rest} (--flux-column)."]


def _sample(*columns: np.ndarray) -> list[np.ndarray]:
    """A run of pixels that are good in every column."""
    good = np.logical_and.reduce([np.isfinite(column) & (column != 0) for column in columns])
    start = max(0, int(good.sum()) // 2 - 10_000)
    return [column[good][start : start + 20_000] for column in columns]


def _like_flux(column: np.ndarray, flux: np.ndarray) -> bool:
    """Whether an unnamed column could be a flux, and is not an error, continuum or flag."""
    values, reference = _sample(column, flux)
    if len(values) < 3 or np.median(values) < 0.5 * np.median(np.abs(reference)):
        return False
    roughness = [np.mean(np.abs(np.diff(v, 2))) / np.median(np.abs(v)) for v in (values, reference)]
    return bool(roughness[0] > 0.2 * roughness[1]) and _error_kind(column, flux) is None


def _same_exposure(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two fluxes share their noise, as a raw and a corrected spectrum do."""
    one, other = (np.diff(values) / values[1:] for values in _sample(first, second))
    return len(one) > 0 and bool(np.mean(np.abs(one - other) < 0.1 * np.abs(one)) > 0.5)


def _as_sigma(kind: str, column: np.ndarray, flux: np.ndarray) -> np.ndarray:
    if kind == "snr":
        return np.abs(flux) / column
    return column ** {"sigma": 1, "variance": 0.5, "ivar": -0.5}[kind]


def _error_kind(column: np.ndarray, flux: np.ndarray) -> str | None:
    """How an unnamed column states the error, judged by the scatter of the flux."""
    values, reference = _sample(column, flux)
    if len(values) < 3 or np.mean(values > 0) < 0.9:
        return None
    scatter = np.median(noise.local_noise(reference, noise.correlation(reference)[0]))
    small = np.median(values) < 0.5 * np.median(np.abs(reference))
    for kind in ("sigma", "variance", "ivar"):
        agrees = 0.7 < np.nanmedian(_as_sigma(kind, values, reference)) / scatter < 1.4
        # The variance of raw counts is the counts, so a second flux column would pass for one.
        if agrees and (kind != "variance" or not 0.5 < np.median(values / reference) < 2):
            return kind
    return "sigma" if small and (values != np.round(values)).any() else None


def _error(
    table: Columns, others: Columns, flux_name: str, wanted: int | str | None
) -> tuple[np.ndarray | None, list[str]]:
    if wanted == "none":
        return None, []
    flux = table[flux_name]
    named = [name for kind in ERRORS for name in others if role(name) == kind]
    paired = [name for name in named if subject(name) == subject(flux_name)]
    alone = not any(role(name) == "flux" for name in others if name != flux_name)
    after = list(table)[list(table).index(flux_name) + 1 :]
    unnamed = (n for n in after if n in others and not role(n) and _error_kind(others[n], flux))
    name = _named(table, wanted, "--error-column") or next(iter(paired or named * alone), None)
    if not (name := name or (next(unnamed, None) if flux.ndim == 1 and not named else None)):
        return None, []
    stated = role(name) if role(name) in ERRORS else None
    kind = stated or _error_kind(table[name], flux) or "sigma"
    error = _as_sigma(kind, table[name], flux)
    if "syserror" in others:  # CALSPEC gives only this where it has filled in a model
        error = np.where(error > 0, error, others["syserror"])
    spoken = {"sigma": "standard deviation", "ivar": "inverse variance"}.get(kind, kind)
    return error, [] if stated else [f"Took {name} as the {spoken} of the flux (--error-column)."]


def _flagged(name: str, column: np.ndarray) -> np.ndarray:
    """Zero is good, unless nearly all pixels share another value: 1 for good, or a fibre's flag."""
    flags = np.nan_to_num(column).astype(np.int64)
    if words(name) == "and mask":
        flags &= ~_SDSS_BRIGHT_SKY
    usual = np.median(flags)
    if "good" in words(name):
        return flags == 0
    return flags != (usual if np.mean(flags == usual) > 0.8 else 0)


def _resolution(others: Columns, wavelength: np.ndarray) -> np.ndarray | None:
    """λ/FWHM of each pixel, where a column gives the instrument's width."""
    widths = {words(name): column for name, column in others.items() if role(name) == "width"}
    # MaStar's PREDISP leaves out the pixel's own width, which a model adds for itself.
    sigma = widths.get("predisp", widths.get("disp"))
    if "wdisp" in widths:
        curve = 1 / (_FWHM_PER_SIGMA * _SDSS_PIXEL * widths["wdisp"])
    elif sigma is not None or "fwhm" in widths:
        curve = wavelength / (widths["fwhm"] if sigma is None else _FWHM_PER_SIGMA * sigma)
    else:
        curve = next(iter(widths.values()), np.zeros(1))
    return curve if (np.isfinite(curve) & (curve > 50)).any() else None
