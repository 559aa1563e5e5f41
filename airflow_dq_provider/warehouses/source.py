"""How to reach a warehouse, known without connecting to it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from airflow_dq_provider.model.table import Table

KAFKA = "kafka"  # stands for the dialect of a source that has topics
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+)')


@dataclass(frozen=True)
class Address:
    """Where a server or a file is, and how to log in."""

    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = field(default="", repr=False)
    database: str = ""  # or the path of a file
    catalog: str = ""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Purpose:
    """What a connection is for. It is reused only for the same."""

    writes: bool = False
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    name: str  # the warehouse's part of a table's identity
    dialect: str  # a key of `warehouses.ENGINES`. Until a server is asked, `hive` may be Spark, and `mysql` StarRocks
    database: str  # where a bare table name is
    connect: Callable[[Purpose], Any] = field(compare=False, repr=False)  # returns a new DB-API connection
    catalog: str = ""  # the level above `database`, where there is one
    dialect_is_declared: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def identify(self, name: str) -> Table:
        """Return the identity of the table that a rule or a statement calls `name`."""
        if self.dialect == KAFKA:
            return Table(self.name, "", name)
        *qualifiers, table = split_name(name)
        if len(qualifiers) > 1 and qualifiers[0].lower() == self.catalog.lower():
            del qualifiers[0]
        return Table(self.name, ".".join(qualifiers) or self.database, table)


# From a connection id. Raises UsageError where there is no such connection.
Sources = Callable[[str], Source]


def split_name(name: str) -> list[str]:
    """Split `db.table` at the dots that are not inside quotes or backticks."""
    parts = _NAME_PART.findall(name.strip())
    return [
        quoted.replace('""', '"') or ticked.replace("``", "`") or bare.strip() for quoted, ticked, bare in parts
    ] or [""]
