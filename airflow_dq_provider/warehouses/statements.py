"""Keeps writes out of `query` where a session cannot be made read-only, or a statement could undo that."""

from itertools import pairwise

from sqlglot import TokenType, tokenize
from sqlglot.errors import TokenError

from airflow_dq_provider.model.errors import CheckError

_READING = {"SELECT", "WITH", "VALUES", "TABLE", "FROM", "(", "SHOW", "DESCRIBE", "DESC"}
# How a write can follow WITH or FROM.
_WRITING = {("INSERT", "INTO"), ("INSERT", "OVERWRITE"), ("MERGE", "INTO"), ("DELETE", "FROM")}
_QUOTED = {TokenType.STRING, TokenType.IDENTIFIER}


def require_reading(sql: str, dialect: str) -> None:
    try:
        words = ["" if token.token_type in _QUOTED else token.text.upper() for token in tokenize(sql, dialect)]
    except TokenError:
        raise CheckError("the statement has a quote or a comment that does not end") from None
    pairs = set(pairwise(words))
    is_update = (")", "UPDATE") in pairs and "SET" in words
    if not words or words[0] not in _READING or ";" in words[:-1] or pairs & _WRITING or is_update:
        raise not_reading()


def not_reading() -> CheckError:
    return CheckError("only one statement that reads can run here")
