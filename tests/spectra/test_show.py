import json

import numpy as np
import pytest
import spectrum_forms as forms
from matplotlib.image import imread

W, F, E, _ = forms.toy_star(4300, 4500)


def test_json_and_csv(cli, tmp_path):
    path = forms.eso_in_air(tmp_path, W[::-1], F[::-1], E[::-1])
    status, out, _ = cli("show", path, "--json", "--fwhm", 0.44, "--out", tmp_path / "a.csv")
    facts = json.loads(out)
    assert (status, facts["pixels"], facts["frame"]) == (0, len(W), "barycentric")
    assert facts["resolution"] == pytest.approx(10_000, rel=0.01)
    saved = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    for name, expected in {"wavelength": W, "flux": F, "error": E}.items():
        assert saved[name] == pytest.approx(expected, rel=1e-7)


def test_plot_and_terminal_keep_a_name_as_text(cli, tmp_path):
    star = forms.raw_counts(*forms.cosmic_rays(W, F, E, np.random.default_rng(0)), None)
    path = forms.text(tmp_path, star, "# object: [bold]$\\x$\x1b[2J\n")
    status, out, _ = cli("show", path, "--out", tmp_path / "a.png")
    assert status == 0 and "[bold]$\\x$" in out and "\x1b" not in out
    assert "--resolution" in out and "took air" in out
    assert imread(tmp_path / "a.png").std() > 0.05


@pytest.mark.parametrize(("name", "remedy"), [("star.txt", ".csv"), ("kept.csv", "--overwrite")])
def test_nothing_is_overwritten(name, remedy, cli, tmp_path):
    path = forms.plain_text(tmp_path, W, F, E)
    (tmp_path / "kept.csv").write_text("mine")
    before = (tmp_path / name).read_text()
    status, out, err = cli("show", path, "--out", tmp_path / name)
    assert (status, out, err.count("\n")) == (1, "", 1) and remedy in err
    assert (tmp_path / name).read_text() == before
