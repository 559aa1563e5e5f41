"""PostgreSQL."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any

import psycopg
from psycopg.adapt import Loader

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.values import parse_time
from airflow_dq_provider.warehouses import session
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Family, TableInfo, UniqueKey
from airflow_dq_provider.warehouses.engine import Engine, unknown_size
from airflow_dq_provider.warehouses.partitions import covers, no_partition, require_partition_columns
from airflow_dq_provider.warehouses.session import Row, Session
from airflow_dq_provider.warehouses.source import Address, Purpose

_DEFAULTS = {
    "application_name": "airflow-dq-provider",
    "client_encoding": "UTF8",
    "connect_timeout": session.CONNECT_SECONDS,
    "keepalives_idle": session.KEEP_ALIVE_IDLE,
    "keepalives_interval": session.KEEP_ALIVE_INTERVAL,
    "keepalives_count": session.KEEP_ALIVE_PROBES,
}
# Connection, rollback, resources, operator's intervention, system error, lock not available.
_TRANSIENT_STATES = ("08", "40", "53", "57", "58", "55P03")
_REFUSED_LOGIN = re.compile(r"authentication failed|no password supplied|does not exist|pg_hba\.conf|permission denied")
# With this, the server ends a query whose client was killed.
_WATCH_CLIENT = "SET LOCAL client_connection_check_interval = 1000"
# Or a row-level policy would silently leave rows unchecked. A rule's flags can undo it.
_ALL_ROWS_OR_FAIL = "SET LOCAL row_security = off"
_TABLES = "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
_IS_TABLE = "c.relkind IN ('r', 'p', 'v', 'm', 'f')"
_ONE_VALUE = re.compile(r"FOR VALUES IN \((?:'((?:[^']|'')*)'|([\w.-]+))\)")
_RANGE = re.compile(r"FOR VALUES FROM \('([^']*)'\) TO \('([^']*)'\)")


def _or_as_text(type_name: str) -> type[Loader]:
    """Python has no time for infinity or a year BC, and one such value would fail the whole query."""
    usual: Any = psycopg.adapters.get_loader(psycopg.adapters.types[type_name].oid, psycopg.pq.Format.TEXT)

    class OrAsText(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return OrAsText


_TIME_LOADERS = {name: _or_as_text(name) for name in ("date", "timestamp", "timestamptz")}


class PostgresSession(Session):
    """Sets nothing outside a transaction, so that a pooler such as PgBouncer passes nothing on to other clients."""

    def prepare(self) -> None:
        for name, loader in _TIME_LOADERS.items():
            self.connection.adapters.register_loader(name, loader)
        self._settings = ["SET LOCAL standard_conforming_strings = on", "SET LOCAL DateStyle = ISO"]
        # Servers before 14, and those on Windows, refuse it.
        with suppress(psycopg.ProgrammingError, psycopg.DataError):
            self.connection.execute(f"{_WATCH_CLIENT}; SELECT 1")
            self._settings.append(_WATCH_CLIENT)

    def take_for(self, purpose: Purpose) -> bool:
        # Flags last for one transaction, so any connection will do.
        self.purpose = purpose
        return True

    def query(self, sql: str, max_rows: int | None) -> list[Row]:
        try:
            opening = ["BEGIN", _ALL_ROWS_OR_FAIL, *self.purpose.flags, *self._settings, "SET TRANSACTION READ ONLY"]
            self.connection.execute("\n;".join(opening))
            # Streaming takes one statement only, and unlike a declared cursor it allows parallel plans.
            with closing(self.connection.cursor().stream(sql)) as rows:
                return list(islice(rows, max_rows))
        finally:
            if not self.connection.closed:
                self.connection.rollback()

    def execute(self, sql: str) -> None:
        with self.connection.transaction():
            self.connection.execute("\n;".join([*self.purpose.flags, *self._settings]))
            self.connection.execute(sql)
            if self.purpose.flags:
                self.connection.execute("RESET ALL")  # or the commit would keep them

    def interrupt(self) -> None:
        self.connection.cancel_safe(timeout=5)


class Postgres(Engine):
    name = "postgres"
    session = PostgresSession

    def connect(self, address: Address, purpose: Purpose) -> psycopg.Connection[Row]:
        known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
        place = {
            "host": address.host,
            "port": address.port,
            "user": address.user,
            "password": address.password,
            "dbname": address.database,
        }
        options: dict[str, Any] = _DEFAULTS | {key: value for key, value in place.items() if value}
        # An extra also holds options for Airflow, but a misspelt one for TLS must not go unnoticed.
        options |= {key: value for key, value in address.options.items() if key in known or key.startswith("ssl")}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)

    def is_transient(self, error: Exception) -> bool:
        if isinstance(error, psycopg.Error) and error.sqlstate:
            return error.sqlstate.startswith(_TRANSIENT_STATES)
        is_lost = isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
        return is_lost and not _REFUSED_LOGIN.search(str(error))

    def cause(self, error: Exception) -> str:
        if isinstance(error, psycopg.Error) and error.diag.message_primary:
            return error.diag.message_primary + (f" ({hint})" if (hint := error.diag.message_hint) else "")
        return str(error).partition("\n")[0]

    def fold(self, parts: Sequence[str]) -> Sequence[str]:
        return [part.lower() for part in parts]

    def choose(self, warehouse: Warehouse, parts: Sequence[str], *, is_quoted: bool) -> TableInfo:
        # The name as the server reads it is in an index, where any other spelling takes a scan of the catalog.
        name = self.text(self.quoted(*parts if is_quoted else self.fold(parts)))
        if len(parts) < 3 and (exact := self._describe(warehouse, f"c.oid = to_regclass({name}) AND {_IS_TABLE}")):
            return exact[0]
        return super().choose(warehouse, parts, is_quoted=is_quoted)

    def find(self, warehouse: Warehouse, parts: Sequence[str]) -> list[TableInfo]:
        named = f'lower(c.relname::text COLLATE "C") = lower({self.text(parts[-1])} COLLATE "C")'
        found = f"SELECT c.oid FROM {_TABLES} WHERE {named} AND {self._within(parts[:-1])}"
        return self._describe(warehouse, f"c.oid = ANY (ARRAY({found}))")

    def _describe(self, warehouse: Warehouse, condition: str) -> list[TableInfo]:
        # Subqueries, since planning them as joins takes longer than the answer. A domain counts as its base type.
        rows = warehouse.query_catalog(f"""
            SELECT c.relhasindex, (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace), c.relname,
                a.attname,
                COALESCE(
                    (SELECT format_type(typbasetype, typtypmod) FROM pg_catalog.pg_type
                        WHERE oid = a.atttypid AND typtype = 'd'),
                    format_type(a.atttypid, a.atttypmod)),
                (SELECT a.attnum = ANY (partattrs) FROM pg_catalog.pg_partitioned_table WHERE partrelid = c.oid)
            FROM pg_catalog.pg_class c
            JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            WHERE {condition} ORDER BY a.attnum""")
        indexed = {row[1:3] for row in rows if row[0]}
        return [
            replace(info, may_have_keys=info.parts in indexed) for info in self.tables_from(row[1:] for row in rows)
        ]

    def table_names(self, warehouse: Warehouse, qualifiers: Sequence[str]) -> list[str]:
        query = f"SELECT c.relname FROM {_TABLES} WHERE n.nspname <> 'pg_catalog' AND {self._within(qualifiers)}"
        return [name for (name,) in warehouse.query_catalog(query)]

    def unique_keys(self, warehouse: Warehouse, info: TableInfo) -> list[UniqueKey]:
        # An index does not cover inheriting tables, and may have an equality of its own. NOT NULL may be NOT VALID.
        rows = warehouse.query_catalog(f"""
            SELECT array_agg(a.attname::text), array_agg(a.attname::text) FILTER (WHERE NOT a.attnotnull OR EXISTS (
                SELECT FROM pg_catalog.pg_constraint
                WHERE conrelid = a.attrelid AND contype = 'n' AND NOT convalidated))
            FROM pg_catalog.pg_index i
            JOIN pg_catalog.pg_class c ON c.oid = i.indrelid AND (c.relkind = 'p' OR NOT c.relhassubclass)
            CROSS JOIN generate_series(0, i.indnkeyatts - 1) place
            JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[place]
            JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[place]
            WHERE i.indrelid = {self._oid(info)} AND i.indisunique AND i.indisvalid AND i.indimmediate
                AND i.indpred IS NULL AND i.indexprs IS NULL
            GROUP BY i.indexrelid HAVING bool_and(o.opcdefault AND a.attcollation = i.indcollation[place])""")
        return [UniqueKey(frozenset(columns), tuple(sorted(nullable or ()))) for columns, nullable in rows]

    def _within(self, qualifiers: Sequence[str]) -> str:
        levels = zip(("n.nspname::text", "current_database()::text"), reversed(qualifiers), strict=False)
        named = [f'lower({level} COLLATE "C") = lower({self.text(name)} COLLATE "C")' for level, name in levels]
        return " AND ".join([_IS_TABLE, *(named or ["pg_table_is_visible(c.oid)"])])

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        [(size,)] = warehouse.query_catalog(_size_query(f"{self._oid(info)}::oid"))
        return _stored(info, size)

    def partition_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition) -> int:
        require_partition_columns(info, partition)
        if len(info.partition_columns) > 1:
            raise unknown_size(info, "its partition key has several columns")
        [level], column = partition.levels, info.column(info.partition_columns[0])
        children = warehouse.query_catalog(f"""
            SELECT pg_get_expr(child.relpartbound, child.oid), ({_size_query("child.oid")})
            FROM pg_catalog.pg_inherits link JOIN pg_catalog.pg_class child ON child.oid = link.inhrelid
            WHERE link.inhparent = {self._oid(info)}""")
        values = [(_only_value(bound, column.family), size) for bound, size in children]
        sizes = [_stored(info, size) for value, size in values if value is not None and covers(level, column, value)]
        # A partition that holds several values may hold some of those that are asked for.
        if any(value is None for value, _ in values) and (level.last or not sizes):
            raise unknown_size(info, f"{partition} is not stored apart from other rows")
        if not sizes:
            raise no_partition(info, partition)
        return sum(sizes)

    def _oid(self, info: TableInfo) -> str:
        return f"{self.text(self.quoted(*info.parts))}::regclass"


def _size_query(oid: str) -> str:
    """The bytes of a table with its indexes and all its descendants: NULL if any is a view or a foreign table."""
    return f"""
        WITH RECURSIVE tree(oid) AS (
            SELECT {oid} UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = tree.oid)
        SELECT CASE WHEN bool_and(relkind IN ('r', 'p', 'm')) THEN sum(pg_total_relation_size(oid)) END
        FROM tree JOIN pg_catalog.pg_class USING (oid)"""


def _stored(info: TableInfo, size: int | None) -> int:
    if size is None:
        raise unknown_size(info, "its rows are not stored in tables of its own")
    return int(size)


def _only_value(bound: str, family: Family) -> str | None:
    """Return the value of a partition that holds just one value, or just one day."""
    if listed := _ONE_VALUE.fullmatch(bound):
        return listed[2] or listed[1].replace("''", "'")
    if family is Family.DATE and (span := _RANGE.fullmatch(bound)):
        start, end = parse_time(span[1]), parse_time(span[2])
        if start and end and end - start == timedelta(days=1):
            return span[1]
    return None


ENGINE = Postgres()
