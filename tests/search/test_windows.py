import numpy as np
import pytest
from search_cases import (
    AXES,
    GIVEN,
    brute_force,
    make_star,
    rows_of,
    toy_flux,
    toy_labels,
    write_grid,
)

from hotspec import HotspecError, Spectrum
from hotspec.workflows.search import search_grid

LABELS = toy_labels(40)
STAR = make_star(LABELS, 5)


def test_pixels_near_an_edge_are_left_out_unless_it_is_continuum(tmp_path):
    axes = {"HGAMMA": np.linspace(4336, 4360, 150)}
    result = search_grid(write_grid(tmp_path / "grid.h5", LABELS, axes), STAR, **GIVEN)
    at_rest = result.lines[0].wavelength / (1 + GIVEN["rv"] / 3e5)
    assert at_rest[0] > 4336 * (1 + (GIVEN["vsini"] + 2 * GIVEN["vmacro"]) / 3e5)
    assert at_rest[-1] == pytest.approx(4360, abs=0.15)
    assert result.matches[0].chi2 / result.pixels == pytest.approx(1, abs=0.25)


def test_overlapping_ranges_and_masks(tmp_path):
    path = write_grid(tmp_path / "grid.h5", LABELS)
    lines = ["4330:4345", (4340, 4350), "Si III 4552"]
    result = search_grid(path, STAR, lines=lines, masks=["4332:4334"], **GIVEN)
    used = np.concatenate([line.wavelength for line in result.lines])
    assert not np.any((used > 4332.01) & (used < 4333.99))
    assert np.sum(used < 4400) == pytest.approx(18 / 0.08, abs=3)
    assert rows_of(result.matches) == np.argsort(brute_force(path, STAR, result))[:10].tolist()


def test_overlapping_segments_of_one_spectrum_count_once(tmp_path):
    whole = np.linspace(4320, 4360, 401)
    paths = [
        write_grid(tmp_path / "whole.h5", LABELS, {"all": whole}),
        write_grid(tmp_path / "parts.h5", LABELS, {"blue": whole[:260], "red": whole[150:]}),
    ]
    one, other = (search_grid(path, STAR, **GIVEN) for path in paths)
    assert one.pixels == other.pixels
    np.testing.assert_allclose(*([m.chi2 for m in r.matches] for r in (one, other)), rtol=1e-4)


def test_overlapping_segments_of_different_lines_add(tmp_path):
    axes = {"SIIII4552": AXES["SIIII4552"], "HEI4471": np.linspace(4460, 4556, 900)}

    def without_silicon(name, flux):
        return np.where((axes[name] > 4500) & (name == "HEI4471"), 1.0, flux)

    result = search_grid(
        write_grid(tmp_path / "g.h5", LABELS, axes, without_silicon), STAR, **GIVEN
    )
    assert result.matches[0].chi2 / result.pixels == pytest.approx(1, abs=0.12)


def test_a_spectrum_may_lack_some_lines_but_not_all(tmp_path):
    path = write_grid(tmp_path / "grid.h5", LABELS)
    blue = Spectrum(*(column[:1500] for column in (STAR.wavelength, STAR.flux, STAR.error)))
    assert [line.name for line in search_grid(path, blue, **GIVEN).lines] == ["HGAMMA"]
    assert "HEI4471" in search_grid(path, blue, lines="HGAMMA,HEI4471", **GIVEN).warnings[0]
    with pytest.raises(HotspecError, match="No usable pixel"):
        search_grid(path, blue, lines="HEI4471", resolution=20_000)
    with pytest.raises(HotspecError, match="does not cover HALPHA"):
        search_grid(path, blue, lines="HALPHA", **GIVEN)


def test_data_sharper_than_the_grid_are_smoothed_to_it(tmp_path):
    from scipy.ndimage import gaussian_filter1d

    axis = np.linspace(4545, 4560, 601)
    sigma = 4552 / 8000 / 2.3548 / 0.025

    def smooth(name, flux):
        return gaussian_filter1d(flux, sigma, axis=1, mode="nearest")

    path = write_grid(tmp_path / "g.h5", LABELS, {"SI": axis}, smooth, resolving_power=8000)
    sharp = Spectrum(axis, toy_flux(axis, **LABELS)[5], np.full(len(axis), 0.002))
    best = search_grid(path, sharp, resolution=1e6, vsini=0, vmacro=0, rv=0).matches[0]
    assert (best.index, best.chi2) == (5, pytest.approx(0, abs=0.5))
