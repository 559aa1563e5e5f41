"""What a job ran, before it is parsed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow_dq_provider.model.table import Table


class Piece(NamedTuple):
    """SQL that was sent in one call, with the number of rows that the driver reported for it."""

    sql: str
    rows: int | None = None


@dataclass(frozen=True)
class Destination:
    """Where a transfer puts a query's result. Without `columns`, they are the table's own, by position."""

    conn_id: str
    table: str
    columns: tuple[str, ...] = ()
    partition: tuple[tuple[str, str], ...] = ()
    keeps_names: bool = False  # the transfer creates the table from the result's column names


@dataclass(frozen=True)
class Script:
    """SQL that ran on one connection. `dialect` and `database` replace the connection's own."""

    conn_id: str
    pieces: tuple[Piece, ...]
    dialect: str | None = None
    database: str | None = None
    variables: Mapping[str, object] = field(default_factory=dict)
    destination: Destination | None = None


@dataclass(frozen=True)
class Work:
    scripts: tuple[Script, ...] = ()
    inlets: tuple[Table, ...] = ()
    outlets: tuple[Table, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.scripts or self.inlets or self.outlets)
