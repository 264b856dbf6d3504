"""What is known about a grid beyond its numbers: its source, its faults, its systematic errors."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import ClassVar, Self

from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, require_file
from hotspec.grids.domain import Domain

Conditions = dict[str, tuple[float, float]]


class _Strict:
    """A misspelt key in a notes file is refused, not ignored."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}


def _holds(when: Conditions, labels: Mapping[str, float]) -> bool:
    return all(name not in labels or lo <= labels[name] <= hi for name, (lo, hi) in when.items())


@dataclass(frozen=True)
class Untrusted(_Strict):
    """A rest-frame range, in Å, that the models get wrong while the labels meet `when`."""

    lower: float
    upper: float
    reason: str = ""
    when: Conditions = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.lower < self.upper:
            raise ValueError("lower must be less than upper")


@dataclass(frozen=True)
class Systematic(_Strict):
    """The models' own error in a parameter: a `fraction` of its value, or an `absolute` amount."""

    parameter: str
    fraction: float | None = None
    absolute: float | None = None
    when: Conditions = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.fraction is None) == (self.absolute is None):
            raise ValueError("give either fraction or absolute")


@dataclass(frozen=True)
class Notes(_Strict):
    """`defaults` are the labels that `predict` assumes when they are left out."""

    provenance: str = ""
    wind_free: bool = False
    defaults: dict[str, float] = field(default_factory=dict)
    untrusted: tuple[Untrusted, ...] = ()
    systematics: tuple[Systematic, ...] = ()

    def untrusted_at(self, labels: Mapping[str, float]) -> list[Untrusted]:
        """The ranges not to be trusted for this star. A label left out meets every condition."""
        return [entry for entry in self.untrusted if _holds(entry.when, labels)]

    def systematic(self, parameter: str, labels: Mapping[str, float]) -> float | None:
        """The systematic error of `parameter` in its own unit: the largest that applies."""
        errors = [
            entry.absolute if entry.fraction is None else entry.fraction * abs(labels[parameter])
            for entry in self.systematics
            if entry.parameter == parameter and _holds(entry.when, labels)
        ]
        return max((error for error in errors if error is not None), default=None)

    def check(self, domain: Domain) -> None:
        """Refuse notes that speak of labels, or defaults, which the domain does not have."""
        conditions = [entry.when for entry in self.untrusted] + [s.when for s in self.systematics]
        for name in chain(self.defaults, *conditions):
            if name not in domain.bounds:
                raise unknown_name("label in the notes", name, domain.names)
        for name, value in self.defaults.items():
            lower, upper = domain.bounds[name]
            if not lower <= value <= upper:
                raise HotspecError(
                    f"The notes give {name} the default {value:g}; choose {lower:g} to {upper:g}."
                )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        for key, kind in (("untrusted", Untrusted), ("systematics", Systematic)):
            stored[key] = tuple(
                kind(
                    **entry | {"when": {name: tuple(ends) for name, ends in entry["when"].items()}}
                )
                for entry in stored[key]
            )
        return cls(**stored)

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """Notes from a TOML file whose keys are this class's fields."""
        from pydantic import TypeAdapter, ValidationError

        file = require_file(path, "a TOML file of notes")
        try:
            return TypeAdapter(cls).validate_python(tomllib.loads(file.read_text("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise HotspecError(f"{file} is not valid TOML ({error}); correct it.") from None
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise HotspecError(f"{file}, at {key}: {first['msg']}; correct it.") from None
