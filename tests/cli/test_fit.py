import json

import numpy as np
import pytest

import hotspec

STAR = ["teff=22000", "logg=4", "vsini=60", "rv=-30"]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["star.txt", "star.csv", "star.ecsv", "star.fits"])
def test_synth_writes_what_python_gives(cli, name):
    assert (
        cli("synth", *STAR, "--resolution", 3000, "--snr", 90, "--seed", 1, "--out", name)[0] == 0
    )
    made = hotspec.synth(teff=22e3, logg=4, vsini=60, rv=-30, resolution=3000, snr=90, seed=1)
    read = hotspec.read_spectrum(name)
    assert read.wavelength == pytest.approx(made.wavelength, abs=1e-5)
    assert read.flux == pytest.approx(made.flux, abs=1e-6)
    assert read.resolution == (None if name.endswith("csv") and "e" not in name else 3000)


def test_json_is_all_that_is_printed(cli, tmp_path):
    cli("synth", *STAR, "--resolution", 3000, "--snr", 100, "--seed", 1, "--out", "star.csv")
    options = "--resolution", "3,000", "--fix", "HE=0.1", "--prior", "vmacro=0:50", "--json"
    status, out, _ = cli("fit", "star.csv", *options)
    summary = json.loads(out)
    assert (status, summary["status"], summary["method"]) == (0, "ok", "auto")
    teff = summary["parameters"]["teff"]
    assert teff["lower"] < teff["value"] < teff["upper"]
    assert teff["value"] == pytest.approx(22_000, abs=4 * (teff["upper"] - teff["value"]))
    assert summary["parameters"]["he"]["flag"] == "fixed"
    assert [path.name for path in tmp_path.iterdir()] == ["star.csv"]


def test_the_example_writes_a_report_and_overwrites_nothing(cli, tmp_path):
    first, second = cli("fit", "--example"), cli("fit", "--example", "--seed", 1)
    assert first[0] == second[0] == 0
    assert "systematic" in first[1]
    folders = sorted(tmp_path.iterdir())
    assert [(folder / "report.html").is_file() for folder in folders] == [True, True]
    assert np.median(hotspec.load_result(folders[0]).samples["teff"]) == pytest.approx(
        24e3, abs=200
    )
    status, _, error = cli("fit", "--example", "--out", folders[0])
    assert status == 1
    assert "--overwrite" in error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "absent.txt"], "does not exist"),
        (["fit", "empty.txt"], "is empty"),
        (["fit", "infrared.txt"], "--resolution"),
        (["fit", "infrared.txt", "--resolution", "5000"], "no usable pixel"),
        (["fit", "--example", "--fix", "temp=2e4"], "Unknown parameter"),
        (["fit", "--example", "--fix", "teff=hot"], "teff"),
        (["fit", "--example", "--prior", "teff=5000:9000"], "outside the domain"),
        (["fit", "--example", "--lines", "XeI4000"], "Unknown line"),
        (["fit", "--example", "--config", "infrared.txt"], "not valid TOML"),
        (["synth", "teff=9000", "logg=4"], "15000"),
        (["synth", "teff=2e4", "logg=4", "spin=3"], "Unknown parameter"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, tmp_path, arguments, cause):
    (tmp_path / "empty.txt").touch()
    flux = np.random.default_rng(0).normal(1, 0.01, 500)
    np.savetxt("infrared.txt", np.column_stack([np.linspace(15_000, 16_000, 500), flux]))
    status, out, error = cli(*arguments, "--out", "out")
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert cause in error.replace("15,000", "15000")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "arguments", [[], ["--example", "--fix", "teff"], ["--example", "--fwhm", "x"]]
)
def test_wrong_usage(cli, arguments):
    assert cli("fit", *arguments)[0] == 2
