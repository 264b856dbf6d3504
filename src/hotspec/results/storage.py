"""The saved folder. `draws.h5` holds the whole result; the other files are views of it."""

import json
import platform
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
import tomli_w

from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output
from hotspec.hdf5 import create_stamped, open_stamped
from hotspec.inference.target import Outcome
from hotspec.results import tables
from hotspec.results.plain import plain
from hotspec.results.records import Exclusion, ExposureInfo, LineAbundance, LineFit, Parameter

if TYPE_CHECKING:
    from hotspec.results.result import Result

VERSION = 1
DRAWS = "draws.h5"

_PIXEL_ARRAYS = ("wavelength", "flux", "error", "model", "band", "used")
_RECORDS = {
    "parameters": Parameter,
    "abundances": LineAbundance,
    "exclusions": Exclusion,
    "exposures": ExposureInfo,
}


def versions() -> dict[str, str]:
    """The software that the numbers depend on."""
    packages = ("hotspec", "numpy", "scipy", "jax", "emcee", "blackjax")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def save(result: "Result", folder: FilePath, *, overwrite: bool, report: bool) -> Path:
    target = Path(folder)
    if target.is_file():
        raise HotspecError(f"{target} is a file; give a folder to save the result in.")
    software = versions()
    with atomic_output(target, overwrite=overwrite) as draft:
        draft.mkdir()
        summary = result.to_dict() | {"seed": plain(result.settings.get("seed"))}
        summary |= {"versions": software, "format": "hotspec-result", "version": VERSION}
        text = json.dumps(summary, indent=2, allow_nan=False)
        (draft / "summary.json").write_text(text + "\n", encoding="utf-8")
        meta = tables.summary_meta(result)
        tables.write_ecsv(draft / "summary.ecsv", tables.summary_columns(result), meta)
        if result.abundances:
            tables.write_ecsv(draft / "abundances.ecsv", tables.abundance_columns(result), meta)
        settings = tomli_w.dumps(_without_none(summary["settings"]))
        (draft / "settings.toml").write_text(settings, encoding="utf-8", errors="replace")
        _write_draws(result, draft / DRAWS)
        if report:
            from hotspec.results.report import report_page

            page = report_page(result, software)
            (draft / "report.html").write_text(page, encoding="utf-8", errors="replace")
        stale = [name for name in ("abundances.ecsv", "report.html") if not (draft / name).exists()]
        replaces_result = (target / DRAWS).exists()
    # Those of an earlier fit would pass for this one's.
    for name in stale if replaces_result else ():
        (target / name).unlink(missing_ok=True)
    return target


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value


def _encode(value: Any) -> Any:
    """What `json` cannot write by itself. Unlike the summary, this record keeps NaN."""
    return vars(value) if isinstance(value, tuple(_RECORDS.values())) else plain(value)


def _write_draws(result: "Result", path: Path) -> None:
    outcome = dict(vars(result.outcome))
    record = {one.name: getattr(result, one.name) for one in fields(result)}
    with create_stamped(path, "result", VERSION) as file:
        state, pixels = file.create_group("state"), file.create_group("lines")
        for name, values in outcome.pop("state").items():
            array = np.asarray(values)
            state[name] = array.astype(h5py.string_dtype()) if array.dtype.kind == "U" else array
        for name in [name for name, value in outcome.items() if isinstance(value, np.ndarray)]:
            file[name] = outcome.pop(name)
        file["samples"].attrs["names"] = [parameter.name for parameter in result.free]
        for name in _PIXEL_ARRAYS:
            pixels[name] = np.concatenate([getattr(line, name) for line in result.lines] or [[]])
        record["outcome"] = outcome
        record["lines"] = [
            {"name": x.name, "exposure": x.exposure, "fitted": x.fitted, "pixels": len(x.flux)}
            for x in result.lines
        ]
        file["record"] = json.dumps(record, default=_encode)


def read_fields(folder: FilePath) -> dict[str, Any]:
    """The arguments of `Result`, from a saved folder."""
    path = Path(folder) / DRAWS
    if not path.is_file():
        raise HotspecError(f"{folder} holds no {DRAWS}; give a folder that a fit was saved in.")
    with open_stamped(path, "result", VERSION) as file:
        try:
            return _read_draws(file)
        except (KeyError, OSError, TypeError, ValueError) as error:
            raise HotspecError(f"{path} is damaged ({error}); copy it or fit again.") from None


def _tupled(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in values.items()}


def _array(node: h5py.Dataset) -> np.ndarray:
    is_text = h5py.check_string_dtype(node.dtype)
    return np.asarray(node.asstr()[()], dtype=str) if is_text else np.asarray(node[()])


def _read_draws(file: h5py.File) -> dict[str, Any]:
    record = _tupled(json.loads(file["record"][()]))
    for name, kind in _RECORDS.items():
        record[name] = tuple(kind(**_tupled(values)) for values in record[name])
    outcome = _tupled(record["outcome"])
    outcome |= {
        one.name: file[one.name][()]
        for one in fields(Outcome)
        if isinstance(file.get(one.name), h5py.Dataset)
    }
    state = {name: _array(node) for name, node in file["state"].items()}
    record["outcome"] = Outcome(**outcome, state=state)
    ends = np.cumsum([line.pop("pixels") for line in record["lines"]], dtype=int)
    pixels = {name: np.split(file["lines"][name][:], ends) for name in _PIXEL_ARRAYS}
    record["lines"] = tuple(
        LineFit(**line | {name: parts[index] for name, parts in pixels.items()})
        for index, line in enumerate(record["lines"])
    )
    return record
