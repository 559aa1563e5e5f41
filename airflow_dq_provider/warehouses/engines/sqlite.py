"""SQLite."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache, partial
from typing import Any

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Column, Family, TableInfo
from airflow_dq_provider.warehouses.engine import Engine, unknown_size
from airflow_dq_provider.warehouses.engines.files import LOCK_SECONDS, existing_file
from airflow_dq_provider.warehouses.families import family_of
from airflow_dq_provider.warehouses.session import Row, Session, fetch
from airflow_dq_provider.warehouses.source import Address, Purpose

_TRANSIENT = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_IOERR}
# A type can have any name. These are SQLite's own rules for reading one, in their order.
_AFFINITIES = (
    ("int", Family.INTEGER),
    ("char|clob|text", Family.TEXT),
    ("real|floa|doub", Family.FLOAT),
    ("^bool", Family.BOOLEAN),
    ("^num", Family.DECIMAL),
)
_compiled = lru_cache(maxsize=256)(re.compile)


def _regexp(pattern: str, value: object) -> bool | None:
    return None if value is None else _compiled(pattern).search(str(value)) is not None


def _hash(text: str) -> int:
    return int(hashlib.sha256(text.encode()).hexdigest()[:15], 16)


def _decimal(value: object) -> object:
    return format(Decimal(repr(value)) + 0, "f") if isinstance(value, float) else value


class _Exact:
    """An aggregate of numbers that come and go as text, since SQLite has no decimals."""

    def __init__(self, combine: Callable[[Decimal, Decimal], Decimal]) -> None:
        self._combine = combine
        self._found: Decimal | None = None

    def step(self, text: Any) -> None:
        if text is not None:
            self._found = Decimal(text) if self._found is None else self._combine(self._found, Decimal(text))

    def finalize(self) -> Any:
        return None if self._found is None else str(self._found)


_COMBINED: dict[str, Callable[[Decimal, Decimal], Decimal]] = {"sum": Context(MAX_PREC).add, "min": min, "max": max}


def _refuse_other_files(action: int, *_: object) -> int:
    # Even a read-only connection can create a file, with ATTACH or VACUUM INTO.
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


class SqliteSession(Session):
    def prepare(self) -> None:
        if self.purpose.flags:
            raise CheckError("SQLite has no SET statement, so a rule on it cannot have flags")
        self.connection.create_function("regexp", 2, _regexp, deterministic=True)
        self.connection.create_function("dq_hash", 1, _hash, deterministic=True)
        self.connection.create_function("dq_decimal", 1, _decimal, deterministic=True)
        for name, combine in _COMBINED.items():
            self.connection.create_aggregate(f"dq_exact_{name}", 1, partial(_Exact, combine))
        if not self.purpose.writes:
            self.connection.execute("PRAGMA query_only = ON")
            self.connection.set_authorizer(_refuse_other_files)

    def query(self, sql: str, max_rows: int | None) -> list[Row]:
        with closing(self.connection.execute(sql)) as cursor:
            return fetch(cursor, max_rows)

    def interrupt(self) -> None:
        self.connection.interrupt()


class Sqlite(Engine):
    name = "sqlite"
    session = SqliteSession
    most_name_parts = 2

    def connect(self, address: Address, purpose: Purpose) -> sqlite3.Connection:
        uri = f"{existing_file(address.database).as_uri()}?mode={'rw' if purpose.writes else 'ro'}"
        return sqlite3.connect(uri, uri=True, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False)

    def is_transient(self, error: Exception) -> bool:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT

    def column(self, name: str, type_name: str) -> Column:
        type_name, family = type_name.lower(), family_of(type_name)
        if family is Family.OTHER:
            family = next((family for pattern, family in _AFFINITIES if re.search(pattern, type_name)), family)
        return Column(name, type_name, family)

    def find(self, warehouse: Warehouse, parts: Sequence[str]) -> list[TableInfo]:
        if len(parts) > 1 and parts[0].lower() != "main":
            return []
        query = f"""
            SELECT t.name, c.name, c.type, 0 FROM sqlite_master t, pragma_table_xinfo(t.name) c
            WHERE t.type IN ('table', 'view') AND t.name = {self.text(parts[-1])} COLLATE NOCASE AND c.hidden <> 1
            ORDER BY c.cid"""
        return self.tables_from(warehouse.query_catalog(query))

    def table_names(self, warehouse: Warehouse, qualifiers: Sequence[str]) -> list[str]:
        return [name for (name,) in warehouse.query_catalog("SELECT name FROM sqlite_master WHERE type <> 'index'")]

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        names = f"SELECT name FROM sqlite_master WHERE tbl_name = {self.text(info.parts[-1])}"
        try:
            [(size,)] = warehouse.query_catalog(f"SELECT SUM(pgsize) FROM dbstat WHERE name IN ({names})")
        except WarehouseUnavailableError:
            raise
        except CheckError as error:
            raise unknown_size(info, f"this build of SQLite does not tell it ({error})") from None
        if size is None:
            raise unknown_size(info, "it stores no rows of its own")
        return int(size)


ENGINE = Sqlite()
