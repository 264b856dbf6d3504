import numpy as np
import pytest
from search_cases import GIVEN, RESOLUTION, make_star, toy_labels, write_grid

from hotspec import Spectrum
from hotspec.workflows.search import search_grid

LABELS = toy_labels(600)
SHIFTS = {"HGAMMA": -8.0, "HEI4471": 0.0, "SIIII4552": 8.0}
OFFSETS = {"HGAMMA": 0.02, "HEI4471": -0.015, "SIIII4552": 0.0}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return write_grid(tmp_path_factory.mktemp("grid") / "grid.h5", LABELS)


@pytest.mark.parametrize(("vsini", "vmacro", "rv"), [(8, 5, -310), (70, 50, 20), (230, 0, 140)])
def test_velocities_that_are_not_given_are_fitted(grid, vsini, vmacro, rv):
    star = make_star(LABELS, 11, snr=400, vsini=vsini, vmacro=vmacro, rv=rv)
    result = search_grid(grid, star, resolution=RESOLUTION)
    assert result.matches[0].index == 11
    assert result.fitted == ["offsets", "rv", "shifts", "vmacro", "vsini"]
    assert result.nuisance.rv == pytest.approx(rv, abs=2)
    assert result.nuisance.vsini == pytest.approx(vsini, abs=7)
    assert result.matches[0].chi2 / result.pixels == pytest.approx(1, abs=0.15)


def test_a_given_velocity_is_held_while_the_others_are_fitted(grid):
    result = search_grid(grid, make_star(LABELS, 11), resolution=RESOLUTION, vsini=55)
    assert result.nuisance.vsini == 55
    assert 25 < result.nuisance.vmacro < 45


def test_shifts_and_offsets_are_fitted_when_the_star_clearly_has_them(grid):
    star = make_star(LABELS, 11, snr=300, shifts=SHIFTS, offsets=OFFSETS)
    result = search_grid(grid, star, **GIVEN)
    assert result.matches[0].index == 11
    assert "offsets and shifts were fitted" in result.warnings[0]
    assert result.nuisance.shifts == pytest.approx(SHIFTS, abs=2)
    assert result.nuisance.offsets == pytest.approx(OFFSETS, abs=0.002)
    forbidden = search_grid(grid, star, fit_shifts=False, fit_offsets=False, **GIVEN)
    assert forbidden.fitted == []
    assert "a pixel" in forbidden.warnings[0]


def test_given_shifts_and_offsets_are_held(grid):
    star = make_star(LABELS, 11, shifts=SHIFTS, offsets=OFFSETS)
    result = search_grid(grid, star, shifts=SHIFTS, offsets={"Hγ": 0.02}, fit_offsets=True, **GIVEN)
    assert result.fitted == ["offsets"]
    assert (result.nuisance.shifts, result.nuisance.offsets["HGAMMA"]) == (SHIFTS, 0.02)
    assert result.nuisance.offsets["HEI4471"] == pytest.approx(-0.015, abs=0.002)


def test_a_spectrum_in_counts_with_a_cosmic_ray(grid):
    star = make_star(LABELS, 11)
    counts = 3e4 * (star.wavelength / 4400) ** -3
    flux = star.flux + 2.0 * (np.arange(len(counts)) == 520)
    result = search_grid(grid, (star.wavelength, flux * counts, star.error * counts), **GIVEN)
    assert result.matches[0].index == 11
    assert result.fitted == ["offsets", "shifts"]
    assert "cosmic" in result.set_aside[0].reason


def test_a_window_that_never_reaches_the_continuum_is_not_normalised_again(grid):
    star = make_star(LABELS, int(np.argmax(LABELS["logg"] / LABELS["teff"])))
    core = np.abs(star.wavelength - 4341) < 5
    result = search_grid(grid, (star.wavelength[core], star.flux[core], star.error[core]), **GIVEN)
    assert result.fitted == []
    np.testing.assert_allclose(result.lines[0].flux, star.flux[core])


def test_an_interstellar_band_is_set_aside_only_if_it_is_there(tmp_path):
    path = write_grid(tmp_path / "g.h5", toy_labels(20), {"blue": np.linspace(4460, 4560, 900)})
    star = make_star(toy_labels(20))
    band = 1 - 0.08 * np.exp(-0.5 * (star.wavelength - 4501.8) ** 2)
    assert search_grid(path, star, **GIVEN).set_aside == []
    result = search_grid(path, Spectrum(star.wavelength, star.flux * band, star.error), **GIVEN)
    assert "4502" in result.set_aside[0].reason
    assert result.matches[0].chi2 / result.pixels == pytest.approx(1, abs=0.15)
