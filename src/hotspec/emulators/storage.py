"""The emulator file. docs/emulators.md describes its layout."""

import json
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hotspec.emulators.continuum import Continuum
from hotspec.emulators.emulator import Emulator
from hotspec.emulators.gp import GaussianProcess
from hotspec.emulators.inputs import Inputs
from hotspec.emulators.kernels import Kernel
from hotspec.emulators.measured_error import MeasuredError
from hotspec.emulators.network import Layer, Network
from hotspec.emulators.notes import Notes
from hotspec.emulators.tiles import Tile
from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output
from hotspec.grids.domain import Domain
from hotspec.hdf5 import create_stamped, open_stamped, text_attribute

VERSION = 1
BUILT_IN = Path(__file__).with_name("builtin.h5")

# The only classes that a file can name.
_RECORDS = {
    kind.__name__: kind
    for kind in (Continuum, GaussianProcess, Inputs, Kernel, Layer, MeasuredError, Network)
}
_LARGE = 100_000  # values, above which a matrix is worth storing in 16 bits


def load_emulator(source: FilePath | Emulator | None = None) -> Emulator:
    """The emulator in a file, or the built-in one. An `Emulator` is returned as it is."""
    if isinstance(source, Emulator):
        return source
    return _built_in() if source is None else _read(source, str(source))


@cache
def _built_in() -> Emulator:
    return _read(BUILT_IN, "built-in")


def save_emulator(
    emulator: Emulator, path: FilePath, *, compact: bool = False, overwrite: bool = False
) -> None:
    """Write an emulator. `compact` rounds its large float32 matrices to 16 bits."""
    with create_stamped(path, "emulator", VERSION, overwrite=overwrite) as file:
        file.attrs.update(
            domain=emulator.domain.to_json(),
            units=json.dumps(emulator.units),
            resolving_power=emulator.resolving_power or 0.0,
            notes=emulator.notes.to_json(),
        )
        segments = file.create_group("segments", track_order=True)
        for name, wavelength in emulator.segments.items():
            tiles = [tile for tile in emulator.tiles if tile.segment == name]
            _write_segment(segments.create_group(name), wavelength, tiles, compact)
        _write(file, "regressors", emulator.regressors, compact)
        _write(file, "continuum", emulator.continuum_fit, compact)


def replace_notes(path: FilePath, notes: Notes | FilePath) -> None:
    """Give an emulator file new notes, or those of a TOML file, without training it again."""
    notes = notes if isinstance(notes, Notes) else Notes.read(notes)
    notes.check(load_emulator(path).domain)
    with atomic_output(path, overwrite=True) as draft:
        shutil.copy(path, draft)
        with h5py.File(draft, "r+") as file:
            file.attrs["notes"] = notes.to_json()


def _read(path: FilePath, source: str) -> Emulator:
    with open_stamped(path, "emulator", VERSION) as file:
        try:
            segments = dict(file["segments"].items())
            emulator = Emulator(
                domain=Domain.from_json(text_attribute(file, "domain")),
                segments={name: _value(group["wavelength"]) for name, group in segments.items()},
                tiles=tuple(
                    t for name, group in segments.items() for t in _read_tiles(name, group)
                ),
                regressors=_value(file["regressors"]),
                units=json.loads(text_attribute(file, "units")),
                resolving_power=float(file.attrs["resolving_power"]) or None,
                notes=Notes.from_json(text_attribute(file, "notes")),
                continuum_fit=_value(file["continuum"]) if "continuum" in file else None,
                source=source,
            )
            outputs = sum(regressor.size for regressor in emulator.regressors)
            if outputs != sum(len(tile.basis) for tile in emulator.tiles):
                raise ValueError("its regressors do not match its tiles")
        except (AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise HotspecError(f"{path} is damaged ({error}); copy or train it again.") from None
    return emulator


def _write_segment(
    group: h5py.Group, wavelength: np.ndarray, tiles: list[Tile], compact: bool
) -> None:
    """Tiles are joined end to end, because hundreds of small datasets would be slow to read."""
    arrays = {"wavelength": wavelength, "shapes": np.array([tile.basis.shape for tile in tiles])}
    for name in ("mean", "eigenvalues", "truncation"):
        arrays[name] = np.concatenate([getattr(tile, name) for tile in tiles])
    bases = [tile.basis for tile in tiles]
    if compact:
        bases, steps = zip(*map(_quantised, bases), strict=True)
        arrays["basis_step"] = np.concatenate(steps)
    arrays["basis"] = np.concatenate([basis.ravel() for basis in bases])
    for name, array in arrays.items():
        _write(group, name, array, False)


def _read_tiles(segment: str, group: h5py.Group) -> list[Tile]:
    arrays = {name: _value(node) for name, node in group.items()}
    tiles, pixel, row, element = [], 0, 0, 0
    for count, width in arrays["shapes"].tolist():
        pixels, rows = slice(pixel, pixel + width), slice(row, row + count)
        basis = arrays["basis"][element : element + count * width].reshape(count, width)
        if "basis_step" in arrays:
            basis = basis * arrays["basis_step"][rows]
        mean, truncation = arrays["mean"][pixels], arrays["truncation"][pixels]
        tiles.append(Tile(segment, pixels, mean, basis, arrays["eigenvalues"][rows], truncation))
        pixel, row, element = pixels.stop, rows.stop, element + basis.size
    if pixel != len(arrays["wavelength"]):
        raise ValueError(f"the tiles of {segment} do not cover it")
    return tiles


def _quantised(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers, and one step for each row: 30 times finer than float16 for the largest values."""
    step = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-30) / np.float32(32767)
    return np.rint(matrix / step).astype(np.int16), step


def _write(parent: h5py.Group, name: str, value: Any, compact: bool) -> None:
    """Arrays become datasets with a checksum; tuples and records become groups."""
    if value is None:
        return
    if isinstance(value, str):
        parent.attrs[name] = value
        return
    if isinstance(value, np.ndarray):
        if not (compact and value.ndim == 2 and value.dtype == "f4" and value.size > _LARGE):
            parent.create_dataset(name, data=value, chunks=value.shape, fletcher32=True)
            return
        kind, members = "quantised", dict(zip(("counts", "step"), _quantised(value), strict=True))
    elif (kind := type(value).__name__) == "tuple":
        members = {str(index): member for index, member in enumerate(value)}
    else:
        members = {field: getattr(value, field) for field in type(value).__match_args__}
    group = parent.create_group(name)
    group.attrs["type"] = kind
    for key, member in members.items():
        _write(group, key, member, compact)


def _value(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Dataset):
        array = node[()]
        array.flags.writeable = False
        return array
    members = {**node.attrs, **{name: _value(member) for name, member in node.items()}}
    kind = members.pop("type")
    if kind == "quantised":
        return members["counts"] * members["step"]
    if kind == "tuple":
        return tuple(members[str(index)] for index in range(len(members)))
    return _RECORDS[kind](**members)
