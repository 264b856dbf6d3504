import os
import shutil
import time

import h5py
import numpy as np
import pytest
from search_cases import GIVEN, make_star, rows_of, toy_labels, write_grid

from hotspec import HotspecError
from hotspec.search import cache, compress
from hotspec.workflows.search import index_grid, search_grid

LABELS = toy_labels(50)
STAR = make_star(LABELS, 3)


@pytest.fixture
def grid(tmp_path):
    return write_grid(tmp_path / "grid.h5", LABELS)


def swap_in_place(path, first, second):
    """Exchange two models, keeping the file's size and modification time."""
    before = path.stat()
    with h5py.File(path, "r+") as file:
        for segment in file["segments"].values():
            flux = segment["flux"]
            flux[first], flux[second] = flux[second], flux[first]
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@pytest.mark.parametrize("tick", [-1, 2], ids=["remembered", "just written"])
def test_a_grid_edited_in_place_is_indexed_again(grid, monkeypatch, tick):
    monkeypatch.setattr(cache, "_CLOCK_TICK", tick)
    assert search_grid(grid, STAR, **GIVEN).matches[0].index == 3
    time.sleep(0.02)
    swap_in_place(grid, 3, 40)
    result = search_grid(grid, STAR, **GIVEN)
    assert result.matches[0].index == 40
    assert "indexed again" in result.warnings[0]
    assert list(grid.parent.iterdir()) == [grid]


def test_an_unchanged_grid_is_not_read_again(grid, monkeypatch):
    monkeypatch.setattr(cache, "_CLOCK_TICK", -1)
    index_grid(grid).close()
    monkeypatch.delattr("hashlib.file_digest")
    with index_grid(grid) as index:
        assert index.origin == "found"


def test_a_named_index_travels_with_its_grid_and_is_not_overwritten_unasked(grid, tmp_path):
    named = tmp_path / "index.h5"
    index_grid(grid, out=named).close()
    moved = tmp_path / shutil.copy(grid, tmp_path / "copy.h5")
    with index_grid(moved, out=named) as index:
        assert index.origin == "found"
    swap_in_place(moved, 3, 40)
    with pytest.raises(HotspecError, match="--overwrite"):
        search_grid(moved, STAR, index=named, **GIVEN)
    with pytest.raises(HotspecError, match="the grid itself"):
        index_grid(moved, out=moved, overwrite=True)
    index_grid(moved, out=named, overwrite=True).close()
    assert search_grid(moved, STAR, index=named, **GIVEN).matches[0].index == 40


def test_an_open_index_notices_that_its_grid_was_replaced_or_closed(grid):
    with index_grid(grid) as index:
        write_grid(grid, toy_labels(50, seed=5), overwrite=True)
        with pytest.raises(HotspecError, match="has changed"):
            search_grid(index, STAR, **GIVEN)
    with pytest.raises(HotspecError, match="closed"):
        search_grid(index, STAR, **GIVEN)


def test_fluxes_linked_from_another_file_are_watched_too(grid, tmp_path):
    linking = tmp_path / shutil.copy(grid, tmp_path / "linking.h5")
    with h5py.File(linking, "r+") as file:
        for name, segment in file["segments"].items():
            del segment["flux"]
            segment["flux"] = h5py.ExternalLink("grid.h5", f"segments/{name}/flux")
    index_grid(linking).close()
    swap_in_place(grid, 3, 40)
    assert search_grid(linking, STAR, **GIVEN).matches[0].index == 40


def test_a_damaged_index_is_made_again_or_refused(grid):
    with index_grid(grid) as index:
        path = index.path
    del index
    path.write_bytes(path.read_bytes()[:5000])
    assert search_grid(grid, STAR, **GIVEN).matches[0].index == 3
    with h5py.File(path, "r+") as file:
        file["fine"][0, :, 0] = 0
    with pytest.raises(HotspecError, match="damaged"):
        search_grid(grid, STAR, **GIVEN)


def test_small_blocks_and_a_tiny_sample_give_the_same_ranking(grid, monkeypatch):
    expected = rows_of(search_grid(grid, STAR, **GIVEN).matches)
    monkeypatch.setattr(compress, "_BLOCK_VALUES", 1500)
    monkeypatch.setattr(compress, "_SAMPLE_MODELS", 2)
    with index_grid(grid, overwrite=True) as index:
        assert rows_of(search_grid(index, STAR, **GIVEN).matches) == expected


def test_compressed_integer_fluxes(grid):
    with h5py.File(grid, "r+") as file:
        for segment in file["segments"].values():
            counts = np.round(segment["flux"][:] / 5e-5).astype("u2")
            del segment["flux"]
            flux = segment.create_dataset("flux", data=counts, chunks=(8, 50), compression="gzip")
            flux.attrs["scale_factor"] = 5e-5
    assert search_grid(grid, STAR, **GIVEN).matches[0].index == 3
