"""The models in a folder, whichever code wrote them, read one at a time."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids import cmfgen, fastwind
from hotspec.grids.design import RECIPE_FILE, Columns, Labels, read_stored_recipe
from hotspec.grids.model_spectra import read_model_spectrum
from hotspec.grids.profile import Profile
from hotspec.grids.recipe import Recipe
from hotspec.grids.runs import RunFolder, stored_labels

WHOLE = "spectrum"
"""The name of the only segment of whole spectra."""

_FILE_COLUMNS = ("file", "filename", "path", "folder", "model", "name")
_NOT_LABELS = (*_FILE_COLUMNS, "continuum", "id", "index")
_SPELLINGS = {
    "α": "alpha", "κ": "kappa", "δ": "delta", "β": "beta", "ξ": "vmicro", "vmic": "vmicro",
    "t_eff": "teff", "log_g": "logg", "log_q": "logq", "yhe": "he",
}  # fmt: skip


@dataclass(frozen=True)
class Model:
    name: str
    labels: Labels
    profiles: dict[str, Profile]
    """Empty if the model cannot be used."""
    remark: str = ""
    """Why not, or else what is in doubt."""


@dataclass(frozen=True)
class Source:
    """Entries of `root`, each a file or a folder. `table` has a row for each, if it has any."""

    root: Path
    entries: list[str]
    table: Columns = field(default_factory=dict)
    recipe: Recipe | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    def models(self, row: int) -> list[Model]:
        """The models in one entry; a folder of FASTWIND may hold several."""
        try:
            return self._read(row, self.root / self.entries[row])
        except (HotspecError, OSError) as problem:
            reason = str(problem).replace(f"{self.root}{os.sep}", "")
            return [Model(self.entries[row], {}, {}, reason)]

    def _read(self, row: int, path: Path) -> list[Model]:
        name = self.entries[row]
        listed = {label: values[row].item() for label, values in self.table.items()}
        given = stored_labels(path) | {k: v for k, v in listed.items() if k not in _NOT_LABELS}
        for label, value in given.items():
            if not isinstance(value, str) and not np.isfinite(value):
                raise HotspecError(f"the table gives it no {label}")
        code = self.recipe and self.recipe.code
        if not code and path.is_dir() and _is_fastwind(os.listdir(path)):  # noqa: PTH208
            settings = self.recipe and self.recipe.fastwind
            return _read_fastwind(name, path, given, settings.microturbulence if settings else [])
        named = listed.get("continuum")
        continuum = self.root / named if named and isinstance(named, str) else None
        if code:
            path, continuum = path / code.output, path / code.continuum if code.continuum else None
        profile = read_model_spectrum(path, continuum, self.reading)
        labels = given or dict(cmfgen.read_labels(path if path.is_dir() else path.parent))
        return [Model(name, labels, {WHOLE: profile})]


def _read_fastwind(name: str, folder: Path, given: Labels, exact: list[float]) -> list[Model]:
    """One model for each microturbulence. File names give only its whole part; `exact` the rest."""
    labels = fastwind.read_labels(folder) | given
    remarks = [] if fastwind.has_converged(folder) else ["no convergence record"]
    sets: dict[float, dict[str, Path]] = {}
    # Plain profiles come last, and replace those with electron scattering or a varying turbulence.
    for ending, files in sorted(fastwind.profile_files(folder).items(), key=lambda x: -len(x[0])):
        sets.setdefault(fastwind.microturbulence_of(ending), {}).update(files)
    if not sets:
        raise HotspecError("it has no OUT files; run the formal solution")
    if any(re.search("_ESC|_VTV", file.name) for files in sets.values() for file in files.values()):
        remarks.append("some profiles exist only as _ESC or _VTV")
    known = {int(value): value for value in (*exact, float(given.get("vmicro", 0)))}
    to_surface, most = fastwind.surface_factor(folder), max(map(len, sets.values()))
    models = []
    for whole, files in sorted(sets.items()):
        if given.get("vmicro") is not None and int(float(given["vmicro"])) != whole:
            continue
        own = f"{name}_VT{whole:03.0f}" if len(sets) > 1 else name
        if len(files) < most:
            models.append(Model(own, {}, {}, f"it has {len(files)} of its folder's {most} lines"))
            continue
        read = {line: fastwind.read_profile(file, to_surface) for line, file in files.items()}
        profiles = {line: profile for line, profile in read.items() if profile}
        remark = "; ".join(remarks) if profiles else "FASTWIND computed none of its profiles"
        models.append(
            Model(own, labels | {"vmicro": known.get(int(whole), whole)}, profiles, remark)
        )
    return models or [Model(name, {}, {}, f"it has no profiles at vmicro {given['vmicro']}")]


def _is_fastwind(names: list[str]) -> bool:
    return "INDAT.DAT" in names or any(name.startswith("OUT.") for name in names)


def find_models(
    folder: FilePath, table: FilePath | None = None, reading: Mapping[str, Any] | None = None
) -> Source:
    """The models that `table` lists, or else those of a run, of FASTWIND or of CMFGEN."""
    root, reading = Path(folder), reading or {}
    if not root.is_dir():
        raise HotspecError(f"{folder} is not a folder; give the one that holds the models.")
    if table is not None:
        entries, columns = _read_label_table(table)
        return Source(root, entries, columns, reading=reading)
    if (root / "train" / RECIPE_FILE).is_file():
        raise HotspecError(f"Collect one design at a time, such as {root / 'train'}.")
    for run in (RunFolder(root), RunFolder(root.parent)):
        if (run.path / RECIPE_FILE).is_file() and root in (run.path, run.finished):
            if not run.finished.is_dir():
                raise HotspecError(f"{folder} has no finished model; try `hotspec grid run`.")
            entries = sorted(entry.name for entry in os.scandir(run.finished) if entry.is_dir())
            return Source(run.finished, entries, {}, read_stored_recipe(run.path), reading)
    if not (entries := _model_folders(root)):
        raise HotspecError(
            f"{folder} has no FASTWIND or CMFGEN model folders; for other spectra, list the files "
            "and their labels in a table, and pass it with --labels."
        )
    if entries == ["."]:
        root, entries = root.resolve().parent, [root.resolve().name]
    return Source(root, entries, reading=reading)


def _model_folders(root: Path) -> list[str]:
    of_fastwind, of_cmfgen = [], []
    for place, folders, files in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "inicalc"]
        # A working folder has an INDAT.DAT too, beside its models.
        if _is_fastwind([name for name in files if not (folders and name == "INDAT.DAT")]):
            of_fastwind.append(os.path.relpath(place, root))
        elif "MOD_SUM" in files:
            of_cmfgen.append(os.path.relpath(place, root))
            folders.clear()
    return sorted(of_fastwind or of_cmfgen)


def _read_label_table(file: FilePath) -> tuple[list[str], Columns]:
    from hotspec.spectra.cells import is_number
    from hotspec.spectra.text_table import read_table

    columns = {}
    for heading, values in read_table(file).items():
        name = re.sub(r"\W+", "_", re.sub(r"[(\[].*", "", heading) or heading).strip("_")
        columns[_SPELLINGS.get(name, name)] = values
    key = next((name for name in _FILE_COLUMNS if name in columns), None)
    if key is None or not columns.keys() - set(_NOT_LABELS):
        raise HotspecError(f"{file} needs a column named file, and one for each label; add them.")
    for name, values in columns.items():
        if name not in _NOT_LABELS and values.dtype.kind == "U":
            words = [str(cell) for cell in values if not is_number(cell)]
            if 0 < len(words) <= len(values) / 2:
                raise HotspecError(f"{file} has {words[0]!r} among the numbers of {name}; mend it.")
    entries = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in columns[key]]
    if repeated := [entry for entry, count in Counter(entries).items() if count > 1]:
        raise HotspecError(f"{file} lists {repeated[0]!r} more than once; give each model one row.")
    return entries, columns
