"""An open grid with its index, which is made when there is none that matches."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal, Self

import h5py
import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids.grid import Grid
from hotspec.hdf5 import create_stamped, open_stamped, text_attribute
from hotspec.search.cache import cached_path, fingerprint, source_files
from hotspec.search.compress import FAULTS, write_index
from hotspec.search.spans import Span, make_spans

KIND, VERSION = "index", 1
_CONTINUUM = 0.01  # a profile has reached the continuum where no model is deeper than this

Origin = Literal["found", "new", "replaced"]


class GridIndex:
    """A grid that is ready to be searched. Close it, or use `with`, to release the grid's file."""

    def __init__(self, grid: Grid, path: Path, origin: Origin) -> None:
        self.grid, self.path, self.origin = grid, path, origin
        self._sources = source_files(grid)
        with open_stamped(path, KIND, VERSION) as file:
            self.fingerprint = text_attribute(file, "fingerprint")
            self.spans = make_spans(grid, {n: mean[:] for n, mean in file["mean_depths"].items()})
            stored = {span: file[f"spans/{number}"] for number, span in enumerate(self.spans)}
            self.terms = {span: group["terms"][:] for span, group in stored.items()}
            self.open_ends = {s: group["end_depths"][:] > _CONTINUUM for s, group in stored.items()}
            self._faults = file["faults"][:]
            self.coarse, self.fine = _mapped(path, file["coarse"]), _mapped(path, file["fine"])

    def __len__(self) -> int:
        return len(self.grid)

    def __repr__(self) -> str:
        return f"<GridIndex of {self.grid.path}: {len(self):,} models>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.grid.file.close()

    @property
    def warnings(self) -> list[str]:
        stale = f"{self.grid.path} had changed since it was indexed, so it was indexed again."
        return [stale] if self.origin == "replaced" else []

    def require_current(self) -> None:
        if not self.grid.file:
            raise HotspecError(f"The index of {self.grid.path} is closed; call index_grid again.")
        if fingerprint(self._sources) != self.fingerprint:
            raise HotspecError(f"{self.grid.path} has changed since it was opened; index it again.")

    def impossible(self, tiles: list[slice] | None = None) -> dict[int, str]:
        """The rows that no star could have, each with the reason; of these tiles, or of all."""
        used = np.full(len(self.fine), tiles is None)
        for some in tiles or []:
            used[some] = True
        faults = self._faults[used[self._faults[:, 1]]]
        places = {
            number: f"{span.wavelength[tile.start]:.0f}–{span.wavelength[tile.stop - 1]:.0f} Å"
            for span in (self.spans if len(faults) else [])
            for number, tile in span.tiles.items()
        }
        first = faults[np.unique(faults[:, 0], return_index=True)[1]].tolist()
        return {row: f"{FAULTS[fault]} in {places[tile]}" for row, tile, fault in first}

    def basis(self, span: Span, pixels: slice) -> np.ndarray:
        """(mean + terms of each tile, pixels), in the order of `coefficients`."""
        terms, tiles = self.terms[span][:, pixels], span.tiles_of(pixels)
        at = np.arange(pixels.start, pixels.stop)
        owned = (span.tiles[number] for number in range(tiles.start, tiles.stop))
        return np.vstack(
            [terms[:1], *(terms[1:] * ((at >= t.start) & (at < t.stop)) for t in owned)]
        )

    def coefficients(self, tiles: slice, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, terms of each tile), and a bound on the norm of what they leave out."""
        stored = [tile.take(rows, axis=0) for tile in self.fine[tiles]]
        rest = np.sqrt(np.sum([tile[:, -1] for tile in stored], axis=0, dtype=float))
        return np.hstack([tile[:, :-1] for tile in stored], dtype=float), rest


def _mapped(path: Path, dataset: h5py.Dataset) -> np.ndarray:
    return np.asarray(np.memmap(path, dataset.dtype, "r", dataset.id.get_offset(), dataset.shape))


def made_for(path: Path, kind: str, version: int) -> str | None:
    """The fingerprint of the grid that a file was made for; None if it is missing or unusable."""
    with suppress(HotspecError), open_stamped(path, kind, version) as file:
        return text_attribute(file, "fingerprint") if file.attrs["version"] == version else None
    return None


def open_index(
    grid_path: FilePath, path: FilePath | None = None, *, overwrite: bool = False
) -> GridIndex:
    """Open a grid with the index at `path`, or in the cache, making it if need be.

    An index that does not match is replaced in the cache, and refused anywhere else.
    """
    with ExitStack() as on_failure:
        grid = on_failure.enter_context(Grid(grid_path))
        target = cached_path(grid.path, ".index.h5") if path is None else Path(path)
        stored, current = made_for(target, KIND, VERSION), fingerprint(source_files(grid))
        origin: Origin = "found"
        if overwrite or stored != current:
            if path is not None and target.exists():
                _require_replaceable(grid, target, overwrite=overwrite)
            origin = "new" if stored in (None, current) else "replaced"
            with create_stamped(target, KIND, VERSION, overwrite=True) as file:
                write_index(grid, file)
                if fingerprint(source_files(grid)) != current:
                    raise HotspecError(f"{grid.path} changed while it was indexed; try again.")
                file.attrs.update(fingerprint=current, grid=ascii(str(grid.path.resolve())))
        index = GridIndex(grid, target, origin)
        on_failure.pop_all()
    return index


def _require_replaceable(grid: Grid, target: Path, *, overwrite: bool) -> None:
    if target.is_dir() or any(map(target.samefile, source_files(grid))):
        raise HotspecError(f"{target} is a folder or the grid itself; name a file for the index.")
    if not overwrite:
        raise HotspecError(
            f"{target} is not an index of {grid.path} as it is now; make it again with "
            "`hotspec grid index GRID --out FILE --overwrite`."
        )
