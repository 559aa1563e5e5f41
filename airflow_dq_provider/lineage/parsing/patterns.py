"""Regular expressions over SQL text."""

import re
from collections.abc import Iterator
from functools import cached_property


class Pattern:
    """Ignores case, and a space in it stands for any white space.

    It is compiled on first use: every SQL task pays for the parser's import, and few need these patterns.
    """

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._text.replace(" ", r"\s++"), re.IGNORECASE | re.DOTALL)

    def match(self, text: str) -> re.Match[str] | None:
        return self._compiled.match(text)

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self._compiled.finditer(text)

    def sub(self, replacement: str, text: str) -> str:
        return self._compiled.sub(replacement, text)
