"""The engines that checks run on, by the names that rules and connections give them."""

from typing import Literal

Dialect = Literal["duckdb", "hive", "mysql", "postgres", "spark", "sqlite", "starrocks", "trino"]

_SYNONYMS = {"postgresql": "postgres", "mariadb": "mysql"}


def standard_dialect(name: str) -> str:
    """The usual spelling of a name, which need not be a `Dialect`."""
    plain = name.strip().lower()
    return _SYNONYMS.get(plain, plain)
