import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotspec import HotspecError
from hotspec.emulators import load_emulator
from hotspec.emulators.regressor import padded_size
from hotspec.emulators.storage import BUILT_IN
from hotspec.grids.grid import Grid

STAR = {"teff": 25_000, "logg": 4.0}


def row_of(emulator, **labels):
    values = emulator.notes.defaults | labels
    return np.array([values[name] for name in emulator.domain.names], "f4")


def tiles_near(emulator, lower, upper):
    wavelength = emulator.segments["optical"]
    return [i for i, t in enumerate(emulator.tiles) if lower < wavelength[t.pixels][0] < upper]


def test_built_in_is_small_and_its_tiles_partition_the_range():
    emulator = load_emulator()
    assert BUILT_IN.stat().st_size < 20e6
    assert load_emulator() is emulator is load_emulator(emulator)
    edges = [(tile.pixels.start, tile.pixels.stop) for tile in emulator.tiles]
    assert [stop for _, stop in edges] == [start for start, _ in edges[1:]] + [98_155]


def test_built_in_meets_its_stated_accuracy_on_unseen_models(shared):
    emulator = load_emulator()
    with Grid(shared / "grids/ob_test.h5") as grid:
        labels = {name: label.values for name, label in grid.labels.items()}
        wavelength, flux = emulator.predict(**labels)
        error = np.abs(flux - grid.segments["optical"].flux())
    assert error.mean() < 1.2e-4
    for lower, upper in [(4453, 4490), (4321, 4359)]:
        assert error[:, (wavelength > lower) & (wavelength < upper)].mean() < 3e-4
    assert 0.6 < np.mean(error < emulator.predict_error(**labels)[1]) < 0.8


def test_batches_lines_and_defaults_agree_with_the_whole_spectrum():
    emulator = load_emulator()
    wavelength, flux = emulator.predict(**STAR, he=0.1, vmicro=5, si=7.51)
    part, batch = emulator.predict(line="Si III 4552", teff=[20_000, 25_000], logg=4)
    assert flux.shape == wavelength.shape
    assert part[0] < 4551 and part[-1] > 4554
    np.testing.assert_allclose(batch[1], flux[np.isin(wavelength, part)], atol=3e-6)
    assert batch[1].min() < batch[0].min() < 0.8


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (STAR | {"teff": 41_000}, "teff = 41000 is outside"),
        ({"teff": 39_000, "logg": 3.0}, "logg = 3, teff = 39000 is outside"),
        (STAR | {"he": np.nan}, "he = nan"),
        (STAR | {"tef": 1}, "Unknown label 'tef'"),
        ({"teff": 25_000}, "no default for logg"),
        ({"teff": [2e4, 3e4], "logg": [4, 4, 4]}, "one length"),
        (STAR | {"line": "9000:9100"}, "no pixel"),
    ],
)
def test_it_never_extrapolates_or_guesses(labels, message):
    with pytest.raises(HotspecError, match=message):
        load_emulator().predict(**labels)


def test_the_jax_function_gives_the_same_fluxes_with_little_rounding_noise():
    emulator = load_emulator()
    indices = tiles_near(emulator, 4465, 4490)[::-1]
    rows = np.tile(row_of(emulator, **STAR), (64, 1))
    rows[:, 0] += np.arange(64) / 4
    coefficients = jax.jit(lambda f, x: f(x))(emulator.coefficient_function(indices), rows)
    tile = emulator.tiles[indices[0]]
    depth = tile.mean + np.asarray(coefficients, float)[:, : len(tile.basis)] @ tile.basis
    np.testing.assert_allclose(1 - depth[0], emulator.predict(**STAR)[1][tile.pixels], atol=3e-6)
    assert np.diff(depth, 2, axis=0).std(axis=0).max() / np.sqrt(6) < 2e-6


def test_gradients_are_finite_at_zero_microturbulence():
    emulator = load_emulator()
    function = emulator.coefficient_function(tiles_near(emulator, 4545, 4560))
    gradient = jax.grad(lambda row: function(row[None]).sum())(row_of(emulator, **STAR, vmicro=0))
    assert np.isfinite(gradient).all() and np.any(gradient)


def test_coefficient_errors_add_up_to_the_flux_error():
    emulator = load_emulator()
    index = tiles_near(emulator, 4545, 4560)[0]
    tile, sigma = (
        emulator.tiles[index],
        emulator.coefficient_error(row_of(emulator, **STAR), [index]),
    )
    expected = np.sqrt(np.diag(tile.basis.T @ np.diag(sigma**2) @ tile.basis) + tile.truncation**2)
    np.testing.assert_allclose(emulator.predict_error(**STAR)[1][tile.pixels], expected, rtol=1e-4)


def test_predicting_does_not_import_jax():
    code = "import sys, hotspec; hotspec.load_emulator().predict(teff=2e4, logg=4); "
    subprocess.run([sys.executable, "-c", code + "assert 'jax' not in sys.modules"], check=True)


@given(st.integers(1, 10_000))
def test_padding_wastes_little_and_is_stable(size):
    padded = padded_size(size, 32)
    assert size <= padded <= 1.25 * size + 32
    assert padded_size(padded, 32) == padded


def test_padded_sizes_are_few():
    assert len({padded_size(size) for size in range(1, 2000)}) < 40
