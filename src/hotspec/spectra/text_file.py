"""A spectrum in a text file: its columns, and what the lines above them say."""

import re
from dataclasses import replace

from hotspec.errors import HotspecError
from hotspec.spectra.column_names import medium_in
from hotspec.spectra.columns import extract_columns
from hotspec.spectra.extract import Extract, require_row
from hotspec.spectra.metadata import Header
from hotspec.spectra.options import ReadOptions
from hotspec.spectra.text_table import TextTable, parse_table

_KEYWORD = re.compile(r"[#!%\\\s\"]*([A-Za-z][\w -]{0,30}?)\s*[=:]\s*(.*?)(?: /.*)?[\s,;\"]*")


def read_text(content: bytes, options: ReadOptions) -> tuple[Extract, Header]:
    table = parse_table(content)
    require_row(options.row or 0, 1)
    title = table.preamble[0] if table.preamble else ""
    if title.startswith("# %ECSV"):
        return _ecsv(table, options)
    if title.startswith("***") and re.fullmatch(r"\s*\d+\s+\d\s*", table.preamble[-1]):
        return _libre_esprit(table, options)
    found = extract_columns(table.columns, options)
    about_wavelengths = (line for line in table.preamble if re.search(r"(?i)wave|lambda", line))
    medium = found.medium or medium_in(" ".join(about_wavelengths))
    return replace(found, medium=medium), _keywords(table.preamble)


def _keywords(preamble: tuple[str, ...]) -> Header:
    """Comments such as "# resolution = 25,000" or "# FWHM: 2.5 Å"."""
    values = {}
    for key, value in (m.groups() for line in preamble if (m := _KEYWORD.fullmatch(line[:200]))):
        if number := re.fullmatch(r"([-+\d.,e]+)\s*(?:Å|A|km/s)?", value):
            value = re.sub(r",(?=\d{3}\b)", "", number.group(1)).replace(",", ".")
        values["OBJECT" if key.upper() == "NAME" else key.upper()] = value.strip("'\" ")
    return Header(values)


def _ecsv(table: TextTable, options: ReadOptions) -> tuple[Extract, Header]:
    import yaml

    try:  # BaseLoader builds only strings, lists and dictionaries.
        text = "\n".join(line[2:] for line in table.preamble[1:] if line.startswith("# "))
        described = yaml.load(text, Loader=yaml.BaseLoader)
        units = {column["name"].lower(): column.get("unit") for column in described["datatype"]}
        meta = described.get("meta", {})
        entries = meta if isinstance(meta, list) else [meta]
        header = Header({key.upper(): value for entry in entries for key, value in entry.items()})
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise HotspecError("Its ECSV header is damaged; write the file again.") from None
    found = extract_columns(table.columns, options)
    return replace(found, unit=units.get(found.column) or found.unit), header


def _libre_esprit(table: TextTable, options: ReadOptions) -> tuple[Extract, Header]:
    """ESPaDOnS and Narval: nm, intensity, any polarisation columns, and last the error."""
    wavelength, *rest = table.columns.values()
    promised = int(table.preamble[-1].split()[0])
    if len(wavelength) < 0.99 * promised:  # whole files are known to be a row short
        raise HotspecError(f"It has {len(wavelength):,} of its {promised:,} rows; fetch it again.")
    defaults = {"flux_column": 2, "error_column": len(table.columns) if rest[1:] else "none"}
    unset = {name: value for name, value in defaults.items() if getattr(options, name) is None}
    found = extract_columns(table.columns, options.model_copy(update=unset))
    star = "".join(re.findall(r"'(.*)'", table.preamble[0]))
    header = Header({"INSTRUME": "LibreESPRIT", "OBJECT": star, "SPECSYS": "HELIOCEN"})
    return replace(found, unit="nm", medium="air", notes=()), header
