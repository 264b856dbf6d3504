"""A result as a table for the terminal."""

from io import StringIO
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from hotspec.results.wording import footnotes, printable, quote, run_facts

if TYPE_CHECKING:
    from hotspec.results.result import Result


def summary(result: "Result") -> Group:
    """The verdict, the table and the warnings."""
    sections = [
        [quote(name, estimate) for name, estimate in estimates.items()]
        for estimates in (result.estimates, result.derived)
    ]
    columns = {"name": "", "value": "value", "error": "statistical", "systematic": "systematic"}
    columns |= {"unit": "unit", "note": "flag"}
    shown = [key for key in columns if any(getattr(q, key) for rows in sections for q in rows)]
    table = Table(box=box.HORIZONTALS, border_style="dim", padding=(0, 1, 0, 0))
    for key in shown:
        style = {"value": "bold", "note": "yellow", "unit": "dim"}.get(key, "")
        justify = "right" if key == "value" else "left"
        table.add_column(columns[key], style=style, justify=justify, overflow="fold")  # type: ignore[arg-type]
    for rows in sections:
        for row in rows:
            table.add_row(*(Text(printable(getattr(row, key))) for key in shown))
        table.add_section()
    heading = Text.assemble(
        (printable(result.name), "bold"),
        ": ",
        (result.status, "bold green" if result.status == "ok" else "bold red"),
        (f" ({', '.join(run_facts(result))})", "dim"),
    )
    warnings = [
        Text(f"warning: {printable(text)}", "red" if text in result.doubts else "yellow")
        for text in result.warnings
    ]
    return Group(heading, table, Text("\n".join(footnotes(result)), "dim"), *warnings)


def as_text(result: "Result") -> str:
    text = StringIO()
    Console(file=text, width=100, color_system=None, force_jupyter=False).print(summary(result))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
