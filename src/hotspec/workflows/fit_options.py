"""The options of a fit: the same names in Python, on the command line and in a TOML file."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hotspec.broadening import LIMB_DARKENING
from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, require_file
from hotspec.spectra.options import Positive, ReadOptions

_BY_PARAMETER = ("fix", "prior")

Pair = tuple[float, float]
Finite = Annotated[float, Field(allow_inf_nan=False)]


def _as_list(value: Any) -> Any:
    """One item, a comma-separated string of them, or one (LO, HI) pair, as a list."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    is_pair = (
        isinstance(value, tuple | list)
        and [isinstance(v, int | float) for v in value] == [True] * 2
    )
    return [value] if is_pair else value


def _as_measurement(value: Any) -> Any:
    """A value and its error, from a number or from "VALUE+-ERROR"."""
    if isinstance(value, str):
        number, _, error = value.replace("±", "+-").replace("+/-", "+-").partition("+-")
        return number, error or 0
    return (value, 0) if isinstance(value, int | float) else value


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Measurement = Annotated[
    tuple[Positive, Annotated[Finite, Field(ge=0)]], BeforeValidator(_as_measurement)
]
Listed, AnyCase = BeforeValidator(_as_list), BeforeValidator(_lower_case)


class OwnLine(BaseModel):
    """A line or range with its own name or resolving power."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    line: str | Pair
    name: str | None = None
    resolution: Positive | None = None


class FitOptions(ReadOptions):
    """See docs/fitting.md for each option."""

    resolution: Positive | tuple[Positive | None, ...] | None = None  # type: ignore[assignment]
    """One for all the exposures, or one for each."""
    fwhm: Positive | tuple[Positive | None, ...] | None = None  # type: ignore[assignment]
    emulator: Any = None
    method: Annotated[str | Callable[..., Any], AnyCase] = "auto"
    method_settings: dict[str, float] = Field(default_factory=dict)
    min_ess: Annotated[int, Field(ge=10, le=100_000)] = 400
    likelihood: Annotated[
        Literal["default", "chi2", "jitter", "maui"] | Callable[..., Any], AnyCase
    ] = "default"
    lines: Annotated[tuple[str | Pair | OwnLine, ...], Listed] = ()
    mask: Annotated[tuple[str | Pair, ...], Listed] = ()
    fix: dict[str, Finite] = Field(default_factory=dict)
    prior: dict[str, str | Pair] = Field(default_factory=dict)
    log_prior: Callable[..., Any] | None = None
    binary: bool = False
    tie: Annotated[tuple[Annotated[str, AnyCase], ...], Listed] = ()
    constant_light_ratio: bool = False
    limb_darkening: Annotated[float, Field(ge=0, le=1)] = LIMB_DARKENING
    radius: Measurement | None = None
    luminosity: Measurement | None = None
    vinf: Measurement | None = None
    seed: Annotated[int, Field(ge=0)] = 0

    @classmethod
    def gather(cls, config: FilePath | None = None, **given: Any) -> Self:
        """The options in the `config` file, overridden by those `given` that are not None."""
        merged = overridden(_read_config(config) if config else {}, given)
        for name in merged.keys() - cls.model_fields.keys():
            raise unknown_name("option", name, cls.model_fields)
        try:
            return cls(**merged)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(str(part) for part in first["loc"][:2] if str(part).isidentifier())
            problem = first["msg"].removeprefix("Value error, ").rstrip(".")
            what = f"The option {where} = {first['input']!r} is" if where else "The options are"
            raise HotspecError(f"{what} not valid: {problem[0].lower()}{problem[1:]}.") from None

    def reading(self, count: int) -> list[dict[str, Any]]:
        """The keywords of `read_spectrum` for each of `count` exposures."""
        each = [self.for_reading() for _ in range(count)]
        for name in ("resolution", "fwhm"):
            if isinstance(values := getattr(self, name), tuple):
                if len(values) not in (1, count):
                    raise HotspecError(
                        f"{len(values)} values of {name} were given for {count} spectra; "
                        "give one for all, or one for each."
                    )
                for keywords, value in zip(each, values * count, strict=False):
                    keywords[name] = value
        return each

    def recorded(self) -> dict[str, Any]:
        """The options as plain values. A function cannot be stored, so its name stands for it."""
        stored = self.model_dump(exclude={"emulator"}, exclude_none=True)
        for name, value in stored.items():
            if callable(value):
                stored[name] = f"python:{getattr(value, '__qualname__', type(value).__name__)}"
        source = getattr(self.emulator, "source", self.emulator)
        if source not in (None, "built-in"):
            stored["emulator"] = str(Path(source).resolve())
        return stored


def overridden(earlier: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`earlier` options with those `given` on top, parameter by parameter; None gives nothing."""
    given = {name: value for name, value in given.items() if value is not None}
    widths = {"resolution", "fwhm"} if given.keys() & {"resolution", "fwhm"} else ()
    merged = {name: value for name, value in earlier.items() if name not in widths} | given
    named = {name.lower() for table in _BY_PARAMETER for name in _table(given, table)}
    for table in _BY_PARAMETER:
        if old := _table(earlier, table):
            kept = {name: value for name, value in old.items() if name.lower() not in named}
            merged[table] = kept | _table(given, table)
    method = earlier.get("method")
    if method and given.get("method", method) != method and "method_settings" not in given:
        merged.pop("method_settings", None)  # they were the other method's
    return merged


def _table(options: Mapping[str, Any], name: str) -> dict[str, Any]:
    table = options.get(name, {})
    if not isinstance(table, Mapping):
        raise HotspecError(f"The option {name} is {table!r}; give a table of parameter names.")
    return dict(table)


def _read_config(path: FilePath) -> dict[str, Any]:
    file = require_file(path, "a TOML file of options")
    try:
        stored: Mapping[str, Any] = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HotspecError(f"{file} is not valid TOML ({error}); correct it.") from None
    options = {name.lower().replace("-", "_"): value for name, value in stored.items()}
    if isinstance(options.get("emulator"), str):
        options["emulator"] = file.parent / options["emulator"]
    return options
