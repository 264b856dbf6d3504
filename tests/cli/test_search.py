import json

import numpy as np
import pytest
from search_cases import GIVEN, make_star, private_cache, toy_labels, write_grid  # noqa: F401

LABELS = toy_labels(60)
FLAGS = [f"--{name}={value}" for name, value in GIVEN.items()]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, star = tmp_path_factory.mktemp("search"), make_star(LABELS, 9)
    np.savetxt(folder / "star.txt", np.c_[star.wavelength, star.flux, star.error])
    names = [f"[bold]$m{row}" for row in range(60)]

    def spoil(name, flux):
        flux[2] = np.nan
        return flux

    return write_grid(folder / "grid.h5", LABELS, change=spoil, names=names), folder / "star.txt"


def test_json_holds_the_matches_and_nothing_else(cli, files):
    status, out, err = cli("search", *files, *FLAGS, "--top", 3, "--per", "solution", "--json")
    document = json.loads(out)
    best = document["matches"][0]
    assert (status, len(document["matches"]), best["index"]) == (0, 3, 9)
    assert best["labels"].items() >= {name: values[9] for name, values in LABELS.items()}.items()
    assert sum(line["chi2"] for line in document["lines"]) == pytest.approx(best["chi2"])
    assert [group["value"] for group in document["best_per"]["solution"]] == ["fast", "δ-slow"]
    assert document["impossible"][0]["index"] == 2
    assert "impossible" in err


def test_table_and_saved_folder(cli, files, tmp_path):
    from astropy.table import Table

    options = [*FLAGS, "--limit", "teff=17000:", "--shift", "hgamma=0.5", "--out", tmp_path / "out"]
    status, out, _ = cli("search", *files, *options)
    assert status == 0
    assert "HGAMMA +0.5" in out
    assert "[bold]$m9" in out
    table = Table.read(tmp_path / "out" / "ranking.ecsv")
    assert (table["index"][0], table["name"][0]) == (9, "[bold]$m9")
    assert (tmp_path / "out" / "fit.png").read_bytes().startswith(b"\x89PNG")
    status, _, err = cli("search", *files, *options)
    assert (status, "--overwrite" in err) == (1, True)


def test_indexing_lists_impossible_rows_and_is_not_repeated(cli, files, tmp_path):
    command = ["grid", "index", files[0], "--out", tmp_path / "index.h5"]
    assert "Row 2 has flux that is not a finite number" in cli(*command)[1]
    assert json.loads(cli(*command, "--json")[1])["origin"] == "found"
    assert cli("search", *files, *FLAGS, "--index", tmp_path / "index.h5")[0] == 0


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--vsini", 50], 1, "--resolution"),
        ([*FLAGS, "--vsini", -5], 1, "0 to 1000"),
        ([*FLAGS, "--rv", "nan"], 1, "rv"),
        ([*FLAGS, "--mask", "4000:5000"], 1, "mask less"),
        ([*FLAGS, "--shift", "HBETA=3"], 1, "Unknown compared line"),
        ([*FLAGS, "--cluster", 1], 1, "--method clustered"),
        ([*FLAGS, "--top", 0], 2, "--top"),
        ([*FLAGS, "--method", "quick"], 2, "quick"),
        ([*FLAGS, "--limit", "teff"], 2, "NAME=VALUE"),
    ],
)
def test_bad_input_gets_a_message(cli, files, options, status, message):
    code, out, err = cli("search", *files, *options)
    assert (code, out) == (status, "")
    assert message in err


def test_gamma_peg_finds_neighbours_of_its_published_parameters(cli, shared):
    grid, star = shared / "grids" / "ob_train.h5", shared / "spectra" / "exStar.fits"
    options = ["--resolution", 42_000, "--lines", "4300:4600", "--top", 3, "--json"]
    document = json.loads(cli("search", grid, star, *options)[1])
    teff, logg = (
        np.median([m["labels"][n] for m in document["matches"]]) for n in ("teff", "logg")
    )
    assert teff == pytest.approx(21_700, abs=1500)
    assert logg == pytest.approx(3.94, abs=0.25)
    assert document["nuisance"]["vsini"] < 15
