"""A design's folder while its models are computed.

A model is made under running/, and moves in one step to models/ or failed/. So whatever is in
models/ is whole, however the run ended.
"""

import json
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids.codes import Code, Command
from hotspec.grids.design import Labels
from hotspec.grids.fastwind_driver import Fastwind
from hotspec.grids.recipe import Recipe

LABELS_FILE = "hotspec-labels.json"


def code_for(recipe: Recipe, fastwind: FilePath | None) -> Code:
    """The code that the recipe names. `fastwind` is where that is installed."""
    if recipe.code:
        return Command(recipe.code)
    if not recipe.fastwind:
        raise HotspecError("The recipe names no code; add [fastwind] or [code], and design again.")
    if fastwind is None:
        raise HotspecError("Say where FASTWIND's programs are, with --fastwind FOLDER.")
    return Fastwind.installed_in(fastwind, recipe)


def stored_labels(folder: Path) -> Labels:
    """The labels that a run left in a model's folder; none if something else made it."""
    file = folder / LABELS_FILE
    try:
        return dict(json.loads(file.read_bytes())) if file.is_file() else {}
    except (TypeError, ValueError):
        raise HotspecError(f"{file} is damaged; remove its folder, and run again.") from None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def finished(self) -> Path:
        return self.path / "models"

    @property
    def failed(self) -> Path:
        return self.path / "failed"

    @property
    def running(self) -> Path:
        return self.path / "running"

    def labels_of(self, name: str) -> Labels | None:
        """The labels with which a finished model was computed."""
        return stored_labels(self.finished / name) if (self.finished / name).exists() else None

    def compute(self, code: Code, time_limit: float, model: tuple[str, Labels]) -> None:
        """Compute one model within `time_limit` seconds, or raise with the reason."""
        name, labels = model
        if self.labels_of(name) == labels:  # its worker was lost just as it finished
            return
        self.running.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.running, ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch, "work", name)
            folder.mkdir(parents=True)
            (folder / LABELS_FILE).write_text(json.dumps(labels))
            shutil.rmtree(self.failed / name, ignore_errors=True)
            try:
                code.compute(folder, labels, time.monotonic() + time_limit)
            except HotspecError:
                self.failed.mkdir(exist_ok=True)
                folder.rename(self.failed / name)
                raise
            self.finished.mkdir(exist_ok=True)
            if not (self.finished / name).exists():
                folder.rename(self.finished / name)
