import json
from dataclasses import replace

import numpy as np
import pytest
from browser import inspect_page
from made_up_bundle import write_bundle

import hotspec
from hotspec.emulators import flux_errors, save_emulator
from hotspec.emulators.specfann_bundle import read_bundle
from hotspec.grids.grid import Label, create_grid
from hotspec.workflows.check import check

COUNT = 9


def write_grid(path, labels, spectra, **options):
    wavelengths = {name: wavelength for name, (wavelength, _) in spectra.items()}
    columns = {name: Label(values) for name, values in labels.items()}
    with create_grid(path, columns, wavelengths, **options) as segments:
        for name, (_, flux) in spectra.items():
            segments[name]["flux"][:] = flux
    return path


@pytest.fixture
def per_line(tmp_path):
    """An emulator of two lines, labels inside it, and its own spectra there."""
    emulator = read_bundle(write_bundle(tmp_path / "bundle"), {"HGAMMA": "si", "HEI4471": "n"})
    rng = np.random.default_rng(0)
    ends = emulator.domain.bounds | {"teff": (20e3, 35e3), "logg": (3, 4.5)}
    labels = {name: rng.uniform(*pair, COUNT) for name, pair in ends.items()}
    return emulator, labels, {n: emulator.predict(line=n, **labels) for n in emulator.segments}


def test_known_offsets_are_measured_in_any_block_size(per_line, tmp_path, monkeypatch):
    emulator, labels, spectra = per_line
    offsets = 1e-3 * np.arange(1, COUNT + 1)
    spectra["HGAMMA"][1][:] += offsets[:, None]
    monkeypatch.setattr(flux_errors, "_BLOCK_ROWS", 4)
    found = check(write_grid(tmp_path / "grid.h5", labels, spectra), emulator=emulator)
    line = found.lines["HGAMMA"]
    expected = [5e-3, 5e-3, np.sqrt(np.mean(offsets**2)), 9e-3]
    assert [line.mae, line.mae_broadened, line.rms, line.max_error] == pytest.approx(expected, 1e-3)
    assert found.lines["HEI4471"].mae < 1e-6 and line.within_one_sigma is None
    assert found.overall.mae == pytest.approx(2.5e-3, 1e-3)
    assert [profile.row for profile in found.profiles if profile.line == "HGAMMA"] == [0, 4, 8]


def test_many_models_give_the_same_errors_as_a_few(per_line, tmp_path):
    emulator, labels, spectra = per_line
    wavelength, flux = spectra["HEI4471"]
    flux += np.random.default_rng(0).normal(0, 1e-3, flux.shape)
    errors = []
    for copies in (1, 20):
        repeated = {name: np.tile(values, copies) for name, values in labels.items()}
        segment = {"HEI4471": (wavelength, np.tile(flux, (copies, 1)))}
        grid = write_grid(tmp_path / f"{copies}.h5", repeated, segment)
        errors.append(check(grid, emulator=emulator).overall.mae_broadened)
    assert errors[1] == pytest.approx(errors[0], 1e-4) and errors[0] < 7e-4


@pytest.fixture
def whole_range(tmp_path):
    """Built-in spectra, each pixel off by a Gaussian of the stated error."""
    emulator, rng = hotspec.load_emulator(), np.random.default_rng(0)
    labels = {name: np.full(COUNT, value) for name, value in emulator.notes.defaults.items()}
    labels |= {"teff": rng.uniform(2e4, 3e4, COUNT), "logg": rng.uniform(3.5, 4.3, COUNT)}
    wavelength, flux = emulator.predict(line="4440:4570", **labels)
    miss = rng.normal(0, emulator.predict_error(line="4440:4570", **labels)[1])
    spectra = {"all": (wavelength, flux + miss)}
    path = tmp_path / "<b>$x^$.h5"
    write_grid(path, labels, spectra, resolving_power=emulator.resolving_power)
    return path, wavelength, miss


def test_a_whole_spectrum_against_a_direct_convolution(cli, whole_range):
    path, wavelength, miss = whole_range
    status, printed, _ = cli("check", path, "--lines", "4453:4490", "--json")
    found = json.loads(printed)
    assert status == 0 and found["overall"]["mae"] == pytest.approx(np.abs(miss).mean(), 1e-3)
    assert found["warnings"] == []
    assert found["overall"]["within_one_sigma"] == pytest.approx(0.68, abs=0.01)
    step = 299792.458 * np.log(wavelength[1] / wavelength[0])
    speeds = step * (np.arange(-20, 21)[:, None] + np.linspace(-0.49, 0.49, 50))
    disc = np.maximum(1 - (speeds / 30) ** 2, 0)
    kernel = (0.8 * np.sqrt(disc) + 0.3 * np.pi * disc).sum(axis=1)
    smooth = np.array([np.convolve(row, kernel / kernel.sum(), "same") for row in miss])
    expected = np.abs(smooth[:, (wavelength >= 4453) & (wavelength <= 4490)]).mean()
    assert found["lines"]["4453:4490"]["mae_broadened"] == pytest.approx(expected, 0.01)


def test_the_table_plots_and_page(cli, whole_range, tmp_path):
    status, printed, _ = cli("check", whole_range[0], "--out", tmp_path / "out")
    assert status == 0 and "HEI4471" in printed and "HGAMMA" not in printed
    plots = {file.stem for file in (tmp_path / "out").glob("*.png")}
    assert plots == {"plane", "profiles", "wavelength", "scree"}
    assert cli("check", whole_range[0], "--out", tmp_path / "out")[0] == 1
    for seen in inspect_page(tmp_path / "out" / "report.html"):
        assert seen["overflow"] == 0 and seen["plots"] == seen["drawn"] > 10
        assert "<b>$x^$.h5" in seen["heading"]


def test_what_cannot_be_compared_is_left_out_and_said(per_line, tmp_path):
    emulator, labels, spectra = per_line
    labels["teff"][3] = 70e3
    wavelength, flux = spectra["HGAMMA"]
    spectra = {"hgamma": (wavelength[::2], flux[:, ::2]), "HBETA": (wavelength + 520, flux)}
    found = check(write_grid(tmp_path / "grid.h5", labels, spectra), emulator=emulator)
    assert 3 not in found.rows and list(found.lines) == ["hgamma"] and found.overall.mae < 1e-6
    assert "1 models lie outside" in found.warnings[0] and "HBETA" in found.warnings[1]


def test_a_sharper_grid_is_degraded_to_the_emulator(per_line, tmp_path):
    emulator, labels, _ = per_line
    wavelength = np.arange(4460, 4483, 0.02)
    depth = 1 - emulator.predict(line="HEI4471", **labels)[1].min(axis=1, keepdims=True)
    width = np.sqrt(0.7**2 - (4471.48 / 4000 / 2.3548) ** 2)
    flux = 1 - depth * 0.7 / width * np.exp(-0.5 * ((wavelength - 4471.48) / width) ** 2)
    grid = write_grid(tmp_path / "grid.h5", labels, {"HEI4471": (wavelength, flux)})
    coarse = check(grid, emulator=replace(emulator, resolving_power=4000))
    assert coarse.overall.mae < 1e-4 < 3e-3 < check(grid, emulator=emulator).overall.mae


def test_bad_input_gets_one_line(cli, per_line, tmp_path):
    emulator, labels, spectra = per_line
    spectra["HGAMMA"][1][5, 7] = np.nan
    grid = write_grid(tmp_path / "grid.h5", labels, spectra)
    save_emulator(emulator, tmp_path / "own.h5")
    own = ["--emulator", tmp_path / "own.h5"]
    for arguments, message in (
        ([grid, *own], "not finite in row 5"),
        ([grid], "no label vmicro"),
        ([grid, *own, "--lines", "HBETA"], "no pixel of HBETA"),
        ([tmp_path / "absent.h5"], "does not exist"),
    ):
        status, printed, error = cli("check", *arguments)
        assert (status, printed, error.count("\n")) == (1, "", 1) and message in error
