"""The TOML file that describes a grid: its labels, its design, and the code that computes it."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, require_file

MAX_MODELS = 1_000_000

Sampled = Literal["maxpro", "sobol", "random"]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {key.lower(): value for key, value in given.items()}
        for key in given.keys() - cls.model_fields.keys():
            raise unknown_name("setting", key, cls.model_fields)
        return given


class Axis(_Section):
    """One label: a `range`, a list of `values` (one, if it is fixed), or a copy of another."""

    range: tuple[float, float] | None = None
    step: Annotated[float, Field(gt=0)] | None = None
    values: Annotated[list[float] | list[str], Field(min_length=1)] | None = None
    same_as: str | None = None
    unit: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.range, self.values, self.same_as)) != 1:
            raise ValueError("give one of range, values and same_as")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("write a range as [low, high], or one number to fix the label")
        if self.step and not self.range:
            raise ValueError("a step needs a range")
        if self.values and len(set(self.values)) < len(self.values):
            raise ValueError("list each value once")
        return self

    @property
    def varies(self) -> bool:
        return self.range is not None or len(self.values or ()) > 1


class Sampling(_Section):
    method: Sampled | Literal["regular"] = "sobol"
    models: Annotated[int, Field(ge=1, le=MAX_MODELS)] | None = None
    test_method: Sampled = "random"
    test_models: Annotated[int, Field(ge=0, le=MAX_MODELS)] = 0
    seed: Annotated[int, Field(ge=0)] = 0
    cuts: list[str] = []

    @model_validator(mode="after")
    def _counted(self) -> Self:
        if (self.models is None) != (self.method == "regular"):
            raise ValueError('give the number of models, unless method = "regular"')
        return self


class Physics(_Section):
    radius: Literal["unevolved", "supergiant"] = "unevolved"
    vinf: Literal["smooth", "kudritzki-puls"] = "smooth"
    mass_loss: Literal["label", "vink"] = "label"
    eddington_limit: Annotated[float, Field(gt=0, le=1)] = 0.9


class FastwindSettings(_Section):
    atoms: str | None = None
    """The model atom in the programs' names; needed only if several are installed."""
    lines: list[str] = []
    """Names from the installation's FORMAL_INPUT; all of them by default."""
    microturbulence: list[Annotated[float, Field(ge=0, lt=1000)]] = []
    """A formal solution for each, on one atmosphere."""
    iterations: Annotated[int, Field(ge=1)] = 140
    temperature_correction: bool = True
    """Without it, Lucy's approximate temperatures stand, and a model takes a third of the time."""

    @field_validator("microturbulence")
    @classmethod
    def _distinct_files(cls, values: list[float]) -> list[float]:
        if len({int(value) for value in values}) < len(values):
            raise ValueError("FASTWIND names its files by whole km/s, so space these by 1 or more")
        return values


class CommandSettings(_Section):
    command: Annotated[list[str], Field(min_length=1)]
    inputs: dict[str, str] = {}
    """Each file to write in the model's folder: its template's path, and once read, its text."""
    output: str
    continuum: str | None = None


class Recipe(_Section):
    labels: dict[str, Axis]
    design: Sampling
    physics: Physics | None = None
    fastwind: FastwindSettings | None = None
    code: CommandSettings | None = None

    @field_validator("labels", mode="before")
    @classmethod
    def _short_forms(cls, labels: Any) -> Any:
        if not isinstance(labels, Mapping):
            return labels
        axes: dict[str, Any] = {}
        for name, axis in labels.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]*", key := name.lower()) or key in ("name", *axes):
                raise ValueError(f"{name!r} cannot name a label; use letters, digits and _, once")
            if isinstance(axis, list) and len(axis) != 2:
                raise ValueError(f"write {name} = [low, high], or {name} = {{values = [...]}}")
            short = {"range": axis} if isinstance(axis, list) else {"values": [axis]}
            axes[key] = axis if isinstance(axis, Mapping | Axis) else short
        return axes

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        varying = [name for name, axis in self.labels.items() if axis.varies]
        if not varying:
            raise ValueError("no label varies; give one a range, as in teff = [20000, 30000]")
        if self.fastwind and self.code:
            raise ValueError("give [fastwind] or [code], not both")
        if self.fastwind and self.fastwind.microturbulence and "vmicro" in self.labels:
            raise ValueError("give a vmicro label or a list of microturbulence, not both")
        regular = self.design.method == "regular"
        for name, axis in self.labels.items():
            if axis.same_as and axis.same_as.lower() not in varying:
                raise unknown_name("varying label", axis.same_as, varying)
            if axis.range and regular != bool(axis.step):
                raise ValueError(f'give {name} a step if, and only if, method = "regular"')
        return self

    @property
    def relations(self) -> Physics | None:
        """The physics to apply; FASTWIND cannot do without it."""
        return self.physics or (Physics() if self.fastwind else None)


def parse_recipe(content: Mapping[str, Any], source: FilePath) -> Recipe:
    try:
        return Recipe.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(filter(str.isidentifier, map(str, first["loc"])))
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise HotspecError(f"{source}: {where}{': ' if where else ''}{problem}.") from None


def read_recipe(path: FilePath) -> Recipe:
    """The recipe in a TOML file, with the templates that it names read in."""
    file = require_file(path, "a TOML file that describes a grid")
    try:
        recipe = parse_recipe(tomllib.loads(file.read_text(encoding="utf-8-sig")), file)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HotspecError(f"{file} is not valid TOML ({error}); correct it.") from None
    if recipe.code is None:
        return recipe
    here = file.resolve().parent
    inputs = {
        name: require_file(Path(here, template), "a template").read_text(encoding="utf-8-sig")
        for name, template in recipe.code.inputs.items()
    }
    literal = str(here).replace("{", "{{").replace("}", "}}")
    command = [word.replace("{here}", literal) for word in recipe.code.command]
    code = recipe.code.model_copy(update={"inputs": inputs, "command": command})
    return recipe.model_copy(update={"code": code})
