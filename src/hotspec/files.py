"""Writing output so that nothing is lost: whole or not at all, and never over a result unasked."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from hotspec.errors import HotspecError

FilePath = str | PathLike[str]


def require_file(path: FilePath, kind: str) -> Path:
    """`path`, if it is a file with something in it."""
    file = Path(path)
    if not file.is_file():
        problem = "is a folder" if file.is_dir() else "does not exist"
        raise HotspecError(f"{file} {problem}; give the path of {kind}.")
    if file.stat().st_size == 0:
        raise HotspecError(f"{file} is empty; give the path of {kind}.")
    return file


def require_free(path: FilePath, *, overwrite: bool = False) -> Path:
    """`path`, if writing there loses nothing. Call it before long work, to fail early."""
    target = Path(path)
    taken = any(target.iterdir()) if target.is_dir() else target.exists()
    if taken and not overwrite:
        raise HotspecError(f"{target} already exists; choose another name, or pass --overwrite.")
    return target


@contextmanager
def atomic_output(path: FilePath, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path; the file or folder made there moves to `path` on success.

    A folder that is overwritten keeps the files that the new one does not replace.
    """
    target = require_free(path, overwrite=overwrite).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hotspec-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        require_free(path, overwrite=overwrite)
        if draft.is_dir() and target.is_dir():
            for member in draft.iterdir():
                member.replace(target / member.name)
        else:
            draft.replace(target)
