import json

import fastwind_stand_in as stand_in
import numpy as np

from hotspec.emulators import load_emulator
from hotspec.grids.grid import Grid

RECIPE = """
[labels]
teff = {values = [30002, 31000, 32000]}
logg = 3.8
logq = -13
[design]
method = "regular"
test_method = "maxpro"
test_models = 3
[fastwind]
"""


def test_from_a_recipe_to_a_plot(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grid.toml").write_text("\ufeff" + RECIPE, newline="\r\n")
    status, out, _ = cli("grid", "design", "grid.toml", "--out", "ob", "--json")
    assert (status, json.loads(out)["test"]["models"]) == (0, 3)
    assert "already exists" in cli("grid", "design", "grid.toml", "--out", "ob")[2]
    assert cli("grid", "run", "ob") == (
        1, "", "hotspec: Say where FASTWIND's programs are, with --fastwind FOLDER.\n",
    )  # fmt: skip

    fastwind = stand_in.install(tmp_path / "nlte")
    status, out, err = cli("grid", "run", "ob", "--fastwind", fastwind, "--workers", 1, "--json")
    assert (status, json.loads(out)["train"]["finished"]) == (0, 2)
    assert "ob/train/failed/m00000: not converged" in err

    assert "one design at a time" in cli("grid", "collect", "ob", "--out", "ob.h5")[2]
    status, out, err = cli("grid", "collect", "ob/train", "--out", "ob.h5")
    assert status == 0
    assert "2 models" in out
    assert "Left out m00000" in err

    status, out, _ = cli("grid", "info", "ob.h5", "--out", "coverage.png", "--json")
    described = json.loads(out)
    assert described["labels"]["teff"] == {"role": "free", "unit": "K", "min": 31e3, "max": 32e3}
    assert list(described["segments"]) == ["HEI4471", "HEII4541", "HALPHA"]
    assert (tmp_path / "coverage.png").read_bytes().startswith(b"\x89PNG")
    assert cli("grid", "info", "ob.h5", "--out", "coverage.doc")[0] == 2


def test_the_example_grid_is_emulated_and_says_so(cli, tmp_path):
    file = tmp_path / "example.h5"
    options = ["--models", 1100, "--lines", "4550:4555", "--labels", "teff,Si"]
    status, out, _ = cli("grid", "example", "--out", file, *options)
    assert status == 0
    assert "Emulated" in out
    with Grid(file) as grid:
        assert (len(grid), grid.domain.names) == (1100, ("teff", "si"))
        last = {name: label.values[-1] for name, label in grid.labels.items()}
        _, flux = load_emulator().predict(line=(4550, 4555), **last)
        assert np.allclose(grid.segments["4550:4555"].flux()[-1], flux, atol=1e-5)
