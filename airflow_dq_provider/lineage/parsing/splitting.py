"""A script's text, cut into statements.

sqlglot's tokenizer cannot do this: one stray apostrophe in a Hive ``set`` makes it refuse the whole script.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from sqlglot import Dialect

from airflow_dq_provider.lineage.parsing.patterns import Pattern

_FULL_WIDTH = {sign: chr(ord(sign) - 0xFEE0) for sign in "，（）；＝＜＞＋－＊／．！％｜［］"}
_PLAIN = _FULL_WIDTH | dict.fromkeys("\u3000\u00a0\ufeff\u200b", " ")
_BETWEEN_STATEMENTS = re.compile(r"[\s\ufeff\u200b;；]*")
_COMMENT_MARK = re.compile(r"/\*|\*/")
# The rest of these commands is free text, where a quote inside a word opens nothing.
_FREE_TEXT = re.compile(
    r"""(?:(?:set|add|dfs)\s|!)(?:(?<!\w)'[^'\n]*'|(?<!\w)"[^"\n]*"|(?<=\s)--[^\n]*|\\;|[^;；])*+""", re.IGNORECASE
)
_ROUTINE = Pattern(r"create (?:or replace |temp |temporary |definer\S*+ )*+(?:procedure|trigger|function|event)\b")
_BLOCK_WORD = Pattern(r"\b(?:(?P<opens>begin|case)|end(?! (?:if|loop|while|repeat)\b)(?: case)?)\b")
_CLIENT_LINE = re.compile(r"delimiter[ \t]+(\S{1,8})[^\n]*|\\[a-z][^\n]*", re.IGNORECASE)


class StatementText(NamedTuple):
    """A statement without its comments, and the line that it starts on."""

    line: int
    text: str


@cache
def quoted_pattern(dialect: type[Dialect]) -> str:
    """A regular expression for the dialect's strings and quoted names."""
    tokenizer = dialect.tokenizer_class
    if "\\" in tokenizer.STRING_ESCAPES:
        forms = [r"'(?:[^'\\]++|\\.)*+'", r'"(?:[^"\\]++|\\.)*+"', r"\\."]
        if "r'" in tokenizer.RAW_STRINGS or ("r'", "'") in tokenizer.RAW_STRINGS:
            forms.insert(0, r"'(?<=\W[rR]')[^']*+'")
    else:
        forms = [r"'(?<=\W[eE]')(?:[^'\\]++|\\.|'')*+'?", "'[^']*+'", '"[^"]*+"']
    if tokenizer.HEREDOC_STRINGS:
        forms.append(r"\$(?<!\w\$)(?P<tag>(?:[^\W\d]\w*+)?)\$.*?(?:\$(?P=tag)\$|\Z)")
    return "|".join([*forms, "`[^`]*+`"])


@lru_cache(maxsize=64)
def _marks(dialect: type[Dialect], delimiter: str) -> re.Pattern[str]:
    comments = [r"--[^\n]*", r"/\*", *([r"\#[^\n]*"] if "#" in dialect.tokenizer_class.COMMENTS else [])]
    return re.compile("|".join([re.escape(delimiter), quoted_pattern(dialect), *comments, *_PLAIN]), re.DOTALL)


def split_script(script: str, dialect: type[Dialect]) -> Iterator[StatementText]:
    """Yield the statements. Outside quotes, full-width signs become the plain ones that they stand for."""
    pieces = _pieces(script, dialect)
    for piece in pieces:
        yield piece
        if _ROUTINE.match(piece.text):
            # The statements in a routine's body are stored, not run.
            depth = _blocks_opened(piece.text, dialect)
            while depth > 0 and (inner := next(pieces, None)):
                depth += _blocks_opened(inner.text, dialect)


def _blocks_opened(text: str, dialect: type[Dialect]) -> int:
    words = _BLOCK_WORD.finditer(re.sub(quoted_pattern(dialect), "''", text, flags=re.DOTALL))
    return sum(1 if word["opens"] else -1 for word in words)


def _pieces(script: str, dialect: type[Dialect]) -> Iterator[StatementText]:
    script = script.replace("\r\n", "\n").replace("\r", "\n")
    delimiter = ";"
    position = counted = 0
    line = 1
    while position < len(script):
        position = _BETWEEN_STATEMENTS.match(script, position).end()  # type: ignore[union-attr]
        marks = _marks(dialect, delimiter)
        first = marks.match(script, position)
        if first and first[0].startswith(("--", "/*", "#")):
            position = _comment_end(script, first, dialect)
        elif client_line := _CLIENT_LINE.match(script, position):
            delimiter = client_line[1] or delimiter
            position = client_line.end()
        else:
            line += script.count("\n", counted, position)
            counted = position
            if delimiter == ";" and (free := _FREE_TEXT.match(script, position)):
                text, position = free[0], free.end() + 1
            else:
                text, position = _statement(script, position, marks, delimiter, dialect)
            if text := text.strip():
                yield StatementText(line, text)


def _statement(
    script: str, position: int, marks: re.Pattern[str], delimiter: str, dialect: type[Dialect]
) -> tuple[str, int]:
    parts = []
    while mark := marks.search(script, position):
        parts.append(script[position : mark.start()])
        text = _PLAIN.get(mark[0], mark[0])
        position = mark.end()
        if text == delimiter:
            return "".join(parts), position
        if text.startswith(("--", "/*", "#")):
            position = _comment_end(script, mark, dialect)
            text = " " + "\n" * script.count("\n", mark.start(), position)
        parts.append(text)
    return "".join(parts) + script[position:], len(script)


def _comment_end(script: str, opening: re.Match[str], dialect: type[Dialect]) -> int:
    if opening[0] != "/*":
        return opening.end()
    first_end = script.find("*/", opening.end())
    if first_end < 0:
        return len(script)
    # sqlglot lets Hive's comments nest, though Hive does not, and a path such as /logs/* is common in them.
    if dialect.tokenizer_class.NESTED_COMMENTS and dialect.__name__ not in ("Hive", "Dialect", "Trino", "Presto"):
        depth = 1
        for mark in _COMMENT_MARK.finditer(script, opening.end()):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        return len(script)
    return first_end + 2
