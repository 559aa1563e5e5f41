"""Printing. Users' text is never read as markup or as terminal codes."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, ensure_ascii=False, default=str))


@contextmanager
def logs_to_stderr() -> Iterator[None]:
    """Wrap work that may import Airflow, which logs to standard output."""
    with redirect_stdout(sys.stderr):
        yield
