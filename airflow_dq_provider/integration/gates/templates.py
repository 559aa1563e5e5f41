"""Jinja in SQL. Whoever may trigger a DAG chooses `dag_run.conf` and `params`, so what it prints stays a value."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from airflow_dq_provider.model.errors import UsageError

if TYPE_CHECKING:
    import jinja2

SQL_KEYS = frozenset({"where", "sql", "rows_sql", "condition", "flags"})

_FILE = re.compile(r"\S+\.sql")
_MARK = re.compile(r"\0(\d+)\0")
_TOKEN = re.compile(
    r"""(?P<quoted>'[^']*'|"[^"]*"|`[^`]*`)|--\s[^\n]*|/\*.*?\*/|(?P<disputed>\#|--|//|\$\w*\$)""", re.DOTALL
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_WORD = re.compile(r"\w+")
_NAME_SIGN = re.compile(r"[\w.]")
# A dollar sign may start a date expression, or a variable that Hive and Spark expand inside quotes too.
_SPECIAL_IN_QUOTES = re.compile(r"[\\$\x00-\x1f]")


def is_templated(value: object) -> bool:
    """Whether a value, or anything in it, is known only when the task runs."""
    if isinstance(value, str):
        return "{{" in value or "{%" in value or "{#" in value or bool(_FILE.fullmatch(value))
    if isinstance(value, Mapping):
        return any(map(is_templated, value.values()))
    if isinstance(value, list | tuple):
        return any(map(is_templated, value))
    return hasattr(value, "iter_references") or callable(value)


def render_sql(source: str, context: Mapping[str, Any], environment: "jinja2.Environment") -> str:
    """Render SQL, or the `.sql` file that `source` names. Raises UsageError for a value that could become SQL."""
    values: list[str] = []

    def mark(value: object) -> str:
        if hasattr(type(value), "__html__"):  # `| safe`
            return str(value)
        values.append(str(value))
        return f"\0{len(values) - 1}\0"

    marking = environment.overlay(finalize=mark, autoescape=False)
    template = marking.get_template(source) if _FILE.fullmatch(source) else marking.from_string(source)
    marked = "".join(map(str, template.generate(context)))
    quotes = dict(_quoted_marks(marked))

    def fill(match: re.Match[str]) -> str:
        value, quote = values[int(match[1])], quotes.get(match.start())
        if quote and (quote in value or _SPECIAL_IN_QUOTES.search(value)):
            raise UsageError(
                f"Jinja gave {value[:80]!r}, but a value in SQL cannot hold {quote}, \\, $ or a line break"
            )
        before, after = marked[max(match.start() - 1, 0) : match.start()], marked[match.end() : match.end() + 1]
        if not quote and not _may_stand_bare(value, before, after):
            raise UsageError(
                f"Jinja gave {value[:80]!r} outside quotes in SQL, where only a number or a part of a name may go: "
                "write '{{ ... }}' for a value, or {{ ... | safe }} for SQL that you trust"
            )
        return value

    return _MARK.sub(fill, marked)


def _quoted_marks(marked: str) -> Iterator[tuple[int, str]]:
    """Each mark that every dialect reads as inside quotes: its position, and the quote."""
    for token in _TOKEN.finditer(marked):
        text = token["quoted"] or ""
        if token["disputed"] or text[:-1].endswith("\\"):
            return
        for mark in _MARK.finditer(text):
            if not text[: mark.start()].endswith(("\\", "$", "${", "$[")):
                yield token.start() + mark.start(), text[0]


def _may_stand_bare(value: str, before: str, after: str) -> bool:
    if _NUMBER.fullmatch(value):
        return not (before == "-" and value.startswith("-"))
    return bool(_WORD.fullmatch(value) and (_NAME_SIGN.match(before) or _NAME_SIGN.match(after)))
