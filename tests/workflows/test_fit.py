import numpy as np
import pytest
from scipy.stats import norm
from simulated_stars import B_STAR, sigmas_off, star, with_flux

import hotspec
from hotspec import HotspecError

FEW_LINES = ["Hγ", "He I 4471", "Si III 4553", "Si IV 4116", "4586:4600"]


@pytest.fixture(scope="module")
def spectrum():
    return star()


@pytest.fixture(scope="module")
def result(spectrum):
    return hotspec.fit(spectrum)


def test_recovers_a_simulated_star(result):
    assert (result.status, result.warnings) == ("ok", [])
    assert result.min_ess >= 400
    assert max(sigmas_off(result, B_STAR).values()) < 3.5
    assert result.samples["teff"].std() < 150
    assert result.findings["model_scatter"] < 0.25


def test_lines_agree_on_the_abundances(result):
    oxygen = np.array([(a.abundance, a.error) for a in result.abundances if a.ion == "O II"])
    assert len(oxygen) > 10
    assert np.median(np.abs(oxygen[:, 0] - np.median(result.samples["o"])) / oxygen[:, 1]) < 1.5


def test_the_same_seed_gives_the_same_draws(spectrum, result):
    assert np.array_equal(hotspec.fit(spectrum).samples["teff"], result.samples["teff"])


@pytest.mark.parametrize(
    ("resolution", "truth"),
    [
        (150_000, {"teff": 17_000, "logg": 4.2, "vsini": 0, "vmacro": 0, "vmicro": 0, "rv": -480}),
        (40_000, {"teff": 36_000, "logg": 3.8, "vsini": 480, "vmacro": 60, "rv": 470}),
        (500, {"teff": 29_000, "logg": 3.5, "rv": -150}),
    ],
)
def test_finds_the_mode_unaided_at_the_extremes(resolution, truth):
    result = hotspec.fit(star(resolution, **truth))
    assert result.status == "ok"
    assert max(sigmas_off(result, {n: v for n, v in truth.items() if v}).values()) < 3.5
    for name in (name for name, value in truth.items() if value == 0):
        assert result.estimates[name].flag == "upper-limit"


def test_constant_fwhm():
    result = hotspec.fit(hotspec.synth(fwhm=1.5, snr=300, seed=1, **B_STAR))
    assert max(sigmas_off(result, {"teff": 24_000, "logg": 3.9, "rv": 12}).values()) < 3.5


def test_wrong_line_strengths_widen_the_errors(spectrum, result):
    factor = np.random.default_rng(1).normal(1, 0.15, 300)
    true = star(snr=None).flux
    wrong = (1 - true) * np.interp(spectrum.wavelength, np.linspace(3930, 5100, 300), factor - 1)
    real = hotspec.fit(with_flux(spectrum, spectrum.flux - wrong))
    assert real.samples["teff"].std() > 2 * result.samples["teff"].std()
    assert max(sigmas_off(real, {"teff": 24_000, "logg": 3.9}).values()) < 3


def test_lines_masks_priors_and_fixed_values(spectrum, tmp_path):
    config = tmp_path / "fit.toml"
    config.write_text('mask = ["4470:4473"]\n[fix]\nhe = 0.12\nlogg = 3\n[prior]\nn = "7.5+-0.05"')
    result = hotspec.fit(spectrum, config=config, lines=FEW_LINES, prior={"logg": (3.7, 4.1)})
    fitted = np.concatenate([line.wavelength for line in result.lines if line.fitted])
    assert len(np.unique(fitted)) == len(fitted)
    assert not np.any((fitted > 4470) & (fitted < 4473))
    assert fitted.min() > 4110
    assert result.estimates["he"].flag == "fixed"
    assert result.estimates["mg"].flag == "unconstrained"
    assert result.samples["n"].std() == pytest.approx(0.05, rel=0.25)
    assert 3.7 <= result.samples["logg"].min() < result.samples["logg"].max() <= 4.1


def test_a_saved_fit_can_be_repeated_and_continued(spectrum, tmp_path):
    first = hotspec.fit(spectrum, lines=FEW_LINES, fix={"he": 0.1}, seed=5)
    folder = first.save(tmp_path / "out")
    again = hotspec.fit(spectrum, config=folder / "settings.toml")
    assert np.array_equal(again.samples["teff"], first.samples["teff"])
    assert hotspec.fit(spectrum, resume=folder, min_ess=1500).min_ess >= 1500
    with pytest.raises(HotspecError, match="other data"):
        hotspec.fit(star(seed=1), resume=folder)


@pytest.mark.parametrize("likelihood", ["default", "chi2", "jitter", "maui"])
def test_each_likelihood_matches_its_formula(spectrum, likelihood):
    prepared = hotspec.build_posterior(spectrum, lines=FEW_LINES, likelihood=likelihood)
    target, posterior = prepared.target, prepared.posterior
    point = target.start + 30.0 * (np.array(target.names) == "teff")
    bins, covariance = posterior.comparison.bins, posterior.at.covariance
    residual = posterior.comparison.residuals(posterior.expand(point[None]))
    if likelihood == "default":
        expected = covariance.log_normalisation - covariance.chi2_by_window(residual).sum() / 2
    else:
        variance = covariance.variance if likelihood == "maui" else bins.error**2
        if likelihood == "jitter":
            variance = variance + (10 ** point[-1] * (bins.flux - residual[:, 0])) ** 2
        expected = norm.logpdf(residual[:, 0], scale=variance**0.5).sum()
    assert target.log_likelihood(point[None])[0] == pytest.approx(expected, abs=0.05)


def test_jitter_finds_the_missing_noise(spectrum):
    noisier = np.random.default_rng(2).normal(spectrum.flux, 10**-2.2 * spectrum.flux)
    result = hotspec.fit(with_flux(spectrum, noisier), lines=FEW_LINES, likelihood="jitter")
    assert np.median(result.samples["logf"]) == pytest.approx(-2.2, abs=0.06)


def test_a_users_own_likelihood_and_prior(spectrum):
    def chi2(model, flux, error):
        return -0.5 * (((model - flux) / error) ** 2).sum(axis=1)

    def magnesium_follows_silicon(values):
        return -0.5 * ((values["mg"] - values["si"]) / 0.05) ** 2

    options = {"lines": FEW_LINES, "log_prior": magnesium_follows_silicon}
    own, plain = (hotspec.fit(spectrum, likelihood=kind, **options) for kind in (chi2, "chi2"))
    assert own.samples["teff"].mean() == pytest.approx(plain.samples["teff"].mean(), abs=25)
    assert (own.samples["mg"] - own.samples["si"]).std() == pytest.approx(0.05, rel=0.25)


def emission(spectrum, lines):
    """With Gaussians of (centre, σ in km/s, height) added."""
    added = sum(
        height * np.exp(-0.5 * ((spectrum.wavelength / centre - 1) * 3e5 / width) ** 2)
        for centre, width, height in lines
    )
    return with_flux(spectrum, spectrum.flux + added)


def test_a_disc_is_suspect_and_a_faint_wind_is_remarked():
    plain = star(5000, until=7000, rv=0)
    disc = hotspec.fit(emission(plain, [(6562.8, 180, 1.5), (4861.3, 150, 0.25)]))
    wind = hotspec.fit(emission(plain, [(6562.8, 180, 0.08)]))
    assert (disc.status, wind.status) == ("suspect", "ok")
    assert all("wind or a disc" in " ".join(result.warnings) for result in (disc, wind))
    assert [line.name for line in wind.lines if not line.fitted] == ["HEII4685", "HALPHA"]


def test_pure_noise_is_suspect(spectrum):
    noise = np.random.default_rng(0).normal(1, spectrum.error)
    result = hotspec.fit(with_flux(spectrum, noise))
    assert result.status == "suspect"
    assert "No stellar lines" in result.warnings[0]


def test_one_abundance_at_the_floor_is_ok_and_several_are_not():
    one = hotspec.fit(star(n=7.0))
    assert (one.status, one.estimates["n"].flag) == ("ok", "upper-limit")
    several = hotspec.fit(star(c=7.6, n=7.0, o=8.1, mg=7.0, si=6.9, fe=7.0))
    assert several.status == "suspect"
    assert "floor" in several.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": "6500:6600"}, "no usable pixel"),
        ({"lines": "HeIX4471"}, "Unknown line"),
        ({"metod": "nuts"}, "Unknown option 'metod'"),
        ({"method": "simplex"}, "Unknown method"),
        ({"resolution": -5}, "resolution"),
        ({"tie": "he"}, "--binary"),
    ],
)
def test_mistakes_get_one_line(spectrum, options, message):
    with pytest.raises(HotspecError, match=message) as error:
        hotspec.fit(spectrum, **options)
    assert "\n" not in str(error.value)


def test_a_mode_pressed_hard_against_a_cut_is_sampled():
    edge = hotspec.synth(teff=22_000, logg=2.85, vsini=60, resolution=10_000, snr=300, seed=1)
    weaker = 1 - (1 - edge.flux) * np.where(abs(edge.wavelength - 4340) < 25, 0.6, 1)
    spectrum = hotspec.Spectrum(edge.wavelength, weaker, edge.error, resolution=10_000)
    result = hotspec.fit(spectrum, likelihood="chi2", lines="HGAMMA,SIIII4552,SIIV4116,HEI4471")
    above_cut = result.samples["logg"] - 1.75 - result.samples["teff"] / 20_000
    assert result.outcome.converged
    assert 0 <= above_cut.min() < above_cut.max() < 0.01
