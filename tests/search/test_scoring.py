import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search_cases import AXES, RESOLUTION, make_star, roughen, toy_labels, write_grid

from hotspec.search.index import open_index
from hotspec.search.scoring import Scorer
from hotspec.search.star import prepare_star
from hotspec.search.windows import Nuisance, make_stretches, make_windows, segment_lines

LABELS = toy_labels(45)
GRIDS = {
    "smooth": {},
    "rough": {"change": roughen},
    "tiled": {"axes": {"blue": np.geomspace(4310, 4590, 3300)}, "change": roughen},
}


@pytest.fixture(scope="module", params=GRIDS)
def index(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    grid = write_grid(folder / "grid.h5", LABELS, **GRIDS[request.param])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda name: folder)
        with open_index(grid) as opened:
            yield opened


def scorer_for(index, star, resolution, nuisance, lines=()):
    pixels = prepare_star(star.with_resolution(resolution), [], None).pixels
    stretches = make_stretches(index, segment_lines(index, lines))
    return Scorer(index, make_windows(index, stretches, pixels, nuisance))


STARS = [make_star(LABELS, snr=snr, step=step) for snr, step in [(20, 0.9), (3000, 0.1)]]
speeds = st.sampled_from([0.0, 2.0]) | st.floats(0, 120)


@given(star=st.sampled_from(STARS), vsini=speeds, vmacro=speeds, rv=st.floats(-200, 200))
def test_every_bound_holds_for_every_model(index, star, vsini, vmacro, rv):
    nuisance = Nuisance(rv=rv, vsini=vsini, vmacro=vmacro)
    scorer = scorer_for(index, star, 1e6, nuisance, ["4335:4346", "4550:4556"])
    rows = np.arange(len(index))
    fine, chi2 = scorer.fine(rows), scorer.full(rows).chi2
    assert np.all(scorer.coarse() <= chi2)
    assert np.all((fine.lower <= chi2) & (chi2 <= fine.upper))


@pytest.mark.parametrize(("resolution", "vsini"), [(1e7, 0), (RESOLUTION, 150)])
def test_gain_is_above_the_largest_singular_value(index, resolution, vsini):
    lines = list(AXES) if len(index.spans) > 1 else ["4545:4560"]
    for form in scorer_for(index, STARS[1], resolution, Nuisance(vsini=vsini), lines).forms:
        window = form.window
        unit_norms = np.diag(window.span.widths[window.model_pixels] ** -0.5)
        largest = np.linalg.norm(window.observe(unit_norms) * window.weight, 2)
        assert largest <= form.gain < 5 * largest
