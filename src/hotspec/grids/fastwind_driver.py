"""Driving the user's own FASTWIND, as chapters I/I, I/IV and I/VII of its manual describe."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath
from hotspec.grids import fastwind
from hotspec.grids.codes import log_end, run_program
from hotspec.grids.design import Labels
from hotspec.grids.physics import SOLAR_HELIUM
from hotspec.grids.recipe import FastwindSettings, Recipe
from hotspec.lines import canonical_name

_DEFAULTS = {
    "he": SOLAR_HELIUM, "beta": 1.0, "vmicro": 10.0, "vturb": 10.0, "metallicity": 1.0,
    "clumping": 1.0,
}  # fmt: skip
_REQUIRED = ("teff", "logg", "radius", "mdot", "vinf")
_BESIDE_WORKING_FOLDER = ("inicalc", "HOPFPARA_ALL_HHe", "HOPFPARA_ALL_met")
_NORMAL_END = "ESTO ES EL ACABOSE"

_INDAT = """\
'{name}'
T T 0 {iterations}
0.
{teff} {logg} {radius}
120. 0.6
{mdot} 0.1 {vinf} {beta} 0.1
{he} {helium_electrons}
F T F T T
{vturb} {metallicity} {blanketed} {blanketed}
{corrected} F 1 2
{clumping} 0.1 0.2
"""


def indat_text(name: str, labels: Labels, settings: FastwindSettings) -> str:
    """INDAT.DAT. It starts from Lucy's temperatures, as Hopf's are tabulated for few stars."""
    values = _DEFAULTS | labels
    teff = float(values["teff"])
    text = _INDAT.format_map(
        values
        | {"name": name, "iterations": settings.iterations}
        | {"corrected": "T" if settings.temperature_correction else "F"}
        | {"helium_electrons": float((teff > 10_000) + (teff > 28_000))}
        | {"blanketed": "T" if values["metallicity"] else "F"}
    )
    elements = (f"{key.upper()} {labels[key]}\n" for key in labels if key in fastwind.ELEMENTS)
    return text + "".join(elements)


def select_lines(formal_input: str, wanted: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """A FORMAL_INPUT with only the `wanted` entries (all, if none is named), and their names."""
    words = re.sub(r":T.*", "", formal_input).split()[1:]  # the first is v sin i
    entries: list[tuple[str, str]] = []
    while words:
        name = words.pop(0)
        if name != "UV" and not (words and words[0].isdecimal()):
            raise HotspecError(f"FORMAL_INPUT has no count of components after {name}; check it.")
        head = 3 if name == "UV" else 1
        end = head if name == "UV" else head + 4 * int(words[0])
        rows = [[name, *words[:head]], *(words[i : i + 4] for i in range(head, end, 4))]
        entries.append((name, "".join(f"{' '.join(row)}\n" for row in rows)))
        words = words[end:]
    known = {canonical_name(name): name for name, _ in entries}
    for name in wanted:
        if canonical_name(name) not in known:
            raise unknown_name("line of FORMAL_INPUT,", name, known.values())
    chosen = {canonical_name(name) for name in wanted or known}
    entries = [(name, text) for name, text in entries if canonical_name(name) in chosen]
    if not entries:
        raise HotspecError("FORMAL_INPUT lists no line; add some, as FASTWIND's manual shows.")
    return "0.\n" + "".join(text for _, text in entries), tuple(name for name, _ in entries)


@dataclass(frozen=True)
class Fastwind:
    """A working folder of FASTWIND, which is only read: each model gets a copy made of links."""

    folder: Path
    atoms: str
    formal_input: str
    lines: tuple[str, ...]
    settings: FastwindSettings
    shared_labels: frozenset[str]
    """Labels that act only through the others that copy them."""

    @classmethod
    def installed_in(cls, path: FilePath, recipe: Recipe) -> "Fastwind":
        folder, settings = Path(path).resolve(), recipe.fastwind
        assert settings is not None
        found = sorted(file.stem.removeprefix("pnlte_") for file in folder.glob("pnlte_*.eo"))
        if not found:
            raise HotspecError(f"{path} has no pnlte_*.eo; give the folder of FASTWIND's programs.")
        atoms = settings.atoms or " or ".join(found)
        if atoms not in found:
            raise HotspecError(f"{path} has {', '.join(found)}; set atoms in [fastwind] to one.")
        programs = (f"pnlte_{atoms}.eo", f"pformalsol_{atoms}.eo")
        for name in (*programs, f"{atoms}.dat", "ATOM_FILE", "FORMAL_INPUT", "../inicalc"):
            if not os.access(folder / name, os.X_OK if name in programs else os.R_OK):
                raise HotspecError(
                    f"{Path(path, name)} is missing or cannot be used; set FASTWIND up as its "
                    "manual says."
                )
        listed = (folder / "FORMAL_INPUT").read_text(errors="replace")
        shared = frozenset((axis.same_as or "").lower() for axis in recipe.labels.values())
        return cls(
            folder,
            atoms,
            *select_lines(listed, settings.lines),
            settings,
            shared,
        )

    def check(self, labels: Labels) -> None:
        usable = [*_REQUIRED, "logq", *_DEFAULTS, *fastwind.ELEMENTS]
        for name, value in labels.items():
            if name not in usable and name not in self.shared_labels:
                raise unknown_name("label for FASTWIND,", name, usable)
            if isinstance(value, str):
                raise HotspecError(f"FASTWIND needs a number for {name}, not {value!r}; give one.")
        for name in _REQUIRED:
            if not float(labels.get(name, 0)) > 0:
                raise HotspecError(f"FASTWIND needs a positive {name}; check the labels.")

    def compute(self, folder: Path, labels: Labels, deadline: float) -> None:
        self._lay_out(folder.parent)
        indat = indat_text(folder.name, labels, self.settings)
        for place in (folder.parent, folder):  # a model that fails at once still keeps its input
            (place / "INDAT.DAT").write_text(indat)
            (place / "FORMAL_INPUT").write_text(self.formal_input)

        def run(program: str, typed: str = "") -> Path:
            command, log = self.folder / f"{program}_{self.atoms}.eo", folder / f"{program}.log"
            run_program([str(command)], cwd=folder.parent, log=log, deadline=deadline, typed=typed)
            return log

        # Fortran's STOP leaves status 0 whatever the reason, so the output has to be examined.
        end = log_end(run("pnlte"))
        if not any(_NORMAL_END in line for line in end):
            raise HotspecError(f"FASTWIND stopped early: {end[-1]}")
        fastwind.has_converged(folder)
        for vmicro in self.settings.microturbulence or [float((_DEFAULTS | labels)["vmicro"])]:
            log = run("pformalsol", f"{folder.name}\n{vmicro}\n0\n")
            written = fastwind.profile_files(folder).get(fastwind.file_ending(vmicro), {})
            if len(written) < len(self.lines):
                raise HotspecError(f"The formal solution stopped early: {log_end(log)[-1]}")
            for file in written.values():
                fastwind.read_profile(file)

    def _lay_out(self, working: Path) -> None:
        for name in _BESIDE_WORKING_FOLDER:
            (working.parent / name).symlink_to(self.folder.parent / name)
        (working / f"{self.atoms}.dat").symlink_to(self.folder / f"{self.atoms}.dat")
        # ATOM_FILE names the model atom that was compiled last, which may be another.
        broadening = (self.folder / "ATOM_FILE").read_text().splitlines()[1:]
        (working / "ATOM_FILE").write_text("\n".join([f"{self.atoms}.dat", *broadening, ""]))
