import numpy as np
import pytest

from hotspec import HotspecError
from hotspec.emulators import Emulator
from hotspec.emulators.inputs import Inputs
from hotspec.emulators.network import Network
from hotspec.emulators.overlap import Overlaps
from hotspec.emulators.tiles import Tile
from hotspec.grids.domain import Domain

DOMAIN = Domain({"teff": (2e4, 3e4)})


def line(centre, width, depth):
    return lambda wavelength: depth * np.exp(-(((wavelength - centre) / width) ** 2))


def constant_emulator(profiles):
    """Each segment is its mean profile, whatever the labels."""
    inputs, zero = Inputs.warped(DOMAIN), np.zeros((1, 1))
    tiles = [
        Tile(name, slice(0, len(w)), depth.astype("f4"), 0 * w[None], np.zeros(1), 0 * w)
        for name, (w, depth) in profiles.items()
    ]
    return Emulator(
        domain=DOMAIN,
        segments={name: w for name, (w, _) in profiles.items()},
        tiles=tuple(tiles),
        regressors=tuple(Network.dense(inputs, [(zero, [0])] * 2, "relu") for _ in tiles),
    )


WING, METAL = line(4340, 8, 0.4), line(4346, 0.3, 0.25)
WIDE, NARROW = np.linspace(4310, 4370, 601), np.linspace(4344.5, 4347.5, 121)
SHIFTED = np.linspace(4318.03, 4378, 433)


def both(wavelength):
    return WING(wavelength) + METAL(wavelength)


@pytest.mark.parametrize(
    "profiles",
    [
        {"a": (WIDE, both(WIDE)), "b": (SHIFTED, both(SHIFTED))},
        {"a": (WIDE, both(WIDE)), "b": (WIDE, both(WIDE)), "c": (NARROW, both(NARROW))},
        {"wing": (WIDE, WING(WIDE)), "alone": (NARROW, METAL(NARROW))},
        {"wing": (WIDE, WING(WIDE)), "on the wing": (NARROW, both(NARROW))},
    ],
    ids=["same blend twice", "three times", "line without the wing", "line with the wing"],
)
def test_every_feature_counts_once(profiles):
    wavelength, flux = constant_emulator(profiles).predict(teff=25e3)
    assert np.all(np.diff(wavelength) > 0)
    np.testing.assert_allclose(flux, 1 - both(wavelength), atol=0.015)


def test_a_twin_gives_up_its_own_edge():
    overlaps = Overlaps({"a": (WIDE, both(WIDE)), "b": (SHIFTED, both(SHIFTED))})
    assert overlaps.share("a", WIDE)[[0, -1]].tolist() == [1, 0]
    assert overlaps.share("b", SHIFTED)[[0, -1]].tolist() == [0, 1]


def test_a_segment_asked_for_by_name_comes_alone_and_an_unknown_error_is_refused():
    emulator = constant_emulator({"wing": (WIDE, WING(WIDE)), "alone": (NARROW, METAL(NARROW))})
    np.testing.assert_allclose(emulator.predict(line="alone", teff=2e4)[1], 1 - METAL(NARROW), 1e-6)
    assert emulator.coefficient_error([2e4], [0]) is None
    with pytest.raises(HotspecError, match="states no error"):
        emulator.predict_error(teff=2e4)
