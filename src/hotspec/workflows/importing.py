"""Bring in what users of SpecFANN and Kiwi-GA already have."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from hotspec.emulators import load_emulator, save_emulator
from hotspec.emulators.specfann_bundle import read_bundle, route_abundances
from hotspec.errors import HotspecError
from hotspec.files import FilePath, atomic_output, require_free
from hotspec.results.wording import printable
from hotspec.workflows import kiwi_ga


def import_specfann(
    bundle: FilePath,
    out: FilePath,
    *,
    lines: Sequence[str] = (),
    abundance: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> dict[str, str]:
    """Write a bundle, or some of its `lines`, as an emulator file; return each line's abundance.

    `abundance` overrides which label feeds a line's network, as in {"HGAMMA": "n"}.
    """
    require_free(out, overwrite=overwrite)
    routes = route_abundances(bundle, lines, abundance)
    save_emulator(read_bundle(bundle, routes), out, overwrite=overwrite)
    return routes


def import_kiwi_ga(
    line_list: FilePath,
    out: FilePath,
    *,
    parameter_space: FilePath | None = None,
    emulator: FilePath | None = None,
    overwrite: bool = False,
) -> tuple[dict[str, Any], list[str]]:
    """Write a configuration for `hotspec fit`; return it, and all that did not carry over.

    `line_list` may be the folder that holds line_list.txt and parameter_space.txt.
    """
    require_free(out, overwrite=overwrite)
    lines_file, unread = Path(line_list), []
    if lines_file.is_dir():
        folder, lines_file = lines_file, lines_file / "line_list.txt"
        parameter_space = parameter_space or folder / "parameter_space.txt"
        unread = [name for name in kiwi_ga.OTHER_INPUTS if (folder / name).exists()]
    loaded = load_emulator(emulator)
    settings, warnings = kiwi_ga.convert_lines(lines_file, loaded)
    if not settings:
        raise HotspecError(
            f"The emulator can fit no line of {lines_file}; give another --emulator."
        )
    if emulator is not None:
        settings["emulator"] = str(Path(emulator).resolve())
    if parameter_space is None:
        warnings.append("No parameter file was given, so every parameter has its default range.")
    else:
        priors, lost = kiwi_ga.convert_parameters(parameter_space, loaded)
        settings, warnings = settings | priors, warnings + lost
    warnings += [f"{name} is not read; set what you need of it by hand." for name in unread]
    comments = ["Imported from Kiwi-GA. What did not carry over:", *map(printable, warnings)]
    text = "".join(f"# {comment}\n" for comment in comments) + "\n" + tomli_w.dumps(settings)
    with atomic_output(out, overwrite=overwrite) as draft:
        draft.write_text(text, encoding="utf-8")
    return settings, warnings
