import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotspec.grids.grid import Grid, Label, create_grid
from hotspec.model.true_spectra import TrueSpectra, with_line_errors

AXIS = np.linspace(4300, 4400, 5001)


def line(centre, width, depth, axis=AXIS):
    return depth * np.exp(-0.5 * ((axis - centre) / width) ** 2)


def test_overlapping_profiles_are_combined_once(tmp_path):
    """A and B hold the same blend, while C was computed without the wing that it lies on."""

    def blend(axis):
        return line(4340, 4, 0.4, axis) + line(4343, 0.5, 0.1, axis)

    axes = {"A": AXIS[:4000], "B": AXIS[1500:2800:2] + 0.007, "C": AXIS[2300:2500]}
    depths = {"A": blend(axes["A"]), "B": blend(axes["B"]), "C": line(4348, 0.3, 0.2, axes["C"])}
    with create_grid(tmp_path / "grid.h5", {"x": Label(np.arange(2.0))}, axes) as segments:
        for name, depth in depths.items():
            segments[name]["flux"][:] = 1 - np.outer([1, 0.5], depth)
    with Grid(tmp_path / "grid.h5") as grid:
        models = TrueSpectra(grid)
        expected = blend(models.wavelength) + line(4348, 0.3, 0.2, models.wavelength)
        np.testing.assert_allclose(models.flux(1), 1 - 0.5 * expected, atol=5e-4)


def test_each_line_has_its_own_factor_wings_included():
    depth = line(4330, 6, 0.4) + line(4339, 0.1, 0.2) + line(4380, 0.2, 0.1) - line(4390, 0.2, 0.1)
    rng, at = np.random.default_rng(0), AXIS.searchsorted([4322, 4330, 4341, 4380, 4390, 4339])
    changed = np.array([1 - with_line_errors(1 - depth, 0.1, rng)[at] for _ in range(600)])
    factors = changed / depth[at]
    np.testing.assert_allclose(factors[:, :3], factors[:, [1, 1, 1]], rtol=1e-4)
    wing = line(4330, 6, 0.4)[at[5]]
    factors[:, 5] = (changed[:, 5] - factors[:, 1] * wing) / (depth[at[5]] - wing)
    lines = factors[:, [1, 3, 4, 5]]
    assert lines.mean(axis=0) == pytest.approx(1, abs=0.015)
    assert lines.std(axis=0) == pytest.approx(0.1, abs=0.012)
    assert np.corrcoef(lines.T) == pytest.approx(np.eye(4), abs=0.15)


@given(st.integers(0, 1000))
def test_a_forest_of_lines_stays_continuous_and_unchanged_without_error(seed):
    rng = np.random.default_rng(seed)
    shapes = rng.uniform([4300, 0.1, -0.02], [4400, 2, 0.1], (30, 3))
    flux = 1 - sum(line(*shape) for shape in shapes)
    np.testing.assert_array_equal(with_line_errors(flux, 0, rng), flux)
    steps = np.abs(np.diff(with_line_errors(flux, 0.1, rng)))
    assert np.all(steps <= 1.6 * np.abs(np.diff(flux)) + 1e-9)
