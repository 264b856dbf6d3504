"""Giving several commands one group of options, such as those for reading a spectrum."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def in_panel(panel: str, text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


def _reading(text: str, metavar: str, kind: Any = str) -> Any:
    return Annotated[kind | None, in_panel("Reading the file", text, metavar)]


READING = {
    "hdu": _reading("FITS extension, by name or number from 0.", "NAME|N"),
    "row": _reading("Which of several spectra in the file, from 0.", "N", int),
    "wavelength_column": _reading("By name, or number from 1.", "NAME|N"),
    "flux_column": _reading("By name, or number from 1.", "NAME|N"),
    "error_column": _reading("Likewise; none estimates the errors.", "NAME|N"),
    "unit": _reading("Unit of the wavelengths, such as nm.", "UNIT"),
    "medium": _reading("What the wavelengths were measured in.", "air|vacuum"),
    "frame": _reading("If already barycentric or heliocentric.", "NAME"),
}


def with_options(
    offered: Mapping[str, Any], **parsers: Callable[[Any], Any]
) -> Callable[[Command], Command]:
    """Add the `offered` annotations to a command, which gets those that were set as `options`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapped(**arguments: Any) -> None:
            options = {}
            for name in offered:
                if (value := arguments.pop(name)) is not None:
                    try:
                        options[name] = parsers[name](value) if name in parsers else value
                    except ValueError:
                        raise typer.BadParameter(f"--{name} takes numbers, got {value}") from None
            command(**arguments, options=options)

        own = inspect.signature(command).parameters
        parameters = [own[name] for name in own if name != "options"] + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in offered.items()
        ]
        wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {one.name: one.annotation for one in parameters}
        return wrapped

    return decorate
