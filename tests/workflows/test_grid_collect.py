import gzip
import shutil
import tracemalloc

import numpy as np
import pytest
from astropy.io import fits
from fastwind_stand_in import TORN, write_model

from hotspec.errors import HotspecError
from hotspec.grids import cmfgen
from hotspec.grids.grid import Grid
from hotspec.workflows.grid_collect import collect_grid

WAVELENGTH = np.linspace(4460, 4480, 401)


def line(depth, wavelength=WAVELENGTH):
    return 1 - depth * np.exp(-((wavelength - 4471) ** 2))


def roles(summary, role):
    return {name for name, label in summary.labels.items() if label.role == role}


def test_real_fastwind_profiles_survive_at_every_point(shared, tmp_path):
    summary = collect_grid(shared / "models", tmp_path / "grid.h5")
    assert summary.findings.doubtful == {"no convergence record": ["fastwind_blanketed"]}
    assert summary.findings.lines_left_out["HEI5875"] == ["fastwind_blanketed"]
    assert summary.labels["logq"].values == pytest.approx([-14.356, -12.632], abs=1e-3)
    collect_grid(shared / "models/fastwind_no_metals", tmp_path / "one.h5")
    for file, count in (("grid.h5", 21), ("one.h5", 29)):
        with Grid(tmp_path / file) as grid:
            assert len(grid.segments) == count
            for name, segment in grid.segments.items():
                for model, flux in zip(grid.names, segment.flux(), strict=True):
                    source = shared / "models" / model / f"OUT.{name}_VT010"
                    wavelength, true = np.loadtxt(source, max_rows=161, usecols=(2, 4)).T
                    error = np.abs(np.interp(wavelength, segment.wavelength, flux) - true)
                    if (model, name) == ("fastwind_blanketed", "HEI211"):
                        # It prints fluxes 0.011 apart at one wavelength; no spectrum has both.
                        error = error[(wavelength == wavelength[:, None]).sum(axis=0) == 1]
                    assert error.max() < 3e-3


def test_real_powr(shared, tmp_path):
    (file,) = (shared / "models/powr").iterdir()
    (tmp_path / "labels.csv").write_text(f"file,teff,logg\n{file.name},25000,3.6\n")
    collect_grid(file.parent, tmp_path / "grid.h5", labels=tmp_path / "labels.csv")
    wavelength, flux = np.loadtxt(file).T
    with Grid(tmp_path / "grid.h5") as grid:
        segment = grid.segments["spectrum"]
        assert (
            np.abs(np.interp(wavelength, segment.wavelength, segment.flux()[0]) - flux).max() < 1e-6
        )


def test_real_cmfgen(shared, tmp_path):
    folder = shared / "models/cmfgen"
    wavelength, flux = cmfgen.read_flux(folder / "obs_cont")
    total = np.trapezoid(flux, wavelength) * cmfgen.surface_factor(folder)
    assert 1 < total / (5.670374e-5 * 13_500**4) < 1.3  # lines would block the excess

    for name in ("whole", "torn"):
        (tmp_path / name).mkdir()
        for source, copy in (
            ("MOD_SUM", "MOD_SUM"),
            ("obs_cont", "obs_cont"),
            ("obs_cont", "obs_fin"),
        ):
            shutil.copyfile(folder / source, tmp_path / name / copy)
    (tmp_path / "torn/obs_fin").write_text((folder / "obs_cont").read_text()[:-500])
    summary = collect_grid(tmp_path, tmp_path / "grid.h5", within="3500:7000")
    assert "half-written" in summary.findings.left_out["torn"]
    labels = [summary.labels[name].values[0] for name in ("teff", "logg", "radius", "he", "n")]
    assert labels == pytest.approx([13_500, 2.25, 42.047, 0.08982, 7.916], rel=1e-4)
    with Grid(tmp_path / "grid.h5") as grid:
        assert grid.segments["spectrum"].wavelength[[0, -1]].tolist() == [3500, 7000]
        assert np.allclose(grid.segments["spectrum"].flux(), 1)


def test_faulty_fastwind_models_are_named(tmp_path):
    models = tmp_path / "models"
    write_model(models / "good", vmicro=(0, 10))
    write_model(models / "deep/short", teff=36_000, lines=["HALPHA", "HEI4471"])
    write_model(models / "torn", teff=TORN)
    write_model(models / "no_formal", lines=[])
    (write_model(models / "unrecorded", teff=37_000) / "CONVERG").unlink()
    (write_model(models / "diverged") / "CONVERG").write_text("100 0.3 -1\n")
    shutil.copy(models / "good/OUT.HALPHA_VT010", models / "good/OUT.HALPHA_VT020")
    shutil.copy(models / "good/INDAT.DAT", models)  # as in a working folder
    summary = collect_grid(models, tmp_path / "grid.h5")
    assert set(summary.findings.left_out) == {"torn", "no_formal", "diverged", "good_VT020"}
    assert summary.findings.lines_left_out == {"HEII4541": ["deep/short"]}
    assert summary.findings.doubtful == {"no convergence record": ["unrecorded"]}
    with Grid(tmp_path / "grid.h5") as grid:
        assert list(grid.names) == ["deep/short", "good_VT000", "good_VT010", "unrecorded"]
        assert grid.labels["vmicro"].values.tolist() == [10, 0, 10, 10]
        depths = 1 - grid.segments["HALPHA"].flux().min(axis=1)
        assert depths == pytest.approx([0.36, 0.35, 0.35, 0.37], abs=1e-3)


def test_roles_follow_from_the_values(tmp_path):
    rng = np.random.default_rng(0)
    for index, (a, b, c) in enumerate(rng.random((30, 3))):
        radius, logq = 10 + 5 * a - b, -13 + 0.5 * a**2 - 0.3 * b
        labels = {"teff": 31e3 + 5e3 * a, "logg": 3.5 + b, "radius": radius}
        mdot = 10**logq * (radius * 2200) ** 1.5
        extra = f"C {7 + c}\nN {7 + c}\n"
        write_model(tmp_path / f"m/{index}", lines=["HALPHA"], extra=extra, mdot=mdot, **labels)
    summary = collect_grid(tmp_path / "m", tmp_path / "a.h5")
    assert roles(summary, "free") == {"teff", "logg", "c"}
    assert roles(summary, "derived") == {"n", "radius", "mdot", "logq"}
    chosen = collect_grid(tmp_path / "m", tmp_path / "b.h5", free=["Teff", "radius"])
    assert roles(chosen, "free") == {"teff", "radius"}
    with pytest.raises(HotspecError, match="same he"):
        collect_grid(tmp_path / "m", tmp_path / "c.h5", free=["he"])


def test_a_table_adds_the_labels_of_isosceles(tmp_path):
    write_model(tmp_path / "a", mdot=1e-6)
    write_model(tmp_path / "b", mdot=2e-6)
    table = tmp_path / "labels.csv"
    table.write_text("Model;α;κ;δ;Solution type\r\na;0,45;0,1;0;fast\r\nb;0,5;0,1;0,3;slow\r\n")
    summary = collect_grid(tmp_path, tmp_path / "grid.h5", labels=table)
    assert roles(summary, "free") == {"alpha", "delta"}
    assert summary.labels["solution_type"].values.tolist() == ["fast", "slow"]
    assert summary.labels["logq"].role == "derived"


def test_synspec_text_and_fits_spectra_share_a_grid(tmp_path):
    def save(name, *columns):
        np.savetxt(tmp_path / name, np.column_stack(columns))

    def slope(wavelength):
        return 1e8 * (2 - wavelength / 5000)

    other, sparse = np.linspace(4460, 4480, 777), np.array([4460, 4470, 4480.0])
    save("a.7", other, line(0.1, other) * slope(other))
    save("a.17", sparse, slope(sparse))
    for name in ("a.7", "a.17"):
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    save("b.txt", WAVELENGTH, line(0.2))
    header = fits.Header({"CRVAL1": 4460.0, "CDELT1": 0.05, "CRPIX1": 1})
    fits.writeto(tmp_path / "c.fits", line(0.3), header)
    save("torn.txt", WAVELENGTH[:300], line(0.2)[:300])
    save("raw.txt", WAVELENGTH, 1e8 * line(0.2))
    save("hole.txt", WAVELENGTH, np.where(line(0.2) < 0.9, np.nan, line(0.2)))
    files = ["a.7.gz", "b.txt", "c.fits", "torn.txt", "raw.txt", "hole.txt", "absent.txt"]
    rows = "".join(f"{name},{20_000 + 1000 * row}\n" for row, name in enumerate(files))
    (tmp_path / "labels.csv").write_text(f"File,Teff (K)\n{rows}a.7,\n")
    summary = collect_grid(tmp_path, tmp_path / "grid.h5", labels=tmp_path / "labels.csv")
    reasons = ["half-written", "not normalised", "missing values", "does not exist", "no teff"]
    for name, reason in zip([*files[3:], "a.7"], reasons, strict=True):
        assert reason in summary.findings.left_out[name]
    with Grid(tmp_path / "grid.h5") as grid:
        segment = grid.segments["spectrum"]
        expected = line(np.array([[0.1], [0.2], [0.3]]), segment.wavelength)
        assert np.allclose(segment.flux(), expected, atol=1e-3)
        assert grid.labels["teff"].values.tolist() == [20_000, 21_000, 22_000]


def test_memory_does_not_hold_the_spectra(tmp_path):
    model = write_model(tmp_path / "model", lines=["HALPHA"])

    def peak(count):
        (folder := tmp_path / str(count)).mkdir()
        for index in range(count):
            (folder / str(index)).symlink_to(model)
        tracemalloc.start()
        collect_grid(folder, tmp_path / f"{count}.h5")
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    few = peak(20)
    assert (peak(320) - few) / 300 < 600  # bytes a model; its one profile alone takes 3,900


def test_folders_that_cannot_be_collected(tmp_path):
    with pytest.raises(HotspecError, match="--labels"):
        collect_grid(tmp_path, tmp_path / "grid.h5")
    write_model(tmp_path / "a", teff=TORN)
    with pytest.raises(HotspecError, match=r"No model .* half-written"):
        collect_grid(tmp_path, tmp_path / "grid.h5")
    write_model(tmp_path / "b")
    write_model(tmp_path / "c", extra="N 8.0\n")
    with pytest.raises(HotspecError, match="Only one of b and c states n"):
        collect_grid(tmp_path, tmp_path / "grid.h5")
    for rows, message in (("b,3O000\nc,31000", "'3O000' among"), ("b,1\nb,2", "more than once")):
        (tmp_path / "labels.csv").write_text(f"file,teff\n{rows}\n")
        with pytest.raises(HotspecError, match=message):
            collect_grid(tmp_path, tmp_path / "grid.h5", labels=tmp_path / "labels.csv")
    assert not (tmp_path / "grid.h5").exists()
