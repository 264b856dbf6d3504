import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hotspec
from hotspec.broadening import broaden, instrument_sigma, to_velocity, to_wavelength
from hotspec.model.forward import Forward, Mixing, build_star, predict
from hotspec.model.lattice import lattice_of
from hotspec.model.panels import Reach
from hotspec.model.parameters import build_space
from hotspec.model.rebin import Pixels

EMULATOR = hotspec.load_emulator()
SPACE = build_space(EMULATOR.domain)
LABELS = EMULATOR.notes.defaults | {"teff": 25_000, "logg": 3.9, "vmicro": 2}


def values_of(vsini, vmacro, rv):
    named = LABELS | {"vsini": vsini, "vmacro": vmacro, "rv": rv}
    return np.array([[named[name] for name in SPACE.names]], np.float32)


def build(resolution, reach, pixel):
    """Uneven pixels, with a gap, across Hγ and its metal lines."""
    widths = pixel * np.random.default_rng(0).uniform(0.7, 1.3, int(4000 / pixel))
    edges = to_velocity(4315.0) + np.cumsum(widths)
    lower, upper = (np.delete(part, [5, 6, 7]) for part in (edges[:-1], edges[1:]))
    sigma = np.full(len(lower), instrument_sigma(resolution, EMULATOR.resolving_power))
    pixels = Pixels(lower, upper, 0 * lower, 0 * lower, sigma)
    star, rows, _ = build_star(lattice_of(EMULATOR), SPACE.stars[0], [pixels], [reach])
    return Forward((star,), Mixing(0 * rows, rows[None]), np.float32(0.6)), pixels


@pytest.mark.parametrize(
    ("resolution", "vsini", "vmacro", "rv", "step"),
    [
        (200_000, 0, 0, 0, 2),
        (85_000, 10, 5, -500, 2),
        (200_000, 500, 0, 500, 2),
        (25_000, 60, 500, 17, 4),
        (2000, 0, 0, 333, 40),
        (500, 500, 200, -500, 150),
    ],
)
def test_matches_one_long_transform(resolution, vsini, vmacro, rv, step):
    forward, pixels = build(resolution, Reach(vsini, vmacro, (-500, 500), step), max(step, 3))
    expected = broaden(
        *EMULATOR.predict(line=(4200, 4500), **LABELS),
        (to_wavelength(pixels.lower), to_wavelength(pixels.upper)),
        vsini=vsini,
        vmacro=vmacro,
        rv=rv,
        sigma=pixels.sigma[0],
    )
    assert np.abs(predict(forward, values_of(vsini, vmacro, rv))[:, 0] - expected).max() < 2e-4


@pytest.fixture(scope="module")
def forward():
    return build(25_000, Reach(300, 100, (-50, 50), 6), 6)[0]


def test_a_model_depends_neither_on_its_batch_nor_on_jax(forward):
    batch = np.vstack([values_of(5, 0, 3), values_of(300, 100, -50), values_of(0, 40, 50)])
    alone = predict(forward, batch[:1])[:, 0]
    assert predict(forward, batch)[:, 0] == pytest.approx(alone, abs=3e-6)
    compiled = predict(forward.for_jax(), jnp.asarray(batch))
    assert np.asarray(compiled[:, 0]) == pytest.approx(alone, abs=3e-6)


def test_derivatives_match_differences(forward):
    values, on_device = values_of(40, 0, 3), forward.for_jax()
    jacobian = jax.jacfwd(lambda row: predict(on_device, row[None])[:, 0])(jnp.asarray(values[0]))
    assert np.isfinite(jacobian).all()
    for name, step in {"teff": 50, "logg": 0.01, "o": 0.01, "vsini": 0.5, "rv": 0.5}.items():
        change = step * (np.array(SPACE.names) == name).astype("f4")
        difference = predict(forward, values + change) - predict(forward, values - change)
        slope = np.asarray(jacobian[:, SPACE.names.index(name)])
        assert np.abs(difference[:, 0] / (2 * step) - slope).max() < 0.02 * np.abs(slope).max()
