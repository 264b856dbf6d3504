"""From a folder of models to a grid file, in two passes that each hold one model at a time."""

from array import array
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice

import h5py
import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids import common_axis
from hotspec.grids.design import Columns, stated_domain
from hotspec.grids.domain import Domain
from hotspec.grids.grid import Label, create_grid
from hotspec.grids.recipe import Recipe
from hotspec.grids.roles import assign_roles
from hotspec.grids.sources import WHOLE, Model, Source
from hotspec.grids.units import UNITS
from hotspec.lines import Range
from hotspec.progress import progress_bar

_BLOCK_BYTES = 2_000_000
_SHORTFALL = 2e-3  # of the usual range; a spectrum that ends earlier than this was cut short


@dataclass
class Findings:
    """What did not go smoothly, by model or by line."""

    left_out: dict[str, str] = field(default_factory=dict)
    """Models that are not in the grid, and why."""
    doubtful: dict[str, list[str]] = field(default_factory=dict)
    """For each doubt, the models that were kept in spite of it."""
    lines_left_out: dict[str, list[str]] = field(default_factory=dict)
    """For each line that is not in the grid, the models that lack it."""


class _Survey:
    """What the first pass learns. It grows by a few numbers for each model."""

    def __init__(self) -> None:
        self.findings = Findings()
        self.names: list[str] = []
        self.labels: dict[str, array[float] | list[str]] = {}
        self.axes: dict[str, np.ndarray] = {}
        self.line_sets: dict[frozenset[str], list[str]] = {}
        self.ends = array("d")
        self.has_continuum = True

    def add(self, model: Model) -> None:
        if not model.profiles:
            self.findings.left_out[model.name] = model.remark
            return
        if model.remark:
            self.findings.doubtful.setdefault(model.remark, []).append(model.name)
        if not self.names:
            self.labels = {
                k: [] if isinstance(v, str) else array("d") for k, v in model.labels.items()
            }
        for label in sorted(self.labels.keys() ^ model.labels.keys()):
            raise HotspecError(
                f"Only one of {self.names[0]} and {model.name} states {label}; give it for every "
                "model in a table, with --labels."
            )
        self.names.append(model.name)
        for label, value in model.labels.items():
            self.labels[label].append(value)  # type: ignore[arg-type]
        self.line_sets.setdefault(frozenset(model.profiles), []).append(model.name)
        for line, profile in model.profiles.items():
            self.axes[line] = common_axis.refined(self.axes.get(line), profile)
            self.has_continuum &= profile.continuum is not None
        if WHOLE in model.profiles:
            self.ends.extend(model.profiles[WHOLE].wavelength[[0, -1]])

    def settle(self, within: Range | None) -> np.ndarray:
        """Keep only the wavelengths that all models share, and say which models stay."""
        for line in list(self.axes):
            lacking = (names for lines, names in self.line_sets.items() if line not in lines)
            if names := [name for group in lacking for name in group]:
                self.findings.lines_left_out[line] = sorted(names)
                del self.axes[line]
        kept = np.ones(len(self.names), dtype=bool)
        lower, upper = within or (0, np.inf)
        if WHOLE in self.axes:
            first, last = np.clip(np.reshape(self.ends, (-1, 2)).T, lower, upper)
            start, end = (
                np.quantile(first, 0.5, method="lower"),
                np.quantile(last, 0.5, method="higher"),
            )
            slack = _SHORTFALL * (end - start)
            kept = (first <= start + slack) & (last >= end - slack)
            for row in np.flatnonzero(~kept):
                self.findings.left_out[self.names[row]] = (
                    f"it covers {first[row]:.1f}–{last[row]:.1f} Å of the usual "
                    f"{start:.1f}–{end:.1f} Å, so may be half-written"
                )
            lower, upper = first[kept].max(), last[kept].min()
        axes = {line: common_axis.cropped(axis, lower, upper) for line, axis in self.axes.items()}
        self.axes = {n: axes[n] for n in sorted(axes, key=lambda n: axes[n][0]) if len(axes[n]) > 1}
        return kept


def collect(
    source: Source,
    out: FilePath,
    *,
    free: Sequence[str] | None = None,
    within: Range | None = None,
    resolving_power: float | None = None,
    description: str = "",
    overwrite: bool = False,
) -> Findings:
    """Write the usable models of `source` to a grid."""
    survey = _Survey()
    for model in _with_progress("Reading models", source):
        survey.add(model)
    findings = survey.findings
    if not survey.names:
        name, reason = next(iter(findings.left_out.items()), ("it", "is empty"))
        raise HotspecError(f"No model in {source.root} can be used ({name}: {reason}); check them.")
    kept = survey.settle(within)
    if not survey.axes:
        lacking = next(iter(findings.lines_left_out.values()), None)
        raise HotspecError(
            f"No line is common to all models; complete or move away {', '.join(lacking[:3])}."
            if lacking
            else "The models have no wavelengths in that range; choose another."
        )
    names = list(compress(survey.names, kept))
    columns = {label: np.array(values)[kept] for label, values in survey.labels.items()}
    roles = assign_roles(columns, free or _designed(source.recipe, columns))
    with create_grid(
        out,
        {name: Label(columns[name], UNITS.get(name, ""), roles[name]) for name in columns},
        survey.axes,
        names=names,
        domain=_domain(source.recipe, {k: v for k, v in columns.items() if roles[k] == "free"}),
        resolving_power=resolving_power,
        description=description,
        with_continuum=survey.has_continuum,
        overwrite=overwrite,
    ) as segments:
        again = _with_progress("Writing the grid", source)
        models = (model for model in again if model.name not in findings.left_out)
        _fill(segments, survey.axes, _checked(models, names))
        again.close()
    return findings


def _with_progress(description: str, source: Source) -> Generator[Model, None, None]:
    with progress_bar(description, len(source.entries)) as progress:
        for row in range(len(source.entries)):
            yield from source.models(row)
            progress(row + 1)


def _checked(models: Iterable[Model], names: Sequence[str]) -> Iterable[Model]:
    remaining = iter(models)
    for name in names:
        model = next(remaining, None)
        if model is None or model.name != name or not model.profiles:
            raise HotspecError(f"{name} changed while it was being collected; try again.")
        yield model


def _fill(segments: h5py.Group, axes: dict[str, np.ndarray], models: Iterable[Model]) -> None:
    """Beyond its own ends, where it has reached the continuum, a line keeps its last value."""
    datasets = {
        (line, quantity): dataset
        for line in axes
        for quantity, dataset in segments[line].items()
        if quantity != "wavelength"
    }
    count = len(next(iter(datasets.values())))
    size = max(_BLOCK_BYTES // (4 * sum(dataset.shape[1] for dataset in datasets.values())), 1)
    blocks = {key: np.empty((size, dataset.shape[1]), "f4") for key, dataset in datasets.items()}
    models = iter(models)
    for start in range(0, count, size):
        rows = min(size, count - start)
        for row, model in enumerate(islice(models, rows)):
            for (line, quantity), block in blocks.items():
                profile = model.profiles[line]
                block[row] = np.interp(axes[line], profile.wavelength, getattr(profile, quantity))
        for key, block in blocks.items():
            datasets[key][start : start + rows] = block[:rows]


def _designed(recipe: Recipe | None, columns: Columns) -> list[str] | None:
    if recipe is None:
        return None
    chosen = [name for name, axis in recipe.labels.items() if axis.varies]
    if recipe.fastwind and recipe.fastwind.microturbulence:
        chosen.append("vmicro")
    return [name for name in chosen if name in columns and len(set(columns[name])) > 1]


def _domain(recipe: Recipe | None, free: Columns) -> Domain | None:
    """The design's own, as far as the models bear it out: its table may have been edited."""
    if recipe is None:
        return None
    stated, bounds = stated_domain(recipe), {}
    for name, ends in stated.bounds.items():
        if name in free:
            values = free[name] if recipe.design.method == "regular" else np.r_[free[name], ends]
            bounds[name] = (float(values.min()), float(values.max()))
    if not bounds:
        return None
    points = np.column_stack([free[name] for name in bounds])
    cuts = [
        cut
        for cut in stated.constraints
        if cut.coefficients.keys() <= bounds.keys()
        and Domain(bounds, (cut,)).contains(points).all()
    ]
    return Domain(bounds, tuple(cuts))
