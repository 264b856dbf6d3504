import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up_results import made_up_result

from hotspec import HotspecError


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_plot_fit_draws_the_model_and_keeps_names_as_text():
    result = made_up_result(name="$x^$")
    figure = result.plot_fit(["Hγ"])
    figure.savefig(io.BytesIO())
    assert np.array_equal(figure.axes[0].lines[-1].get_ydata(), result.lines[-2].model)
    assert figure.get_suptitle() == "$x^$"


def test_plot_corner_has_a_triangle_of_the_named_parameters():
    figure = made_up_result().plot_corner(["teff", "logg", "vmacro"])
    figure.savefig(io.BytesIO())
    assert len(figure.axes) == 6 and figure.axes[-1].get_xlim()[0] == 0


def test_plot_trace_shows_chains_draws_or_fitness():
    chains = made_up_result().plot_trace()
    assert len(chains.axes) == 8 and len(chains.axes[0].lines) == 8
    draws = made_up_result(outcome={"trace": None, "trace_score": None}).plot_trace()
    assert draws.axes[0].get_xlabel() == "draw"
    genetic = {"intervals": "chi2-cut", "trace_score": np.full((250, 8), 4.0)}
    fitness = made_up_result(outcome=genetic).plot_trace().axes[0]
    assert "fitness" in fitness.get_ylabel() and set(fitness.lines[0].get_ydata()) == {0.25}


def test_unknown_names_are_refused():
    with pytest.raises(HotspecError, match="Unknown fitted line 'HBETA'"):
        made_up_result().plot_fit(["HBETA"])
    with pytest.raises(HotspecError, match="Unknown free parameter 'he'"):
        made_up_result().plot_corner(["he"])
