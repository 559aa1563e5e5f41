"""What the demo prints."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow_dq_provider.cli.output import console
from airflow_dq_provider.model.report_text import printable


class Screen:
    def __init__(self) -> None:
        self._console = console()
        self._headings = 0

    def heading(self, text: str) -> None:
        self._headings += 1
        self.say("")
        self.say(f"{self._headings}. {text}", "", style="bold cyan")

    def say(self, *lines: str, style: str = "") -> None:
        for line in lines:
            self._console.print(printable(line), style=style, soft_wrap=True)
        sys.stdout.flush()

    @contextmanager
    def waiting(self, text: str, *, is_brief: bool = False) -> Iterator[Callable[[str], None]]:
        """A spinner on a terminal, and elsewhere a line unless it is brief. The function given adds a detail."""
        from rich.text import Text

        if not self._console.is_terminal:
            if not is_brief:
                self.say(f"{text}...")
            yield lambda _: None
            return
        with self._console.status(Text(text)) as status:
            yield lambda detail: status.update(Text(f"{text}: {detail}" if detail else text))
