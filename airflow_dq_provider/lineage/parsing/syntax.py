"""A statement's text to its tree, within the limits."""

import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from functools import lru_cache
from itertools import chain

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError

from airflow_dq_provider.lineage.parsing.date_units import keep_arguments
from airflow_dq_provider.lineage.parsing.depth import refuse_deep_brackets, tamed, with_enough_stack
from airflow_dq_provider.lineage.parsing.limits import Refusal, too_deep
from airflow_dq_provider.lineage.parsing.rewriting import rewrite
from airflow_dq_provider.model.errors import UsageError, nearest_spelling

_ALIASES = {"ansi": "", "maxcompute": "hive", "odps": "hive", "postgresql": "postgres", "mariadb": "mysql"}
_COMMON = ("hive", "spark", "trino", "postgres", "mysql", "duckdb", "sqlite", "starrocks", "maxcompute")
_RELATIVES = {
    "Dialect": ("postgres", "spark", "mysql", "tsql"),
    "Hive": ("spark",),
    "Postgres": ("redshift",),
    "Spark": ("databricks",),
}
# Without complaint, sqlglot takes the second output of `USING 'script' AS a, b` for an ordinary column, and
# `FROM t ('key'='value')` for a function.
_MISREAD = (re.compile(r"""using\s*+['"]"""), re.compile(r"""\(\s*+['"][\w.]++['"]\s*+="""))
_NODES_PER_TOKEN = 20

_is_parsing: ContextVar[bool] = ContextVar("is_parsing", default=False)
# sqlglot logs the text of what it cannot parse, literals included. Here that becomes a problem instead.
logging.getLogger("sqlglot").addFilter(lambda _: not _is_parsing.get())


@lru_cache(maxsize=64)
def find_dialect(name: str | None) -> Dialect:
    name = (name or "").lower()
    try:
        return Dialect.get_or_raise(_ALIASES.get(name, name))
    except ValueError:
        raise UsageError(f"unknown SQL dialect '{name}'{nearest_spelling(name, _COMMON)}") from None


def parse_statement(text: str, dialect: Dialect) -> exp.Expr:
    """Try the text as it is, then rewritten, then in related dialects. The first refusal is the one raised."""
    refuse_deep_brackets(text, dialect)
    first = None
    for spelling, reader in _attempts(text, dialect):
        try:
            return _parse(spelling, reader)
        except Refusal as refusal:
            if refusal.kind == "limit":
                raise
            # Not the exception itself: its traceback is large, and would be garbage that only the collector frees.
            first = first or (refusal.kind, refusal.message, refusal.line)
    assert first
    raise Refusal(*first)


def _attempts(text: str, dialect: Dialect) -> Iterator[tuple[str, Dialect]]:
    lower = text.lower()
    is_misread = any(pattern.search(lower) for pattern in _MISREAD)
    for reader in chain([dialect], map(find_dialect, _RELATIVES.get(type(dialect).__name__, ()))):
        if not is_misread:
            yield text, reader
        rewritten = rewrite(text, type(reader))
        if is_misread or rewritten != text:
            yield rewritten, reader


def _parse(text: str, dialect: Dialect) -> exp.Expr:
    parsing = _is_parsing.set(True)
    try:
        tokens = tamed(dialect.tokenize(text))
        keep_arguments(text, tokens, dialect)
        # The parser backtracks, on some input exponentially. Counting the nodes that it builds bounds that.
        parser = dialect.parser(max_nodes=_NODES_PER_TOKEN * len(tokens) + 10_000)
        trees = with_enough_stack(lambda: parser.parse(tokens, text), len(tokens))
    except Refusal:
        raise
    except TokenError:
        raise Refusal("syntax", "syntax error: a quote is not closed, or a literal is malformed") from None
    except ParseError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise too_deep() from None
    except Exception:  # sqlglot's builders raise anything when a function has the wrong arguments.
        raise Refusal("syntax", "syntax error") from None
    finally:
        _is_parsing.reset(parsing)
    if len(trees) != 1 or trees[0] is None:
        raise Refusal("syntax", "syntax error: this is not one statement")
    if isinstance(trees[0], exp.Command):
        raise _unsupported(text)
    return trees[0]


def _unsupported(text: str) -> Refusal:
    verb = re.match("[a-zA-Z]{0,20}", text)
    return Refusal(
        "unsupported", " ".join(f"this {verb[0].upper() if verb else ''} statement is not understood".split())
    )


def _syntax_error(error: ParseError) -> Refusal:
    detail = error.errors[0] if error.errors else {}
    if "Maximum number of AST nodes" in str(detail.get("description")):
        return Refusal("limit", "the statement takes too many steps to parse")
    word = detail.get("highlight") or ""
    near = f" near '{word}'" if re.fullmatch(r"[^\W\d]\w{0,60}|[(),.=*]", word) else ""
    return Refusal("syntax", f"syntax error{near}", (detail.get("line") or 1) - 1)
