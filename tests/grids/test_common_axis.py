import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hotspec.grids.common_axis import TOLERANCE, refined
from hotspec.grids.profile import Profile


@given(seed=st.integers(0, 1000))
def test_every_model_survives_whatever_follows_it(seed):
    rng, axis, profiles = np.random.default_rng(seed), None, []
    for _ in range(12):
        offset = np.sort(rng.uniform(-1, 1, 80) ** 3) * rng.uniform(5, 30)
        flux = 1 - rng.uniform(-0.5, 0.9) / (1 + (offset / rng.uniform(0.05, 2)) ** 2)
        profiles.append(Profile(4500 + offset, flux))
        axis = refined(axis, profiles[-1])
    assert len(axis) < 12 * 80
    for wavelength, flux, _ in profiles:
        back = np.interp(wavelength, axis, np.interp(axis, wavelength, flux))
        assert np.abs(back - flux).max() <= 2 * TOLERANCE * max(flux.max(), 1)
