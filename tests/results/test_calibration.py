import numpy as np
import pytest
from astropy.table import Table
from browser import inspect_page
from scipy import stats

from hotspec.results.calibration import Calibration
from hotspec.results.calibration_scores import Recovery, Score, score

UNIT_DRAWS = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)


def gaussian_score(true, mean, sd):
    intervals = [(mean - k * sd, mean + k * sd) for k in (1, 1.96)]
    return score(mean + sd * UNIT_DRAWS, true, intervals)


@pytest.mark.parametrize(("bias", "scale"), [(0, 1), (0.5, 1), (0, 2), (0, 0.5)])
def test_the_table_matches_theory_for_gaussian_posteriors(bias, scale):
    sd, pulls = 30, bias + scale * UNIT_DRAWS[::2]
    found = Recovery.of(Score(*np.transpose([gaussian_score(7, 7 + sd * p, sd) for p in pulls])))
    truth, rms = stats.norm(bias, scale), np.hypot(bias, scale)
    coverage = [truth.cdf(k) - truth.cdf(-k) for k in (1, 1.96)]
    assert [found.bias_z, found.s_z, found.cov68, found.cov95, found.error_scale] == pytest.approx(
        [bias, scale, *coverage, rms], abs=0.015
    )
    assert [found.bias / sd, found.rmse / sd] == pytest.approx([bias, rms], abs=0.015)


def test_the_score_follows_rank_and_keeps_growing_beyond_the_draws():
    skewed = np.exp(UNIT_DRAWS)
    assert score(skewed, np.exp(2.5), [(0, 1), (0, 1)]).z == pytest.approx(2.5, abs=0.03)
    assert gaussian_score(-40, 0, 1).z == pytest.approx(-40, 1e-2)


@pytest.fixture
def found():
    def fit(status, miss):
        scores = {"teff": gaussian_score(2e4, 2e4 + miss, 100), "<b>": gaussian_score(1, 1, 1)}
        own = {"message": "", "intervals": "posterior", "min_ess": 500, "seconds": 1}
        return own | {"status": status, "scores": scores}

    fits = {2: fit("ok", 50), 3: fit("ok", 900), 5: fit("suspect", -900), 8: fit("ok", -50)}
    settings = {"resolution": 2000, "snr": 50, "line_error": 0.1}
    return Calibration("<script>.h5", "built-in", settings, {"teff": "K"}, fits, {0: "Why."}, [])


def test_troubled_fits_are_named_and_suspect_ones_still_count(found):
    summary = found.to_dict()
    assert summary["rows"] == {"suspect": [5], "failed": [0], "wrong_mode": [3]}
    assert summary["counts"] == {"ok": 3, "suspect": 1, "failed": 1, "wrong_mode": 1}
    assert summary["parameters"]["teff"]["cov95"] == 0.5 and found.wrong_mode == {3: ["teff"]}


def test_the_saved_folder(found, tmp_path):
    found.save(tmp_path / "out")
    models = Table.read(tmp_path / "out/models.ecsv")
    assert models["row"].tolist() == [0, 2, 3, 5, 8] and models["message"][0] == "Why."
    assert models["teff_in68"].tolist() == [None, True, False, False, True]
    assert (tmp_path / "out/scores.png").read_bytes().startswith(b"\x89PNG")
    for seen in inspect_page(tmp_path / "out/report.html"):
        assert (seen["overflow"], seen["active"], seen["plots"], seen["drawn"]) == (0, 0, 4, 4)
