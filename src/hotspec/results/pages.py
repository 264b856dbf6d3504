"""HTML pages, from the templates beside this module. Every value is escaped."""

from functools import cache
from typing import Any

import jinja2

from hotspec.results import panels, svg
from hotspec.results.plain import plain
from hotspec.results.wording import describe


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hotspec.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        shapes=svg.shapes, SIDE=svg.SIDE, STYLES=panels.STYLES, SHADES=panels.SHADES
    )
    environment.filters["describe"] = lambda value: describe(plain(value))
    return environment


def render(template: str, **values: Any) -> str:
    """Fill a template. A page extends page.html, and draws panels with figures.html's macros."""
    return _environment().get_template(template).render(values)
