import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from toy_grids import toy_labels, write_toy_grid

from hotspec.emulators.compression import cut_into_tiles, global_components, local_components
from hotspec.emulators.stretches import chosen_stretches
from hotspec.grids.grid import Grid


@pytest.fixture
def stretch(tmp_path):
    with Grid(write_toy_grid(tmp_path / "grid.h5", toy_labels(200))) as grid:
        yield chosen_stretches(grid, ["HEI4471"])[0]


@given(st.integers(2, 5000), st.floats(1e-3, 5), st.integers(0, 9))
def test_tiles_partition_any_segment(size, step, seed):
    rng = np.random.default_rng(seed)
    cuts = cut_into_tiles(4000 + np.cumsum(rng.uniform(0.1, 1, size)) * step, rng.random(size))
    assert np.concatenate([np.arange(size)[cut] for cut in cuts]).tolist() == list(range(size))
    assert all(0 < cut.stop - cut.start <= 480 for cut in cuts)


def test_streamed_components_are_those_of_scikit_learn(stretch, monkeypatch):
    monkeypatch.setattr("hotspec.emulators.stretches._BLOCK", 1)
    ((tile, coefficients),) = local_components(stretch, [slice(5, 50)])
    depth = 1 - stretch.segment.flux()[:, 5:50]
    expected = PCA(3).fit(depth.astype(float)).explained_variance_ * 199 / 200
    np.testing.assert_allclose(tile.eigenvalues[:3], expected, rtol=1e-4)
    assert np.std(depth - tile.mean - coefficients @ tile.basis) < 5e-5


@pytest.mark.parametrize("threshold", [3e-3, 3e-4])
def test_maui_keeps_the_fewest_components_below_its_threshold(stretch, threshold):
    tile, _ = global_components(stretch, threshold)
    flux = stretch.segment.flux().astype(float)

    def missed(count):
        peer = PCA(count).fit(flux)
        return flux - peer.inverse_transform(peer.transform(flux))

    def error(count):
        return np.sqrt(np.mean(np.sum(missed(count) ** 2, axis=1) / np.sum(flux**2, axis=1)))

    count = len(tile.basis)
    assert error(count) < threshold < error(count - 1)
    np.testing.assert_allclose(tile.truncation, missed(count).std(axis=0), atol=1e-6)
