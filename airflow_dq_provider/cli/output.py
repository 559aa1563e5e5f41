"""Printing. Users' text is never read as markup or as terminal codes."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.report_text import heading, printable
from airflow_dq_provider.model.result import Status

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {
    Status.PASS: "green",
    Status.NO_BASELINE: "cyan",
    Status.ORANGE: "yellow",
    Status.ERROR: "bold magenta",
    Status.RED: "bold red",
}
# Wide enough that a pipe or a file gets each row on one line.
_UNWRAPPED_WIDTH = 10_000


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, ensure_ascii=sys.stdout.encoding != "utf-8", default=str))


@contextmanager
def logs_to_stderr() -> Iterator[None]:
    """Wrap work that may import Airflow, which logs to standard output."""
    with redirect_stdout(sys.stderr):
        yield


@contextmanager
def warnings_to_stderr() -> Iterator[None]:
    """Like `logs_to_stderr`, for work whose every statement and file Airflow's libraries would announce."""
    logging.disable(logging.INFO)
    try:
        with logs_to_stderr():
            yield
    finally:
        logging.disable(logging.NOTSET)


def console() -> "Console":
    from rich.console import Console

    width = None if sys.stdout.isatty() else _UNWRAPPED_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A cell that is a Status gets its colour, and None is left blank."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        styles = (_STYLES[cell] if isinstance(cell, Status) else "" for cell in row)
        table.add_row(*map(Text, ("" if cell is None else printable(cell) for cell in row), styles))
    output = console()
    if title:
        output.print(printable(title), style="bold")
    with output.capture() as capture:
        output.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def print_report(report: Report) -> None:
    rows = [
        (result.status, result.strength + ", blocks" * result.blocks, result.rule, result.message)
        for result in report.results
    ]
    print_table(["Status", "Strength", "Rule", "Finding"], rows, heading(report))
