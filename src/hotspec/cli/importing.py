"""`hotspec import`."""

from pathlib import Path
from typing import Annotated

import typer

from hotspec.cli import common

import_app = typer.Typer(help="Bring in SpecFANN bundles and Kiwi-GA inputs.", no_args_is_help=True)
common.app.add_typer(import_app, name="import")


@import_app.command()
def specfann(
    bundle: Annotated[Path, typer.Argument(help="Folder of the unpacked bundle.")],
    out: Annotated[Path, typer.Option(help="Emulator file to write.")],
    lines: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Import only these lines.")
    ] = None,
    abundance: Annotated[
        list[str] | None,
        typer.Option(metavar="LINE=c|n|o|si", help="The abundance that feeds a line's network."),
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.AsJson = False,
) -> None:
    """Make an emulator from a SpecFANN bundle, without running its code."""
    from hotspec.workflows.importing import import_specfann

    routes = import_specfann(
        bundle,
        out,
        lines=common.split_commas(lines),
        abundance=common.assignments(abundance),
        overwrite=overwrite,
    )
    if as_json:
        common.print_json({"out": str(out), "abundances": routes})
        return
    common.console.print(f"Wrote {out}. Its lines take these abundances (--abundance changes one):")
    for label in sorted(set(routes.values())):
        fed = ", ".join(line for line in routes if routes[line] == label)
        common.console.print(f"  {label}: {fed}")


@import_app.command("kiwi-ga")
def kiwi_ga(
    line_list: Annotated[
        Path, typer.Argument(help="line_list.txt, or the folder with it and parameter_space.txt.")
    ],
    out: Annotated[Path, typer.Option(help="TOML file to write, for hotspec fit --config.")],
    parameter_space: Annotated[Path | None, typer.Argument(help="parameter_space.txt.")] = None,
    emulator: common.EmulatorFile = None,
    overwrite: common.Overwrite = False,
    as_json: common.AsJson = False,
) -> None:
    """Make a fit configuration from Kiwi-GA's line list and parameter file."""
    from hotspec.workflows.importing import import_kiwi_ga

    settings, warnings = import_kiwi_ga(
        line_list, out, parameter_space=parameter_space, emulator=emulator, overwrite=overwrite
    )
    for warning in warnings:
        common.warn(warning)
    if as_json:
        common.print_json({"out": str(out), "settings": settings, "warnings": warnings})
    else:
        common.console.print(f"Wrote {out}; give it to hotspec fit SPECTRUM with --config.")
