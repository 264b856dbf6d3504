import tomllib
from pathlib import Path

import numpy as np
import pytest

from hotspec.errors import HotspecError
from hotspec.grids.cuts import parse_cut
from hotspec.grids.design import make_design, read_design, stated_domain, write_design
from hotspec.grids.physics import eddington_factor
from hotspec.grids.recipe import parse_recipe, read_recipe

EXAMPLES = Path(__file__).parents[2] / "examples" / "grids"


def recipe(labels="teff = [2e4, 4e4]\nlogg = [3, 4]", design="models = 20", rest=""):
    return parse_recipe(tomllib.loads(f"[labels]\n{labels}\n[design]\n{design}\n{rest}"), "x.toml")


def example(name, models):
    plan = read_recipe(EXAMPLES / name)
    return plan.model_copy(update={"design": plan.design.model_copy(update={"models": models})})


def test_mauis_space():
    plan = example("maui.toml", 60)
    train, test = make_design(plan), make_design(plan, test=True)
    domain = stated_domain(plan)
    assert (len(train), len(test), len(domain.names)) == (60, 100, 11)
    assert not set(train.columns["teff"]) & set(test.columns["teff"])
    c = train.columns
    assert np.allclose(np.log10(c["mdot"] / (c["radius"] * c["vinf"]) ** 1.5), c["logq"], atol=1e-5)


def test_specfanns_space():
    c = make_design(example("specfann.toml", 3000)).columns
    assert (c["logg"] >= np.interp(c["teff"], [15e3, 60e3], [2, 4]) - 1e-6).all()
    assert (c["radius"] <= np.interp(c["teff"], [35e3, 60e3], [30, 5]) + 1e-5).all()
    assert np.array_equal(c["si"], c["cnosi"])
    assert -8 < np.median(np.log10(c["mdot"])) < -5


def test_regular_steps_with_words_survive_the_folder(tmp_path):
    labels = """
    Teff = {range = [10000, 11000], step = 500}
    delta = {range = [-0.3, 0.3], step = 0.1}
    solution = {values = ["fast", "δ, slow"]}
    """
    design = make_design(recipe(labels, 'method = "regular"\ncuts = ["delta <= 0.2"]'))
    assert len(design) == 3 * 6 * 2
    assert sorted(set(design.columns["delta"])) == [-0.3, -0.2, -0.1, 0, 0.1, 0.2]
    write_design(design, tmp_path)
    again = read_design(tmp_path)
    assert (list(again), again.recipe) == (list(design), design.recipe)


def test_the_eddington_limit_cuts_the_design_and_its_domain():
    plan = recipe("teff = [2e4, 5e4]\nlogg = [2.5, 4]\nlogq = -13", "models = 500", "[physics]")
    c, domain = make_design(plan).columns, stated_domain(plan)
    assert 0.85 < eddington_factor(c["teff"], c["logg"]).max() < 0.9
    assert domain.contains(np.column_stack([c["teff"], c["logg"]])).all()
    assert not domain.contains(np.array([5e4, 3.4]))


@pytest.mark.parametrize(
    "text",
    ["logg >= 2.5 + (teff - 15000)/20000", "-1.75 ≥ 5e-5*Teff − logg", "logg*2>3.5+teff/1e4"],
)
def test_spellings_of_one_cut(text):
    cut = parse_cut(text, ["teff", "logg"])
    found = np.array([cut.coefficients["teff"], cut.minimum]) / cut.coefficients["logg"]
    assert cut.coefficients["logg"] > 0
    assert found == pytest.approx([-5e-5, 1.75])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"labels": "teff = [3, 1]"}, r"labels.teff: write a range as \[low, high\]"),
        ({"labels": "teff = [1, 2, 3]"}, "values"),
        ({"labels": "teff = [1, inf]"}, "finite"),
        ({"labels": "teff = 3"}, "no label varies"),
        ({"labels": '"a/b" = [1, 2]'}, "cannot name a label"),
        ({"labels": 'a = [1, 2]\nb = {same_as = "c"}'}, "Unknown varying label 'c'"),
        ({"design": "modles = 3"}, "Unknown setting 'modles'"),
        ({"design": 'method = "regular"'}, "give teff a step"),
        ({"design": 'method = "maxpro"\nmodels = 50000'}, "at most 3,000"),
        ({"design": 'models = 3\ncuts = ["teff * logg > 3"]'}, "not one linear"),
        ({"design": 'models = 3\ncuts = ["abs(teff) > 3"]'}, "not one linear"),
        ({"design": 'models = 3\ncuts = ["he > 3"]'}, "'he'"),
        ({"rest": "[fastwind]\nmicroturbulence = [5, 5.5]"}, "whole km/s"),
        ({"rest": "[fastwind]"}, "exactly one of a logq"),
        (
            {"labels": "a = {range = [0, 1], step = 1e-12}", "design": 'method = "regular"'},
            "above the limit",
        ),
    ],
)
def test_mistakes_are_named(parts, message):
    with pytest.raises(HotspecError, match=message):
        make_design(recipe(**parts))
