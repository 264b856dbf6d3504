import numpy as np
import pytest
from simulated_stars import binary, sigmas_off, star, with_flux

import hotspec

HOT = {"teff": 28_000, "logg": 4.0, "vsini": 70, "vmacro": 20}
COOL = {"teff": 20_000, "logg": 4.2, "vsini": 40, "vmacro": 10}


def test_instruments_share_the_star_and_keep_their_own_velocity():
    spectra = star(20_000, seed=1, rv=12), star(3000, seed=2, rv=-40)
    result = hotspec.fit(*spectra)
    truth = {"teff": 24_000, "logg": 3.9, "rv_a": 12, "rv_b": -40}
    assert max(sigmas_off(result, truth).values()) < 3.5
    assert result.status == "ok"
    assert result.findings["rv_variable"] is True


@pytest.mark.parametrize(("frame", "verdict"), [("barycentric", False), ("as in the file", None)])
def test_steady_velocities_are_judged_only_in_a_known_frame(frame, verdict):
    spectra = [star(3000, seed=seed) for seed in (1, 2)]
    result = hotspec.fit([with_flux(one, one.flux, frame=frame) for one in spectra])
    assert result.findings["rv_variable"] is verdict


def test_a_binary_with_no_starting_guess():
    velocities = [(-80, 140), (65, -101.7), (15, -18.3)]  # a mass ratio of 0.6
    spectra = [
        binary(HOT | {"rv": first}, COOL | {"rv": second}, 30 / 70, seed)
        for seed, (first, second) in enumerate(velocities)
    ]
    result = hotspec.fit(*spectra, binary=True, tie="abundances")
    assert result.status == "ok"
    assert np.median(result.samples["teff_1"]) == pytest.approx(28_000, abs=500)
    assert np.median(result.samples["teff_2"]) == pytest.approx(20_000, abs=1000)
    assert np.median(result.samples["light_ratio"]) == pytest.approx(30 / 70, abs=0.03)
    assert result.findings["mass_ratio"]["value"] == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(("first", "second"), [(-80, 140), (150, -250), (-45, 75)])
def test_one_star_fitted_to_double_lines_is_suspect(first, second):
    result = hotspec.fit(binary(HOT | {"rv": first}, COOL | {"rv": second}, 30 / 70, 0))
    assert result.status == "suspect"
    assert "--binary" in " ".join(result.warnings)
