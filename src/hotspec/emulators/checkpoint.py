"""The state of a long training run on disk, from which the same command resumes."""

import hashlib
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from hotspec.hdf5 import create_stamped, open_stamped

_VERSION = 1
_INTERVAL = 20.0  # seconds of work that an interruption may lose


class Checkpoints:
    """One file for each network in `folder`, valid only for the same data and settings."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved = time.monotonic()

    def path(self, settings: object, *data: ArrayLike) -> Path:
        digest = hashlib.sha256(repr(settings).encode())
        for array in data:
            digest.update(np.ascontiguousarray(array).data)
        return self.folder / f"{digest.hexdigest()[:20]}.checkpoint"

    def restore(self, path: Path, start: Any) -> tuple[int, Any]:
        """The stages finished and the state after them, which has the structure of `start`."""
        if not path.exists():
            return 0, start
        blank, structure = jax.tree.flatten(start)
        with open_stamped(path, "checkpoint", _VERSION) as file:
            leaves = [file[str(index)][()] for index in range(len(blank))]
            return int(file.attrs["stages"]), jax.tree.unflatten(structure, leaves)

    def save(self, path: Path, stages: int, state: Any, *, finished: bool) -> None:
        if not finished and time.monotonic() - self._saved < _INTERVAL:
            return
        with create_stamped(path, "checkpoint", _VERSION, overwrite=True) as file:
            file.attrs["stages"] = stages
            for index, leaf in enumerate(jax.tree.leaves(state)):
                file[str(index)] = leaf
        self._saved = time.monotonic()
