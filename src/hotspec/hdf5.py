"""Opening and creating hotspec's HDF5 files, each stamped with its format and version."""

from collections.abc import Iterator
from contextlib import contextmanager

import h5py

from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output, require_file


def text_attribute(node: h5py.HLObject, name: str, default: str = "") -> str:
    """An attribute as text; C and Fortran writers store strings as bytes."""
    value = node.attrs.get(name, default)
    return value.decode() if isinstance(value, bytes) else str(value)


def open_stamped(path: FilePath, kind: str, newest_version: int) -> h5py.File:
    """Open a "hotspec-<kind>" file for reading, refusing other files and newer versions."""
    file = require_file(path, f"a hotspec {kind} file")
    try:
        handle = h5py.File(file, "r")
    except OSError:
        raise HotspecError(
            f"{file} is damaged or is not a hotspec {kind} file; copy or make it again."
        ) from None
    stamp, version = text_attribute(handle, "format"), int(handle.attrs.get("version", 0))
    if stamp == f"hotspec-{kind}" and version <= newest_version:
        return handle
    handle.close()
    if stamp != f"hotspec-{kind}":
        raise HotspecError(f"{file} has format {stamp!r}; give a hotspec-{kind} file.")
    raise HotspecError(
        f"{file} has {kind} format version {version}, newer than {newest_version}; upgrade hotspec."
    )


@contextmanager
def create_stamped(
    path: FilePath, kind: str, version: int, *, overwrite: bool = False
) -> Iterator[h5py.File]:
    """Yield a new "hotspec-<kind>" file, which appears at `path` only once it is whole."""
    with (
        atomic_output(path, overwrite=overwrite) as draft,
        h5py.File(draft, "w", track_order=True) as handle,
    ):
        handle.attrs.update(format=f"hotspec-{kind}", version=version)
        yield handle
