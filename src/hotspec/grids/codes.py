"""Running an atmosphere code on one model: what every code shares, and any code by a template."""

import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hotspec.errors import HotspecError
from hotspec.grids.design import Labels
from hotspec.grids.recipe import CommandSettings
from hotspec.parallel import kill_with_children

INTERRUPTED = "was stopped from outside"
_FROM_OUTSIDE = (-1, -2, -9, -15)  # SIGHUP, SIGINT, SIGKILL and SIGTERM, as from a batch system


class Code(Protocol):
    def check(self, labels: Labels) -> None:
        """Refuse labels that this code cannot use, before any time is spent."""

    def compute(self, folder: Path, labels: Labels, deadline: float) -> None:
        """Leave a whole model in the empty `folder`, or raise HotspecError with the reason.

        The two folders above it are this model's too, and are removed afterwards.
        """


def run_program(
    command: Sequence[str], *, cwd: Path, log: Path, deadline: float, typed: str = ""
) -> None:
    """Run `command` with `typed` as its input, until `deadline` on the monotonic clock."""
    program = Path(command[0]).name
    with (
        log.open("ab") as output,
        subprocess.Popen(
            command, cwd=cwd, stdin=subprocess.PIPE, stdout=output, stderr=output
        ) as process,
    ):
        try:
            process.communicate(typed.encode(), timeout=max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise HotspecError(f"{program} ran past the time limit") from None
        finally:
            if process.poll() is None:
                kill_with_children(process.pid)
    if process.returncode in _FROM_OUTSIDE:
        raise HotspecError(f"{program} {INTERRUPTED}")
    if process.returncode:
        raise HotspecError(f"{program} ended with status {process.returncode}: {log_end(log)[-1]}")


def log_end(log: Path) -> list[str]:
    """The last lines of a log, which may be large."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 4000, 0))
        lines = file.read().decode(errors="replace").splitlines()
    return [line.strip()[:200] for line in lines if line.strip()] or ["no message"]


@dataclass(frozen=True)
class Command:
    """Any program that reads files in its folder and writes a spectrum there."""

    settings: CommandSettings

    def check(self, labels: Labels) -> None:
        program = self._filled(self.settings.command[0], labels, "model")
        for template in (*self.settings.command, *self.settings.inputs.values()):
            self._filled(template, labels, "model")
        if shutil.which(program) is None or ("/" in program and not Path(program).is_absolute()):
            raise HotspecError(
                f"There is no program {program!r}; give one on the PATH, a full path, or "
                "{here}/NAME for one beside the recipe."
            )
        for name in (*self.settings.inputs, self.settings.output):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise HotspecError(f"{name!r} lies outside the model's folder; give a plain name.")

    def compute(self, folder: Path, labels: Labels, deadline: float) -> None:
        from hotspec.grids.model_spectra import read_model_spectrum

        for name, template in self.settings.inputs.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(self._filled(template, labels, folder.name), "utf-8")
        command = [self._filled(word, labels, folder.name) for word in self.settings.command]
        run_program(command, cwd=folder, log=folder / "run.log", deadline=deadline)
        continuum = folder / self.settings.continuum if self.settings.continuum else None
        try:
            read_model_spectrum(folder / self.settings.output, continuum)
        except HotspecError as problem:
            raise HotspecError(str(problem).replace(f"{folder}/", "")) from None

    @staticmethod
    def _filled(template: str, labels: Mapping[str, float | str], name: str) -> str:
        try:
            return template.format(name=name, **labels)
        except (AttributeError, LookupError, TypeError, ValueError) as problem:
            raise HotspecError(
                f"A template cannot be filled in ({problem}); use {{name}} and "
                f"{', '.join(f'{{{label}}}' for label in labels)}, and double any other braces."
            ) from None
