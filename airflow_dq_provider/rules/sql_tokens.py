"""Where each engine sees quotes and comments in a text. Nothing is parsed, so any valid SQL can be read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_WORD_START, _WORD_REST = r"(?:[A-Za-z_]|[^\x00-\x7f\s])", r"(?:[A-Za-z_0-9]|[^\x00-\x7f\s])"
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str  # text, name (quoted), word, number, parameter, comment or sign
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def _plain(quote: str) -> str:
    return f"{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}"


def _escaped(quote: str) -> str:
    return rf"{quote}(?:[^{quote}\\]++|\\.|{quote}{quote})*+{quote}"


@dataclass(frozen=True)
class Lexicon:
    texts: tuple[str, ...]
    names: tuple[str, ...]
    line_comment: str = r"--[^\r\n]*"
    nests_comments: bool = False
    openers: str = "['\"`]"  # a fault, where no whole text or name starts there
    word: str = f"{_WORD_START}(?:{_WORD_REST}|[$])*+"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        kinds = {
            "comment": self.line_comment,
            "block": r"/\*",
            "text": "|".join(self.texts),
            "name": "|".join(self.names),
            "unclosed": self.openers,
            "word": self.word,
            # Before signs, so that the dot of `1.INTO` does not make a column of the keyword.
            "number": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
            "parameter": r"\$[0-9]+",
            "sign": r"[^ \t\r\n\f]",
        }
        return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()), re.DOTALL)


_TAG = r"(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+)?"
_POSTGRES = Lexicon(
    texts=("[eE]" + _escaped("'"), _plain("'"), rf"(?P<tag>\${_TAG}\$).*?(?P=tag)"),
    names=(_plain('"'),),
    nests_comments=True,
    openers=rf"[eE]?'|[\"`]|\${_TAG}\$",
    word=r"[A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]*+",
)
_BACKSLASHED = (_escaped("'"), _escaped('"'))
LEXICONS = {
    "postgres": _POSTGRES,
    "duckdb": _POSTGRES,
    "trino": Lexicon((_plain("'"),), (_plain('"'),)),
    "sqlite": Lexicon((_plain("'"),), (_plain('"'), _plain("`"), r"\[[^\]]*+\]"), r"--[^\n]*", openers=r"['\"`\[]"),
    "mysql": Lexicon(_BACKSLASHED, (_plain("`"),), r"(?:--(?=[\x00-\x20\x7f]|\Z)|#)[^\n]*"),
    "starrocks": Lexicon(_BACKSLASHED, (_plain("`"),)),
    "hive": Lexicon(_BACKSLASHED, (_plain("`"),)),
    "spark": Lexicon(
        ("[rR]'[^']*+'", '[rR]"[^"]*+"', *_BACKSLASHED), (_plain("`"),), r"--(?:\\\n|[^\r\n])*+", nests_comments=True
    ),
}
# All that the lexicons disagree on.
_DISPUTED = re.compile(r"""["`\\$#\[]|--|/\*|[eErR]'|[^\x00-\x7f]""")


def dialects_that_may_differ(sql: str) -> list[str]:
    """Any other dialect reads the text as one of these does."""
    return [name for name in LEXICONS if name not in {"duckdb", "hive"}] if _DISPUTED.search(sql) else ["postgres"]


def tokenize(sql: str, dialect: str) -> Iterator[Token]:
    """Raises ValueError for a quote or a comment that is not closed."""
    lexicon, position = LEXICONS[dialect], 0
    while match := lexicon.pattern.search(sql, position):
        kind, position = str(match.lastgroup), match.end()
        if kind == "unclosed":
            raise ValueError(f"a {match[0][:20]} is not closed, or is no quote on this engine")
        if kind == "block":
            kind, position = "comment", _comment_end(sql, position, lexicon.nests_comments)
        yield Token(kind, sql[match.start() : position], match.start())


def _comment_end(sql: str, position: int, nests: bool) -> int:
    if not nests:
        if (end := sql.find("*/", position)) >= 0:
            return end + 2
    else:
        depth = 1
        for edge in _COMMENT_EDGE.finditer(sql, position):
            depth += 1 if edge[0] == "/*" else -1
            if not depth:
                return edge.end()
    raise ValueError("a /* comment is not closed")
