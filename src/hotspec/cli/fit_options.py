"""The options that `fit`, `survey` and `calibrate` share, declared once."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli import common, show


def _option(panel: str, text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


_MODEL, _METHOD, _PAIR, _SIZE = "Model", "Method", "Binaries", "Derived values"
_METHODS = "auto, least-squares, nelder-mead, genetic, metropolis, ensemble, nuts or nested."
_EACH = " For several spectra, one value or a comma-separated list."
Many = list[str] | None

_OPTIONS: dict[str, Any] = {
    "resolution": Annotated[Many, typer.Option(metavar="R", help="Resolving power." + _EACH)],
    "fwhm": Annotated[Many, typer.Option(metavar="Å", help="Constant instrumental FWHM, instead.")],
    "config": Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Options in a file.")],
    "emulator": common.EmulatorFile,
    "lines": common.Lines,
    "mask": common.Masks,
    "seed": common.Seed,
    "fix": Annotated[Many, _option(_MODEL, "Hold a parameter.", "NAME=VALUE")],
    "prior": Annotated[Many, _option(_MODEL, "Uniform or Gaussian.", "NAME=LO:HI|MEAN+-SD")],
    "likelihood": Annotated[str | None, _option(_MODEL, "default, chi2, jitter or maui.", "NAME")],
    "limb_darkening": Annotated[float | None, _option(_MODEL, "Linear; 0.6 by default.")],
    "method": Annotated[str | None, _option(_METHOD, _METHODS, "NAME")],
    "method_settings": Annotated[Many, _option(_METHOD, "A setting of it.", "NAME=VALUE", "--set")],
    "min_ess": Annotated[int | None, _option(_METHOD, "Effective draws to reach; 400 by default.")],
}
# These make no sense for the models of a grid.
_FOR_FILES: dict[str, Any] = {
    "binary": Annotated[bool | None, _option(_PAIR, "Fit two stars.", None, "--binary")],
    "tie": Annotated[Many, _option(_PAIR, "Labels that both share, or abundances.", "NAME,...")],
    "constant_light_ratio": Annotated[
        bool | None, _option(_PAIR, "The same at all wavelengths.", None, "--constant-light-ratio")
    ],
    "radius": Annotated[str | None, _option(_SIZE, "In solar radii.", "VALUE+-ERROR")],
    "luminosity": Annotated[str | None, _option(_SIZE, "log10 L/L☉.", "VALUE+-ERROR")],
    "vinf": Annotated[str | None, _option(_SIZE, "Terminal wind speed, km/s.", "VALUE+-ERROR")],
    "hdu": show.Hdu,
    "row": show.Row,
    "wavelength_column": show.WavelengthColumn,
    "flux_column": show.FluxColumn,
    "error_column": show.ErrorColumn,
    "unit": show.Unit,
    "medium": show.Medium,
    "frame": show.Frame,
}


def _one_or_each(values: list[str]) -> float | list[float]:
    # "42,000" is one number, not a list: no resolving power is under 100 or starts with a zero.
    joined = [re.sub(r"^(\d\d?|\d{3}(?=,0)),(\d{3})$", r"\1\2", value) for value in values]
    numbers = list(map(float, common.split_commas(joined)))
    return numbers[0] if len(numbers) == 1 else numbers


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "resolution": _one_or_each,
    "fwhm": _one_or_each,
    **dict.fromkeys(("lines", "mask", "tie"), common.split_commas),
    **dict.fromkeys(("fix", "prior", "method_settings"), common.assignments),
}


def with_fit_options(
    command: Callable[..., None], *, for_files: bool = True
) -> Callable[..., None]:
    """Give a command the fit options. It gets those that were set as its `options` dictionary."""
    offered = _OPTIONS | (_FOR_FILES if for_files else {})

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        options = {}
        for name in offered:
            if (value := arguments.pop(name)) is not None:
                try:
                    options[name] = _PARSERS[name](value) if name in _PARSERS else value
                except ValueError:
                    raise typer.BadParameter(f"--{name} takes numbers, got {value}") from None
        command(**arguments, options=options)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [p for name, p in inspect.signature(command).parameters.items() if name != "options"]
    shared = [inspect.Parameter(n, keyword, default=None, annotation=a) for n, a in offered.items()]
    wrapped.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in [*own, *shared]}
    return wrapped
