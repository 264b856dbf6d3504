import jax
import jax.numpy as jnp
import numpy as np
import pytest
from disc_integration import C, broadened_gaussian
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j1

from hotspec import broadening

CENTRE, WIDTH, DEPTH = 4500.0, 4.0, 0.8
AREA = DEPTH * WIDTH * np.sqrt(2 * np.pi)
VELOCITY = np.arange(-4000, 4000, 2.0)
WAVELENGTH = CENTRE * np.exp(VELOCITY / C)
FLUX = 1 - DEPTH * np.exp(-0.5 * (VELOCITY / WIDTH) ** 2)


@pytest.mark.parametrize(
    ("vsini", "vmacro", "resolution", "rv"),
    [
        (0, 0, 200_000, 0),
        (0.3, 0.2, 200_000, 500),
        (8, 0, 85_000, -500),
        (0, 12, 85_000, 3),
        (40, 30, 25_000, 120),
        (500, 0, 200_000, 0),
        (0, 500, 42_000, -70),
        (500, 500, 500, 500),
        (0, 0, 500, -500),
    ],
)
def test_agrees_with_integration_over_the_disc(vsini, vmacro, resolution, rv):
    sigma = C / resolution / np.sqrt(8 * np.log(2))
    edges = np.linspace(-1, 1, 301) * (30 + 1.2 * vsini + 2 * vmacro + 4 * sigma)
    observed = CENTRE * np.exp(edges / C) * (1 + rv / C)
    widths = {"vsini": vsini, "vmacro": vmacro, "sigma": sigma}
    flux = broadening.broaden(WAVELENGTH, FLUX, (observed[:-1], observed[1:]), rv=rv, **widths)
    expected = 1 - AREA * broadened_gaussian(edges[:-1], edges[1:], WIDTH, **widths)
    assert np.abs(flux - expected).max() < 5e-5


def test_uneven_wavelengths_give_the_same_profile():
    velocity = 900 * np.linspace(-1, 1, 801) ** 3
    flux = 1 - DEPTH * np.exp(-0.5 * (velocity / 12) ** 2)
    edges = np.linspace(-150, 150, 61)
    at = CENTRE * np.exp(edges / C)
    result = broadening.broaden(CENTRE * np.exp(velocity / C), flux, (at[:-1], at[1:]), vsini=60)
    expected = 1 - 3 * AREA * broadened_gaussian(edges[:-1], edges[1:], 12, vsini=60)
    assert np.abs(result - expected).max() < 2e-4


def test_rotation_without_darkening_is_a_bessel_function():
    frequency = np.linspace(1e-6, 0.25, 4000)
    x = 2 * np.pi * frequency * 70
    assert broadening.rotation_transfer(frequency, 70, 0) == pytest.approx(2 * j1(x) / x, abs=1e-7)


@pytest.mark.parametrize("velocity", [0.0, 1e-4, 5.0, 500.0])
def test_gradients_are_finite_and_right_down_to_zero(velocity):
    frequency = np.linspace(0, 0.01, 33)

    def total(widths, xp):
        return broadening.stellar_transfer(xp.asarray(frequency), widths[0], widths[1]).sum()

    gradient = jax.grad(total)(jnp.full(2, velocity), jnp)
    steps = 1e-4 * np.eye(2)
    differences = [
        total(np.abs(velocity + step), np) - total(np.abs(velocity - step), np) for step in steps
    ]
    assert np.asarray(gradient) == pytest.approx(np.array(differences) / 2e-4, rel=1e-2, abs=1e-4)


@given(st.floats(0, 500), st.floats(0, 300), st.floats(0, 200), st.floats(-500, 500))
def test_equivalent_width_is_conserved(vsini, vmacro, sigma, rv):
    edges = WAVELENGTH[200:-200:20]
    flux = broadening.broaden(
        WAVELENGTH, FLUX, (edges[:-1], edges[1:]), vsini=vsini, vmacro=vmacro, sigma=sigma, rv=rv
    )
    assert (1 - flux).sum() * 40 == pytest.approx(AREA, rel=1e-4)


def test_a_sloping_continuum_does_not_wrap_round():
    ramp = np.linspace(0.5, 1.5, len(WAVELENGTH))
    flux = broadening.broaden(WAVELENGTH, ramp, WAVELENGTH[300:-300], vsini=400)
    assert flux == pytest.approx(ramp[300:-300], abs=1e-6)


def test_pixels_beside_a_gap_keep_their_width():
    lower, upper = broadening.pixel_edges(np.array([1.0, 2, 3, 10, 11, 12]))
    assert upper - lower == pytest.approx(np.ones(6))
