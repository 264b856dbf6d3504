"""The record of a long run, from which it resumes: one line of JSON for each finished task."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import locket

from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output

VERSION = 1
FILE_NAME = "journal.jsonl"
_LOCK_NAME = ".lock"


class Journal(Mapping[str, Any]):
    """Results by key, the latest for each. They stay on disk until asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: dict[str, int] = {}
        header = _parse(file.readline())
        if not isinstance(header, dict) or header.get("format") != "hotspec-journal":
            raise HotspecError(f"{file.name} is not a hotspec journal; choose another folder.")
        if header["version"] > VERSION:
            raise HotspecError(f"{file.name} was written by a newer hotspec; upgrade hotspec.")
        self.settings: dict[str, Any] = header["settings"]
        self._end = file.tell()
        for line in file:
            if not line.endswith(b"\n"):
                break  # torn by a kill; the next record is written over it
            if isinstance(entry := _parse(line), list):
                self._offsets[entry[0]] = self._end
            self._end += len(line)

    def __getitem__(self, key: str) -> Any:
        self._file.seek(self._offsets[key])
        return json.loads(self._file.readline())[1]

    def __contains__(self, key: object) -> bool:
        return key in self._offsets

    def __iter__(self) -> Iterator[str]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)

    def record(self, key: str, result: Any) -> None:
        """Store `result` (plain values and arrays); it is on the disk when this returns."""
        line = _encode([key, result])
        self._file.seek(self._end)
        self._file.write(line)
        self._file.truncate()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._offsets[key] = self._end
        self._end += len(line)


@contextmanager
def open_journal(
    folder: FilePath, settings: Mapping[str, Any], *, overwrite: bool = False
) -> Iterator[Journal]:
    """Start or resume the run in `folder`, which no other run can open meanwhile.

    `settings` is everything that the results depend on; resuming with others is refused.
    `overwrite` forgets the earlier results instead.
    """
    path = Path(folder, FILE_NAME)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = locket.lock_file(str(path.resolve().with_name(_LOCK_NAME)), timeout=0)
    try:
        lock.acquire()
    except locket.LockError:
        raise HotspecError(f"Another run is using {folder}; wait for it, or stop it.") from None
    try:
        if overwrite or not path.exists():
            header = {"format": "hotspec-journal", "version": VERSION, "settings": dict(settings)}
            with atomic_output(path, overwrite=True) as draft:
                draft.write_bytes(_encode(header))
        with path.open("r+b") as file:
            journal = Journal(file)
            if changes := list(describe_changes(journal.settings, _parse(_encode(dict(settings))))):
                raise HotspecError(
                    f"{folder} holds a run with other settings ({'; '.join(changes[:4])}); restore "
                    "them, choose another folder, or pass --overwrite to start again."
                )
            yield journal
    finally:
        lock.release()


@contextmanager
def read_journal(folder: FilePath) -> Iterator[Mapping[str, Any]]:
    """The results so far, even while the run goes on; none if it has not started."""
    path = Path(folder, FILE_NAME)
    if not path.exists():
        yield {}
        return
    with path.open("rb") as file:
        yield Journal(file)


def describe_changes(old: Any, new: Any, name: str = "") -> Iterator[str]:
    """A phrase for each entry that differs between two nested dictionaries."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from describe_changes(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new and repr(old) != repr(new):  # NaN equals NaN here
        phrase = f"{name} was {old!r}, is now {new!r}"
        yield phrase if len(phrase) < 120 else f"{name} has changed"


def _encode(value: Any) -> bytes:
    def plain(item: Any) -> Any:
        return os.fspath(item) if isinstance(item, os.PathLike) else item.tolist()

    return json.dumps(value, default=plain).encode() + b"\n"


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
