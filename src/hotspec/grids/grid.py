"""The grid file: labels and spectra of many models, read and written a block at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids.domain import Domain
from hotspec.hdf5 import create_stamped, open_stamped, text_attribute
from hotspec.spectra.medium import vacuum_to_air

VERSION = 1

Rows = slice | np.ndarray


@dataclass(frozen=True)
class Label:
    """One value for each model. Only labels whose role is "free" are emulated and fitted."""

    values: np.ndarray
    unit: str = ""
    role: str = "free"


@dataclass(frozen=True)
class Segment:
    """One wavelength range of every model; the fluxes stay on disk until asked for."""

    wavelength: np.ndarray
    group: h5py.Group

    def flux(self, rows: Rows = slice(None), pixels: slice = slice(None)) -> np.ndarray:
        """Normalised flux as float32. An array of `rows` must ascend."""
        return _scaled(self.group["flux"], rows, pixels)

    def continuum(self, rows: Rows = slice(None), pixels: slice = slice(None)) -> np.ndarray | None:
        """Surface flux of the continuum, if the grid has it."""
        return _scaled(self.group["continuum"], rows, pixels) if "continuum" in self.group else None


def _scaled(dataset: h5py.Dataset, rows: Rows, pixels: slice) -> np.ndarray:
    values = dataset[rows, pixels].astype(np.float32, copy=False)
    values *= np.float32(dataset.attrs.get("scale_factor", 1))
    return values


class Grid:
    """An open grid file. Wavelengths are in air above 2000 Å, whatever the file stores."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        self.file = open_stamped(path, "grid", VERSION)
        self.description = text_attribute(self.file, "description")
        self.resolving_power = float(self.file.attrs.get("resolving_power", 0)) or None
        vacuum = text_attribute(self.file, "medium", "air") == "vacuum"
        try:
            self.labels = {name: _read_label(node) for name, node in self.file["labels"].items()}
            self.segments = {
                name: _read_segment(group, vacuum) for name, group in self.file["segments"].items()
            }
            self._check_shapes()
        except (KeyError, OSError) as error:
            raise HotspecError(f"{path} is not a whole grid ({error}); make it again.") from None

    def _check_shapes(self) -> None:
        counts = {len(label.values) for label in self.labels.values()}
        if len(counts) != 1 or not self.segments:
            raise HotspecError(f"{self.path} needs a segment, and labels of one length; remake it.")
        for name, segment in self.segments.items():
            expected, actual = (len(self), len(segment.wavelength)), segment.group["flux"].shape
            if actual != expected:
                raise HotspecError(
                    f"Segment {name} of {self.path} has shape {actual}; remake it as {expected}."
                )
            if not np.all(np.diff(segment.wavelength) > 0):
                raise HotspecError(
                    f"Wavelengths of segment {name} in {self.path} do not ascend; sort them."
                )

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())).values)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @property
    def names(self) -> np.ndarray | None:
        """Each model's own name, if the grid has them."""
        return self.file["names"].asstr()[:] if "names" in self.file else None

    @property
    def domain(self) -> Domain:
        """The stated domain of the free numeric labels; their range where none is stated."""
        stated = Domain.from_json(text_attribute(self.file, "domain", '{"bounds": {}}'))
        spanned = {
            name: (float(label.values.min()), float(label.values.max()))
            for name, label in self.labels.items()
            if label.role == "free" and label.values.dtype.kind in "fiu"
        }
        order = [name for name in dict.fromkeys([*stated.bounds, *spanned]) if name in spanned]
        bounds = {name: stated.bounds.get(name, spanned[name]) for name in order}
        return Domain(bounds, stated.constraints)

    def label_matrix(self, names: Sequence[str]) -> np.ndarray:
        """The numeric labels `names` as (models, labels)."""
        return np.column_stack([self.labels[name].values for name in names]).astype(float)


def _read_label(node: h5py.Dataset) -> Label:
    values = node.asstr()[:] if h5py.check_string_dtype(node.dtype) else node[:]
    return Label(values, text_attribute(node, "unit"), text_attribute(node, "role", "free"))


def _read_segment(group: h5py.Group, vacuum: bool) -> Segment:
    wavelength = group["wavelength"][:].astype(float)
    return Segment(vacuum_to_air(wavelength) if vacuum else wavelength, group)


@contextmanager
def create_grid(
    path: FilePath,
    labels: Mapping[str, Label],
    wavelengths: Mapping[str, np.ndarray],
    *,
    names: Sequence[str] | None = None,
    domain: Domain | None = None,
    resolving_power: float | None = None,
    description: str = "",
    with_continuum: bool = False,
    overwrite: bool = False,
) -> Iterator[h5py.Group]:
    """Yield the segments of a new grid, to be filled: `segments[name]["flux"][rows] = ...`."""
    count = len(next(iter(labels.values())).values)
    with create_stamped(path, "grid", VERSION, overwrite=overwrite) as file:
        file.attrs.update(medium="air", description=description)
        if resolving_power:
            file.attrs["resolving_power"] = resolving_power
        if domain:
            file.attrs["domain"] = domain.to_json()
        if names is not None:
            file["names"] = np.array(names, dtype=h5py.string_dtype())
        stored = file.create_group("labels", track_order=True)
        for name, label in labels.items():
            values = np.asarray(label.values)
            is_text = values.dtype.kind in "UO"
            stored[name] = values.astype(h5py.string_dtype()) if is_text else values
            stored[name].attrs.update(unit=label.unit, role=label.role)
        segments = file.create_group("segments", track_order=True)
        for name, wavelength in wavelengths.items():
            group = segments.create_group(name)
            group["wavelength"] = np.asarray(wavelength, dtype=float)
            for quantity in ("flux", "continuum") if with_continuum else ("flux",):
                group.create_dataset(quantity, (count, len(wavelength)), "f4", fillvalue=np.nan)
        yield segments
