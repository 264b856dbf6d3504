import json
import shutil

import numpy as np
import pytest
from made_up_bundle import LINES, true_flux, wavelengths, write_bundle, write_network

import hotspec
from hotspec.broadening import broaden, pixel_edges
from hotspec.emulators.specfann_bundle import read_bundle, route_abundances
from hotspec.workflows.importing import import_specfann

STAR = {"teff": 33000, "logg": 3.9, "radius": 9, "he": 0.12}
ABUNDANCES = {"c": 6.5, "n": 8.2, "o": 8.9, "si": 7.1}


@pytest.fixture
def bundle(tmp_path):
    return write_bundle(tmp_path / "bundle")


def test_the_imported_file_gives_each_networks_output(cli, bundle, tmp_path):
    out = tmp_path / "imported.h5"
    status, printed, _ = cli("import", "specfann", bundle, "--out", out, "--json")
    routes = json.loads(printed)["abundances"]
    assert status == 0 and routes.keys() == LINES.keys()
    assert [routes[name] for name in LINES] == ["si", "n", "n", "n", "n", "si"]
    emulator = hotspec.load_emulator(out)
    for name, label in routes.items():
        wavelength, flux = emulator.predict(line=name, **STAR, **ABUNDANCES)
        assert np.array_equal(wavelength, wavelengths(name))
        assert flux == pytest.approx(true_flux(name, *STAR.values(), ABUNDANCES[label]), abs=1e-6)
    assert cli("import", "specfann", bundle, "--out", out)[0] == 1


def test_an_imported_bundle_fits_a_star(bundle, tmp_path):
    import_specfann(bundle, tmp_path / "imported.h5")
    wavelength, flux = np.arange(4090, 4570, 0.1), 1.0
    for name, label in route_abundances(bundle).items():
        own = true_flux(name, *STAR.values(), ABUNDANCES[label])
        edges = pixel_edges(wavelength)
        flux += broaden(wavelengths(name), own, edges, vsini=60, sigma=12.7, rv=25) - 1
    noisy = np.random.default_rng(0).normal(flux, 0.003)
    star = hotspec.Spectrum(wavelength, noisy, np.full_like(flux, 0.003), resolution=10_000)
    result = hotspec.fit(star, emulator=tmp_path / "imported.h5", fix={"radius": 9})
    assert result.status == "ok" and result.estimates["o"].flag == "unconstrained"
    truth = STAR | ABUNDANCES | {"vsini": 60, "rv": 25}
    for name in ("teff", "logg", "he", "n", "si", "vsini", "rv"):
        draws = result.samples[name]
        assert abs(draws.mean() - truth[name]) < 3.5 * draws.std(), name
    assert result.samples["teff"].std() < 500
    assert result.derived["mass"].value == pytest.approx(10**3.9 / 27420 * 81, rel=0.1)


def test_lines_can_be_chosen_and_routed(cli, bundle, tmp_path):
    options = ["--lines", "N III 4379", "--abundance", "NIII4379=O"]
    assert cli("import", "specfann", bundle, "--out", tmp_path / "one.h5", *options)[0] == 0
    _, flux = hotspec.load_emulator(tmp_path / "one.h5").predict(**STAR, **ABUNDANCES)
    assert flux == pytest.approx(true_flux("NIII4379", *STAR.values(), 8.9), abs=1e-6)


def test_a_line_without_a_rule_is_not_guessed(bundle):
    shutil.copy(bundle / "fluxes_HGAMMA_model.keras", bundle / "fluxes_PV1118_model.keras")
    with pytest.raises(hotspec.HotspecError, match="--abundance PV1118"):
        route_abundances(bundle)
    assert route_abundances(bundle, abundance={"pv1118": "c"})["PV1118"] == "c"


@pytest.mark.parametrize("beyond", [{"teff": 45000, "logg": 3.3}, {"teff": 45000, "radius": 21}])
def test_the_domains_cuts_hold(bundle, beyond):
    emulator = read_bundle(bundle, {"HGAMMA": "si"})
    emulator.predict(teff=45000, logg=3.34, radius=19.9)
    with pytest.raises(hotspec.HotspecError, match="does not extrapolate"):
        emulator.predict(**STAR | beyond)


def test_descending_and_repeated_wavelengths_are_put_in_order(bundle):
    rng = np.random.default_rng(0)
    bias = rng.random(4)
    layers = [(np.zeros((5, 3)),), (np.zeros((3, 4)), bias)]
    write_network(bundle / "fluxes_HGAMMA_model.keras", layers, ["relu", "linear"])
    np.save(bundle / "wnew_HGAMMA.npy", [4342, 4341, 4341, 4340])
    wavelength, flux = read_bundle(bundle, {"HGAMMA": "si"}).predict(**STAR)
    assert list(wavelength) == [4340, 4341, 4342] and flux == pytest.approx(
        bias[[3, 1, 0]], abs=1e-6
    )


def network(inputs=5, activation="relu", weight=0.0, extra=()):
    layers = [(np.full((inputs, 3), weight), np.zeros(3)), (np.zeros((3, 161)), np.ones(161))]
    return lambda path: write_network(path, layers, [activation, "linear"], extra)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("fluxes_HGAMMA_model.keras", lambda p: p.write_bytes(p.read_bytes()[:99]), "not a whole"),
        ("fluxes_HGAMMA_model.keras", network(inputs=6), "five inputs"),
        ("fluxes_HGAMMA_model.keras", network(activation="tanh"), "tanh"),
        ("fluxes_HGAMMA_model.keras", network(weight=np.nan), "not finite"),
        ("fluxes_HGAMMA_model.keras", network(extra=[{"class_name": "Lambda"}]), "Lambda"),
        ("wnew_HGAMMA.npy", lambda p: p.unlink(), "does not exist"),
        ("wnew_HGAMMA.npy", lambda p: np.save(p, np.ones(5)), "161"),
        ("wnew_HGAMMA.npy", lambda p: np.save(p, np.array([{}])), "not an array of numbers"),
        ("norm_array_fw.txt", lambda p: p.write_text("1 2 3"), "two rows"),
        ("", shutil.rmtree, "unpacked bundle"),
    ],
)
def test_a_bad_bundle_gets_one_line_and_no_file(cli, bundle, tmp_path, file, damage, message):
    damage(bundle / file)
    status, _, error = cli("import", "specfann", bundle, "--out", tmp_path / "out.h5")
    assert status == 1 and message in error and file in error and error.count("\n") == 1
    assert not (tmp_path / "out.h5").exists()
