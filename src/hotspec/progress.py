"""Progress of long work, on standard error, shown only to someone who is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn

_SHOWING = ContextVar("showing", default=False)  # one bar at a time: a survey's, not each fit's


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount of `total` completed so far."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal or _SHOWING.get(),
    ) as bar:
        task = bar.add_task(escape(description), total=total)
        outermost = _SHOWING.set(True)
        try:
            yield lambda completed: bar.update(task, completed=completed)
        finally:
            _SHOWING.reset(outermost)
