"""Date functions that take a unit, which may be a bare word (``day``), a string, or a column."""

import re
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.tokenizer_core import Token, TokenType

# The number of arguments that each has when one is a unit.
_ARITIES = dict.fromkeys(("dateadd", "date_add", "datediff", "date_diff", "timestampadd", "timestampdiff"), 3)
_ARITIES |= dict.fromkeys(("date_trunc", "date_part", "datepart", "datename"), 2)
_UNITS = re.compile(
    "(?:year|quarter|month|week|day|hour|minute|(?:milli|micro|nano)?second)s?|dayofyear|epoch|yyyy|yy|mm|dd|hh|mi|ss"
)
_CALLS = (re.compile(r"date_?(?:add|diff)\s*+\("), re.compile(r"trunc\s*+\("))
_DROP_AN_ARGUMENT = ("trunc", "date_trunc", "date_add", "datediff", "date_diff")
# In the others a unit is a keyword, of which sqlglot knows every spelling.
_DIALECTS = ("Dialect", "Hive", "Spark", "Postgres", "Trino", "Presto", "DuckDB")


def keep_arguments(text: str, tokens: list[Token], dialect: Dialect) -> None:
    """sqlglot takes whatever stands in a unit's place for a keyword. Mark those calls to be left as they are."""
    lower = text.lower()
    if type(dialect).__name__ not in _DIALECTS or not any(call.search(lower) for call in _CALLS):
        return
    opening, closing = TokenType.L_PAREN, TokenType.R_PAREN
    callers = []
    for before, token in pairwise(tokens):
        if token.token_type is opening:
            callers.append(before.text)
        elif token.token_type is closing and callers and callers.pop().lower() in _DROP_AN_ARGUMENT:
            token.comments = [exp.SQLGLOT_ANONYMOUS]


def without_unit(call: exp.Expr) -> list[exp.Expr]:
    """The call's arguments. In ``dateadd(day, 1, d)`` and ``date_diff(a, b, day)``, ``day`` is no column."""
    arguments = call.expressions
    if len(arguments) == _ARITIES.get(call.name.lower()):
        if arguments[0].is_string or _is_unit(arguments[0]):
            return arguments[1:]
        if _is_unit(arguments[-1]):
            return arguments[:-1]
    return arguments


def _is_unit(argument: exp.Expr) -> bool:
    return isinstance(argument, exp.Column) and not argument.table and bool(_UNITS.fullmatch(argument.name.lower()))
