import itertools
import json

import h5py
import jax
import numpy as np
import pytest
from toy_grids import CENTRES, DOMAIN, named, toy_continuum, toy_flux, toy_labels, write_toy_grid

from hotspec import HotspecError
from hotspec.emulators import checkpoint, distillation, load_emulator, nn_training
from hotspec.emulators.network import Network
from hotspec.grids.domain import Domain
from hotspec.grids.grid import Label
from hotspec.workflows.train import train

UNSEEN = np.random.default_rng(1).uniform(DOMAIN.lower, DOMAIN.upper, (200, 4))


def score(emulator):
    """Mean absolute error against the exact profiles, and the fraction within one sigma."""
    errors, stated = [], []
    for name, wavelength in emulator.segments.items():
        flux = emulator.predict(line=name, **named(UNSEEN))[1]
        errors.append(np.abs(flux - toy_flux(name, wavelength, UNSEEN)))
        stated.append(emulator.predict_error(line=name, **named(UNSEEN))[1])
    return np.mean(errors), np.mean(np.less(errors, stated))


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    ignored = {
        "solution": Label(np.array(["fast", "slow"] * 40), role="derived"),
        "atoms": Label(np.array(["A10"] * 80)),
        "beta": Label(np.ones(80), role="fixed"),
    }
    return write_toy_grid(tmp_path_factory.mktemp("toy") / "g.h5", toy_labels(80), extra=ignored)


@pytest.fixture(scope="module")
def default(grid):
    return train(grid, grid.with_name("default.h5"))


def test_default_is_accurate_and_knows_its_error(default):
    error, within = score(default.emulator)
    assert default.emulator.domain == DOMAIN
    assert error < 3e-4
    assert 0.6 < within < 0.8
    assert 0.4 < error / np.mean(list(default.errors.values())) < 1.5


def test_continuum_is_recovered(default):
    wavelength = np.array([4471.0, 4600.0])
    continuum = default.emulator.continuum(UNSEEN[0], wavelength)
    np.testing.assert_allclose(continuum, toy_continuum(wavelength, UNSEEN[:1])[0], rtol=1e-3)


def test_mauis_recipe_works_and_is_worse(grid, default, tmp_path):
    error, within = score(train(grid, tmp_path / "e.h5", recipe="maui").emulator)
    assert 2 * score(default.emulator)[0] < error < 2e-3
    assert 0.55 < within < 0.9


def test_distilling_keeps_the_accuracy(grid, default, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "_MOST_STEPS", 2500)
    emulator = train(grid, tmp_path / "e.h5", distil=True).emulator
    error, within = score(emulator)
    assert isinstance(emulator.regressors[0], Network)
    assert error < 2 * score(default.emulator)[0]
    assert 0.6 < within < 0.85


def test_a_regular_grid_states_the_error_between_its_levels(tmp_path):
    levels = map(np.linspace, DOMAIN.lower, DOMAIN.upper, (6, 4, 3, 3))
    grid = write_toy_grid(tmp_path / "g.h5", np.array(list(itertools.product(*levels))))
    error, within = score(train(grid, tmp_path / "e.h5").emulator)
    assert error < 1.5e-3
    assert 0.55 < within < 0.9


def test_an_empty_corner_is_left_out_of_the_domain(tmp_path):
    labels = toy_labels(130)
    labels = labels[labels[:, 1] > 3 + (labels[:, 0] - 2e4) / 2.2e4]
    emulator = train(write_toy_grid(tmp_path / "g.h5", labels), tmp_path / "e.h5").emulator
    assert emulator.domain.contains(labels).all()
    with pytest.raises(HotspecError, match="does not extrapolate"):
        emulator.predict(teff=38_000, logg=3.2, he=0.1, si=7.5)


@pytest.mark.parametrize("options", [{}, {"recipe": "maui"}])
def test_a_segment_of_pure_continuum_stays_flat(tmp_path, options):
    grid = write_toy_grid(tmp_path / "g.h5", toy_labels(40))
    with h5py.File(grid, "r+") as file:
        file["segments/HEII4686/flux"][:] = 1
    emulator = train(grid, tmp_path / "e.h5", **options).emulator
    np.testing.assert_allclose(emulator.predict(line="HEII4686", **named(UNSEEN))[1], 1, atol=1e-7)
    assert np.isfinite(emulator.predict_error(**named(UNSEEN))[1]).all()


def test_an_interrupted_network_leaves_no_file_and_resumes_exactly(tmp_path, monkeypatch):
    grid = write_toy_grid(tmp_path / "g.h5", toy_labels(1000))
    options = {"kind": "nn", "lines": "HEI4471", "steps": 750}
    whole = train(grid, tmp_path / "whole.h5", **options).emulator
    error, within = score(whole)
    assert error < 3e-4
    assert 0.6 < within < 0.8

    descend, calls = nn_training.descend, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return descend(*arguments)

    monkeypatch.setattr(nn_training, "descend", interrupted)
    monkeypatch.setattr(checkpoint, "_INTERVAL", 0)
    with pytest.raises(KeyboardInterrupt):
        train(grid, tmp_path / "e.h5", **options)
    assert not (tmp_path / "e.h5").exists()
    assert train(grid, tmp_path / "e.h5", **options).emulator.fingerprint == whole.fingerprint
    assert len(calls) == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["e.h5", "g.h5", "whole.h5"]


def test_specfanns_network_predicts_fluxes_directly(grid, tmp_path, monkeypatch):
    monkeypatch.setattr(nn_training, "_PUBLISHED_WIDTHS", (64, 32, 32, 32))
    emulator = train(grid, tmp_path / "e.h5", recipe="specfann", lines="HEI4471").emulator
    (network,) = emulator.regressors
    assert (network.activation, len(network.hidden), network.size) == ("relu", 4, 61)
    assert score(emulator)[0] < 6e-3


def test_lines_are_replaced_and_added_without_touching_the_rest(default, tmp_path):
    centres = CENTRES | {"HEI4922": 4921.9}
    backwards = Domain(dict(reversed(DOMAIN.bounds.items())))
    grid = write_toy_grid(tmp_path / "g.h5", toy_labels(70, 5), centres=centres, domain=backwards)
    base = default.emulator
    new = train(grid, tmp_path / "e.h5", lines=["hei 4471", "HEI4922"], extend=base.source).emulator
    assert list(new.segments) == ["SIIII4552", "HEII4686", "HEI4471", "HEI4922"]
    kept = [e.predict(line="SIIII4552", **named(UNSEEN))[1] for e in (base, new)]
    np.testing.assert_array_equal(*kept)
    wavelength, flux = new.predict(line="HEI4922", **named(UNSEEN))
    assert np.abs(flux - toy_flux("HEI4922", wavelength, UNSEEN, centres)).mean() < 5e-4

    last, first = new.tiles[-1], new.tiles[0]
    function = new.coefficient_function([len(new.tiles) - 1, 0])
    values = np.asarray(jax.jit(lambda f, x: f(x))(function, UNSEEN.astype("f4")))
    own, other = values[:, : len(last.basis)], values[:, len(last.basis) :][:, : len(first.basis)]
    np.testing.assert_allclose(1 - last.mean - own @ last.basis, flux[:, last.pixels], atol=2e-6)
    np.testing.assert_allclose(1 - first.mean - other @ first.basis, kept[0], atol=2e-6)


@pytest.mark.parametrize(
    ("dataset", "where", "value", "message"),
    [
        ("segments/HEI4471/flux", np.s_[[3, 17], 5], np.nan, "HEI4471 has NaN .* rows 3, 17"),
        ("segments/HEII4686/flux", np.s_[9, 30], -0.5, "impossible .* row 9"),
        ("segments/HEII4686/flux", np.s_[4], 0, "impossible .* row 4"),
        ("labels/he", np.s_[:], 0.1, "he is free but always 0.1"),
        ("labels/logg", np.s_[7], np.inf, "logg is not finite in row 7"),
        ("labels/teff", np.s_[:], np.linspace(2e4, 2.5e4, 40), "span teff 20000 to 25000"),
    ],
)
def test_faults_in_a_grid_are_named(tmp_path, dataset, where, value, message):
    grid = write_toy_grid(tmp_path / "g.h5", toy_labels(40))
    with h5py.File(grid, "r+") as file:
        file[dataset][where] = value
    with pytest.raises(HotspecError, match=message):
        train(grid, tmp_path / "e.h5")
    assert not (tmp_path / "e.h5").exists()


@pytest.mark.parametrize(
    ("labels", "extra", "message"),
    [
        (toy_labels(40)[[*range(40), 6]], {}, "row 40 has the labels of row 6"),
        (toy_labels(12), {}, "12 models are too few for 4 free labels"),
        (toy_labels(3001), {}, "use --kind nn"),
        (toy_labels(40), {"type": Label(np.array(["a", "b"] * 20))}, "type is free but not a"),
        (toy_labels(40), {"kk": Label(toy_labels(40)[:, 0] / 1e3)}, "teff and kk always change"),
    ],
)
def test_unusable_designs_are_named(tmp_path, labels, extra, message):
    with pytest.raises(HotspecError, match=message):
        train(write_toy_grid(tmp_path / "g.h5", labels, extra=extra), tmp_path / "e.h5")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "nn", "recipe": "maui"}, "Unknown recipe"),
        ({"steps": 5}, "--steps belongs to --kind nn"),
        ({"lines": "HALPHA"}, "does not cover HALPHA"),
        ({"extend": load_emulator()}, "same labels"),
    ],
)
def test_options_that_cannot_apply_are_refused(grid, tmp_path, options, message):
    with pytest.raises(HotspecError, match=message):
        train(grid, tmp_path / "e.h5", **options)


def test_the_command_writes_notes_and_overwrites_nothing(cli, grid, tmp_path):
    (tmp_path / "notes.toml").write_text("defaults = { he = 0.1, si = 7.5 }")
    command = ("train", grid, "--out", tmp_path / "e.h5", "--lines", "4468:4475")
    status, out, _ = cli(*command, "--notes", tmp_path / "notes.toml", "--json")
    assert (status, json.loads(out)["segments"]) == (0, ["4468-4475"])
    assert load_emulator(tmp_path / "e.h5").predict(teff=3e4, logg=4)[1].min() < 0.9
    status, _, error = cli(*command)
    assert status == 1 and "already exists" in error
    status, _, error = cli("train", grid, "--out", grid, "--overwrite")
    assert status == 1 and "the grid itself" in error
