"""What the user holds fixed in a comparison, and what is left to be fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hotspec.errors import HotspecError, unknown_name
from hotspec.lines import find_line
from hotspec.search.windows import Nuisance, Stretch

RANGES = {
    "rv": (-5000.0, 5000.0),
    "vsini": (0.0, 1000.0),
    "vmacro": (0.0, 300.0),
    "shifts": (-1000.0, 1000.0),
    "offsets": (-0.5, 0.5),
}


@dataclass(frozen=True)
class Freedom:
    """`free` names fields of `given`. A shift or an offset that a line is given is always held."""

    given: Nuisance
    free: frozenset[str]
    on_demand: frozenset[str] | None = None
    """For a plain comparison: what may be fitted as well, if the data clearly need it."""


def freedom_of(
    stretches: Sequence[Stretch],
    velocities: Mapping[str, float | None],
    by_line: Mapping[str, tuple[Mapping[str, float] | None, bool | None]],
    *,
    normalised: bool,
) -> Freedom:
    """`by_line` has, for shifts and for offsets, the given values and whether to fit the others."""
    given: dict[str, Any] = {k: _checked(k, v) for k, v in velocities.items() if v is not None}
    free = frozenset(velocities).difference(given)
    plain = normalised and not free
    free |= {kind for kind, (_, fit) in by_line.items() if fit}
    undecided = frozenset(kind for kind, (_, fit) in by_line.items() if fit is None)
    for kind, (values, _) in by_line.items():
        given[kind] = {
            name: _checked(kind, value)
            for line, value in (values or {}).items()
            for name in _stretches_of(line, stretches)
        }
    if plain:
        return Freedom(Nuisance(**given), free, undecided)
    return Freedom(Nuisance(**given), free | undecided)


def _checked(kind: str, value: Any) -> float:
    lower, upper = RANGES[kind]
    try:
        if lower <= float(value) <= upper:
            return float(value)
    except (TypeError, ValueError):
        pass
    unit = "" if kind == "offsets" else " km/s"
    raise HotspecError(f"{kind}: {value} cannot be used; give {lower:g} to {upper:g}{unit}.")


def _stretches_of(spec: str, stretches: Sequence[Stretch]) -> list[str]:
    """The names of the stretches that a user means: one of them, or all the pieces of a line."""
    if any(stretch.name == spec for stretch in stretches):
        return [spec]
    lines = {s.line.name: (s.line.lower, s.line.upper) for s in stretches}
    name = find_line(spec, lines).name
    if name not in lines:
        raise unknown_name("compared line", name, lines)
    return [stretch.name for stretch in stretches if stretch.line.name == name]
