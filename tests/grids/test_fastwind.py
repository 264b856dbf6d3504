import numpy as np
import pytest
from fastwind_stand_in import FORMAL_INPUT, write_model

from hotspec.errors import HotspecError
from hotspec.grids import fastwind
from hotspec.grids.fastwind_driver import indat_text, select_lines
from hotspec.grids.recipe import FastwindSettings

REAL = {"teff": 35e3, "logg": 3.7, "radius": 12.0, "mdot": 1e-6, "vinf": 2200.0, "metallicity": 0.0}


def test_the_driver_writes_the_input_of_a_real_model(shared):
    def values(text):
        words = text.replace("'", "").split()
        return [word if word[0].isalpha() else float(word) for word in words]

    real = (shared / "models/fastwind_no_metals/INDAT.DAT").read_text()
    assert values(indat_text("m1", REAL, FastwindSettings(iterations=100))) == values(real)


def test_labels_survive_the_input_file(tmp_path):
    labels = REAL | {"he": 0.15, "beta": 1.3, "metallicity": 0.5, "clumping": 10.0, "si": 7.5}
    (tmp_path / "INDAT.DAT").write_text(
        text := indat_text("m", labels, FastwindSettings(iterations=100))
    )
    assert fastwind.read_labels(tmp_path) == labels | {
        "vturb": 10,
        "logq": pytest.approx(-12.6324, abs=1e-4),
    }
    assert text.splitlines()[8].endswith("T T")


def test_optional_lines_of_the_manual(tmp_path):
    extra = (
        "F   OPTHOPF\n0.76 0.4 12.41\nN 7.92\nSI -4.5D0\nXRAYS 4.6E-002\n0.75 25 1.5 591 -1000\n"
    )
    file = write_model(tmp_path / "m", extra=extra) / "INDAT.DAT"
    file.write_text(file.read_text().replace("1. 0.1 0.2\n", "THICK\n" + "20. 0.1 0.2\n" * 4))
    labels = fastwind.read_labels(file.parent)
    assert (labels["n"], labels["si"], labels["clumping"], "f" in labels) == (7.92, 7.5, 20, False)


@pytest.mark.parametrize("last", ["100 1.0E-3 -4.0", "40 0.5 -1.0", "41 NaN NaN", "4", ""])
def test_an_exhausted_or_interrupted_iteration_has_not_converged(tmp_path, last):
    folder = write_model(tmp_path / "m")
    assert fastwind.has_converged(folder)
    (folder / "CONVERG").write_text(last)
    with pytest.raises(HotspecError, match="not converged"):
        fastwind.has_converged(folder)


def test_a_profile_cut_anywhere_before_its_equivalent_width_is_refused(tmp_path):
    file = write_model(tmp_path / "m") / "OUT.HALPHA_VT010"
    text = file.read_text()
    end = text.index(" -0.947\n")
    for length in [*range(0, end, 211), *range(end - 110, end + 1)]:
        file.write_text(text[:length])
        with pytest.raises(HotspecError, match="half-written"):
            fastwind.read_profile(file)


def test_names_of_the_manual_and_a_range_in_vacuum(tmp_path):
    span = "UV_04000_04010__0.100"
    for name in ("HALPHA_ESC_VT015", "HGAMMA", "NV1240_VTV015", "HBETA_VT015.bak", f"{span}_VT015"):
        (tmp_path / f"OUT.{name}").touch()
    files = fastwind.profile_files(tmp_path)
    assert {ending: list(lines) for ending, lines in files.items()} == {
        "_ESC_VT015": ["HALPHA"], "": ["HGAMMA"], "_VTV015": ["NV1240"], "_VT015": [span],
    }  # fmt: skip
    rows = [f"{k + 1} {4000 + k / 10} 1e-7 0.9 9e-8\n" for k in range(101)]
    files["_VT015"][span].write_text("".join(rows))
    profile = fastwind.read_profile(files["_VT015"][span])
    assert (profile.wavelength[0], profile.flux[0]) == pytest.approx((3998.869, 0.9), abs=1e-3)
    files["_VT015"][span].write_text("".join(rows[:50]))
    with pytest.raises(HotspecError, match="half-written"):
        fastwind.read_profile(files["_VT015"][span])


@pytest.mark.parametrize("model", ["fastwind_no_metals", "fastwind_blanketed"])
def test_the_continuum_is_the_flux_at_the_surface(shared, model):
    folder = shared / "models" / model
    profile = fastwind.read_profile(folder / "OUT.HEI4922_VT010", fastwind.surface_factor(folder))
    wavelength, log_flux = np.loadtxt(folder / "FLUXCONT", skiprows=1, max_rows=800).T[1:3, ::-1]
    whole = 10**log_flux * 2.998e18 / wavelength**2
    # Whatever its unit, the whole energy distribution holds σ Teff⁴.
    whole *= 5.6704e-5 * fastwind.read_labels(folder)["teff"] ** 4 / np.trapezoid(whole, wavelength)
    found = np.interp(4922, profile.wavelength, profile.continuum)
    assert found == pytest.approx(np.interp(4922, wavelength, whole), rel=0.1)


def test_lines_are_chosen_from_formal_input():
    text, names = select_lines(FORMAL_INPUT + "UV 900 2000 0.1\n", ["Hα", "uv"])
    assert text == "0.\nHALPHA 2\nH12 H13 0 1\nHE24 HE26 0 1\nUV 900 2000 0.1\n"
    assert names == ("HALPHA", "UV")
    with pytest.raises(HotspecError, match="HBETA"):
        select_lines(FORMAL_INPUT, ["HBETA"])


def test_a_real_formal_input_lists_the_profiles_beside_it(shared):
    folder = shared / "models/fastwind_no_metals"
    _, names = select_lines((folder / "FORMAL_INPUT").read_text(), [])
    assert set(names) == set(fastwind.profile_files(folder)["_VT010"])
