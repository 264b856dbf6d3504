"""What a survey and a calibration share: a resumable run of many fits, in a folder."""

import hashlib
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from hotspec import journal
from hotspec.emulators import Emulator, load_emulator, save_emulator
from hotspec.errors import HotspecError
from hotspec.files import FilePath, require_free
from hotspec.workflows.fit_options import FitOptions

_FEW_FITS = 10


@dataclass(frozen=True)
class EmulatorFile:
    """An emulator as a task names it. Each worker loads it once."""

    path: Path | None
    fingerprint: str

    @classmethod
    def of(cls, source: FilePath | Emulator | None, folder: Path) -> Self:
        """An emulator that is only in memory is written into `folder`, for the workers."""
        if isinstance(source, Emulator):
            copy = folder / f".emulator-{source.fingerprint}.h5"
            save_emulator(source, copy, overwrite=True)
            source = copy
        path = None if source is None else Path(source).resolve()
        return cls(path, load_emulator(path).fingerprint)

    def load(self) -> Emulator:
        return _loaded(self)


@lru_cache(maxsize=4)
def _loaded(file: EmulatorFile) -> Emulator:
    emulator = load_emulator(file.path)
    if emulator.fingerprint != file.fingerprint:
        raise HotspecError(
            f"The emulator {emulator.source} is not the one that the run began with; "
            "give every worker the same one, and run again."
        )
    return emulator


def worker_count(asked: int | None, fits: int, options: FitOptions) -> int | None:
    """A few quick fits are done here before workers could have started."""
    is_quick = options.method == "auto" and not options.binary
    return 1 if asked is None and is_quick and fits <= _FEW_FITS else asked


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def keywords(options: FitOptions) -> dict[str, Any]:
    """The options that were set, as `fit` takes them, without the emulator."""
    return {name: getattr(options, name) for name in options.model_fields_set - {"emulator"}}


@contextmanager
def open_run(
    out: FilePath | None,
    options: FitOptions,
    settings: dict[str, Any],
    *,
    outputs: Collection[str],
    overwrite: bool,
) -> Iterator[tuple[Path, journal.Journal]]:
    """Start or resume the run in `out`, or else in a temporary folder; yield it and its journal.

    The files named in `outputs` are the run's to replace, once the folder holds its journal.
    """
    recorded = options.recorded() | settings
    recorded |= {"emulator": load_emulator(options.emulator).fingerprint}
    recorded |= {"hotspec": version("hotspec")}
    with tempfile.TemporaryDirectory(prefix="hotspec-") as scratch:
        folder = Path(scratch if out is None else out)
        if folder.is_file():
            raise HotspecError(f"{folder} is a file; give a folder for the results.")
        if not (folder / journal.FILE_NAME).exists():
            for name in outputs:
                require_free(folder / name, overwrite=overwrite)
        elif not overwrite:
            with journal.read_journal(folder) as earlier:
                overwrite = not earlier  # a run in which every fit failed binds no settings
        with journal.open_journal(folder, recorded, overwrite=overwrite) as opened:
            # If this run is stopped, an earlier one's tables must not pass for its own.
            for name in outputs if overwrite else ():
                (folder / name).unlink(missing_ok=True)
            yield folder.resolve(), opened
