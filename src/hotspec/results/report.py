"""The report of a fit: one self-contained HTML page."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hotspec.results.result import Result


def report_page(result: "Result", software: dict[str, str]) -> str:
    return f"<pre>{escape(repr(result))}</pre>"
