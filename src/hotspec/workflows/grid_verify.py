"""Checking a fit against the atmosphere code itself, as MAUI does."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, atomic_output, require_free
from hotspec.grids.design import Design, complete_labels, read_stored_recipe, write_design
from hotspec.grids.recipe import Recipe, read_recipe
from hotspec.grids.runs import code_for
from hotspec.grids.sources import find_models
from hotspec.model.parameters import OWN_PARAMETERS
from hotspec.results import Result, load_result
from hotspec.results.grid_overlay import Overlay, lay_over
from hotspec.workflows.grid_run import TIME_LIMIT, design_folders, run_grid

_NAME = "best"


def verify_fit(
    result: Result | FilePath,
    recipe: FilePath,
    out: FilePath,
    *,
    fastwind: FilePath | None = None,
    fix: Mapping[str, float | str] | None = None,
    time_limit: float = TIME_LIMIT,
    overwrite: bool = False,
) -> Overlay:
    """Compute one model at a fit's values, in the folder `out`, and lay it over the data.

    `recipe` is the grid's TOML file or design folder. `fix` gives labels that the fit has not.
    """
    require_free(out, overwrite=overwrite)
    fitted = result if isinstance(result, Result) else load_result(result)
    if "vsini" not in fitted.estimates:
        raise HotspecError("This is the fit of a binary; only a single star can be verified.")
    is_design = Path(recipe).is_dir()
    plan = read_stored_recipe(design_folders(recipe)[0]) if is_design else read_recipe(recipe)
    code_for(plan, fastwind)  # fails before anything is written
    values = {
        name: estimate.value
        for name, estimate in fitted.estimates.items()
        if name not in OWN_PARAMETERS and not name.startswith("rv_")
    }
    design, unused = _design_at(plan, values, fix or {})
    write_design(design, out, overwrite=overwrite)
    report = run_grid(out, fastwind=fastwind, time_limit=time_limit, workers=1, overwrite=True)
    if report.failed:
        raise HotspecError(f"{report.failed[_NAME]}; see the logs in {Path(out, 'failed', _NAME)}.")
    (model,) = find_models(out).models(0)
    overlay = lay_over(fitted, model.labels, model.profiles)
    if unused:
        remark = f"The recipe has no {', '.join(unused)}, so the code kept its own values."
        overlay = replace(overlay, warnings=(remark,))
    with atomic_output(out, overwrite=True) as draft:
        draft.mkdir()
        (draft / "comparison.json").write_text(json.dumps(overlay.to_dict(), indent=2))
        overlay.plot().savefig(draft / "comparison.png", dpi=130)
    return overlay


def _design_at(
    recipe: Recipe, fitted: Mapping[str, float], fix: Mapping[str, float | str]
) -> tuple[Design, list[str]]:
    """A design of one model, and the fitted labels that it cannot pass on."""
    for name in fix.keys() - recipe.labels.keys():
        raise unknown_name("label of the recipe,", name, recipe.labels)
    values = {**fitted, **fix}
    if recipe.fastwind and "vmicro" not in recipe.labels:
        listed = [values.pop("vmicro")] if "vmicro" in values else recipe.fastwind.microturbulence
        one = recipe.fastwind.model_copy(update={"microturbulence": listed[:1]})
        recipe = recipe.model_copy(update={"fastwind": one})
    for name, axis in recipe.labels.items():
        if axis.varies and name not in values:
            raise HotspecError(f"The fit has no {name}; give a value with --fix {name}=VALUE.")
    given = {name: np.array([values.pop(name)]) for name in recipe.labels if name in values}
    return Design(recipe, [_NAME], complete_labels(recipe, given)), list(values)
