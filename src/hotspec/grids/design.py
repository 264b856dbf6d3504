"""From a recipe to the labels of each model, and the folder that holds them."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output
from hotspec.grids import physics
from hotspec.grids.cuts import parse_cut
from hotspec.grids.domain import Constraint, Domain
from hotspec.grids.recipe import MAX_MODELS, Axis, Recipe, parse_recipe
from hotspec.grids.sampling import sample_cube

VERSION = 1
RECIPE_FILE, TABLE_FILE = "design.json", "models.csv"
_DIGITS = 7

Columns = dict[str, np.ndarray]
Labels = dict[str, float | str]


@dataclass(frozen=True)
class Design:
    """The models to compute: a name for each, and a column for each label."""

    recipe: Recipe
    names: list[str]
    columns: Columns

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[tuple[str, Labels]]:
        for row, name in enumerate(self.names):
            yield name, {label: values[row].item() for label, values in self.columns.items()}


def make_design(recipe: Recipe, *, test: bool = False) -> Design:
    """The training design, or the independent one for testing."""
    plan = recipe.design
    method, count = (plan.test_method, plan.test_models) if test else (plan.method, plan.models)
    axes = {name: axis for name, axis in recipe.labels.items() if axis.varies}

    def scaled(points: np.ndarray) -> Columns:
        return {name: _scale(axes[name], unit) for name, unit in zip(axes, points.T, strict=True)}

    if count is None:
        free = _lattice(axes)
        kept = _allowed(recipe, free)
        if not kept.any():
            raise HotspecError("The cuts and the Eddington limit leave no model; check them.")
        free = {name: values[kept] for name, values in free.items()}
    else:
        rng = np.random.default_rng([plan.seed, test])
        free = scaled(
            sample_cube(method, count, len(axes), lambda p: _allowed(recipe, scaled(p)), rng)
        )
    columns = complete_labels(recipe, free)
    rows = range(len(next(iter(columns.values()))))
    return Design(recipe, [f"{'t' if test else 'm'}{row:05d}" for row in rows], columns)


def complete_labels(recipe: Recipe, free: Mapping[str, np.ndarray]) -> Columns:
    """Every label of the models that have the values `free`."""
    columns = _with_fixed(recipe, {name: _rounded(values) for name, values in free.items()})
    if rules := recipe.relations:
        derived = physics.complete(
            columns, radius_from=rules.radius, vinf_from=rules.vinf, mass_loss_from=rules.mass_loss
        )
        columns |= {name: _rounded(values) for name, values in derived.items()}
    return columns


def stated_domain(recipe: Recipe) -> Domain:
    """The ranges and cuts, and the straight edge below which the Eddington limit left no model."""
    domain = _cut_box(recipe)
    if not recipe.relations or not {"teff", "logg"} <= set(domain.names):
        return domain
    helium = recipe.labels.get("he", Axis(values=[physics.SOLAR_HELIUM]))
    most_helium = float(max(helium.range or helium.values or [physics.SOLAR_HELIUM]))
    teff = np.linspace(*domain.bounds["teff"], 1001)
    edge = np.log10(
        physics.eddington_factor(teff, 0, most_helium) / recipe.relations.eddington_limit
    )
    first = max(int(np.searchsorted(edge, domain.bounds["logg"][0])) - 1, 0)
    if first == len(teff) - 1:
        return domain
    slope = float((edge[-1] - edge[first]) / (teff[-1] - teff[first]))
    chord = Constraint({"teff": -slope, "logg": 1.0}, float(edge[-1] - slope * teff[-1]))
    return Domain(domain.bounds, (*domain.constraints, chord))


def _cut_box(recipe: Recipe) -> Domain:
    bounds = {}
    for name, axis in recipe.labels.items():
        values = np.array(axis.range or axis.values or [])
        if axis.varies and values.dtype.kind == "f":
            bounds[name] = (float(values.min()), float(values.max()))
    return Domain(bounds, tuple(parse_cut(cut, list(bounds)) for cut in recipe.design.cuts))


def _with_fixed(recipe: Recipe, free: Columns) -> Columns:
    count = len(next(iter(free.values())))
    columns = {}
    for name, axis in recipe.labels.items():
        source = name if name in free else (axis.same_as or "").lower()
        columns[name] = free[source] if source else np.array(axis.values).repeat(count)
    return columns


def _allowed(recipe: Recipe, free: Columns) -> np.ndarray:
    domain, columns = _cut_box(recipe), _with_fixed(recipe, free)
    allowed = np.ones(len(next(iter(free.values()))), dtype=bool)
    if domain.constraints:
        allowed &= domain.contains(np.column_stack([free[name] for name in domain.names]))
    if recipe.relations and {"teff", "logg"} <= set(columns):
        helium = columns.get("he", physics.SOLAR_HELIUM)
        gamma = physics.eddington_factor(columns["teff"], columns["logg"], helium)
        allowed &= gamma < recipe.relations.eddington_limit
    return allowed


def _scale(axis: Axis, unit: np.ndarray) -> np.ndarray:
    if axis.range:
        return axis.range[0] + unit * (axis.range[1] - axis.range[0])
    choices = np.array(axis.values)
    return choices[(unit * len(choices)).astype(int)]


def _lattice(axes: Mapping[str, Axis]) -> Columns:
    sizes = [
        int((axis.range[1] - axis.range[0]) / axis.step + 1e-6) + 1
        if axis.range and axis.step
        else len(axis.values or ())
        for axis in axes.values()
    ]
    if math.prod(sizes) > MAX_MODELS:
        raise HotspecError(
            f"These steps make {math.prod(sizes):,} models, above the limit of {MAX_MODELS:,}; "
            "take larger steps."
        )
    nodes = np.indices(sizes).reshape(len(sizes), -1)
    return {
        name: axis.range[0] + axis.step * at
        if axis.range and axis.step
        else np.array(axis.values)[at]
        for (name, axis), at in zip(axes.items(), nodes, strict=True)
    }


def _rounded(values: np.ndarray) -> np.ndarray:
    """Short enough to read, and the same in the table as in a code's input."""
    if values.dtype.kind != "f":
        return values
    values = np.where(np.abs(values) < 1e-15 * np.abs(values).max(), 0, values)  # a step's residue
    return np.array([float(f"{value:.{_DIGITS}g}") for value in values.tolist()])


def write_design(design: Design, folder: FilePath, *, overwrite: bool = False) -> None:
    """Store a design. Overwriting one leaves the models that were computed in place."""
    stored = {
        "format": "hotspec-design",
        "version": VERSION,
        "recipe": design.recipe.model_dump(exclude_none=True),
    }
    with atomic_output(folder, overwrite=overwrite) as draft:
        draft.mkdir()
        (draft / RECIPE_FILE).write_text(json.dumps(stored, indent=2))
        with (draft / TABLE_FILE).open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["name", *design.columns])
            table.writerows([name, *labels.values()] for name, labels in design)


def read_stored_recipe(folder: FilePath) -> Recipe:
    file = Path(folder, RECIPE_FILE)
    if not file.is_file():
        raise HotspecError(f"{folder} holds no design; make one with `hotspec grid design`.")
    try:
        stored = json.loads(file.read_bytes())
        if stored["version"] > VERSION:
            raise HotspecError(f"{file} was written by a newer hotspec; upgrade hotspec.")
        return parse_recipe(stored["recipe"], file)
    except (json.JSONDecodeError, KeyError, TypeError):
        raise HotspecError(f"{file} is damaged; make the design again.") from None


def read_design(folder: FilePath) -> Design:
    from hotspec.spectra.text_table import read_table

    recipe, file = read_stored_recipe(folder), Path(folder, TABLE_FILE)
    columns = read_table(file)
    if missing := [name for name in ("name", *recipe.labels) if name not in columns]:
        raise HotspecError(f"{file} has no column {missing[0]!r}; make the design again.")
    names = [str(name) for name in columns.pop("name")]
    # A name becomes a folder, and FASTWIND allows it 30 characters.
    if len(set(names)) < len(names) or not all(re.fullmatch(r"\w[\w.-]{0,29}", n) for n in names):
        raise HotspecError(
            f"Give each model in {file} its own name, of up to 30 letters or digits."
        )
    for label, values in columns.items():
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise HotspecError(f"Some model in {file} has no {label}; fill it in.")
    return Design(recipe, names, columns)
