"""DuckDB."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.engine import Engine, unknown_size
from airflow_dq_provider.warehouses.engines import files
from airflow_dq_provider.warehouses.session import Row, Session, fetch
from airflow_dq_provider.warehouses.source import Address, Purpose
from airflow_dq_provider.warehouses.statements import not_reading

_LIMIT_OPTIONS = ("memory_limit", "threads", "temp_directory", "extension_directory")
_LOCK_SIGNS = ("Could not set lock", "different configuration", "file handle conflict")


class DuckDbSession(Session):
    locks_out_writers = True

    def prepare(self) -> None:
        for flag in self.purpose.flags:
            self.connection.execute(flag)

    def query(self, sql: str, max_rows: int | None) -> list[Row]:
        # A read-only database still lets COPY and ATTACH write other files.
        if [statement.type for statement in self.connection.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
            raise not_reading()
        return [tuple(map(_plain, row)) for row in fetch(self.connection.execute(sql), max_rows)]

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    def interrupt(self) -> None:
        self.connection.interrupt()


def _plain(value: Any) -> Any:
    # The driver's zones are pytz's, with which arithmetic goes wrong.
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


class DuckDb(Engine):
    name = "duckdb"
    session = DuckDbSession

    def connect(self, address: Address, purpose: Purpose) -> duckdb.DuckDBPyConnection:
        file = files.existing_file(address.database)
        config = {key: address.options[key] for key in _LIMIT_OPTIONS if key in address.options}
        config |= {**address.options.get("settings", {}), "autoinstall_known_extensions": False}
        deadline, pause = time.monotonic() + files.LOCK_SECONDS, 0.005
        while True:
            try:
                return self._open(file, purpose, config)
            except duckdb.Error as error:
                if not self.is_transient(error) or time.monotonic() > deadline:
                    raise
            time.sleep(pause := min(2 * pause, 0.25))

    def _open(self, file: Path, purpose: Purpose, config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        if not purpose.flags:
            return duckdb.connect(file, read_only=not purpose.writes, config=config)
        # Most settings hold for all of a process's connections to a file, so flags get an instance of their own.
        connection = duckdb.connect(config=config)
        connection.execute(f"ATTACH {self.text(str(file))} (READ_ONLY {not purpose.writes})")
        [(name,)] = connection.execute("SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL").fetchall()
        return connection.execute(f"USE {self.quoted(name)}")

    def is_transient(self, error: Exception) -> bool:
        is_lock = isinstance(error, duckdb.Error) and any(sign in str(error) for sign in _LOCK_SIGNS)
        return is_lock or isinstance(error, duckdb.InterruptException | duckdb.HTTPException)

    def find(self, warehouse: Warehouse, parts: Sequence[str]) -> list[TableInfo]:
        # With the catalog, because a schema that is named like the file is ambiguous without it.
        query = f"""
            SELECT database_name, schema_name, table_name, column_name, data_type, false FROM duckdb_columns()
            WHERE {self._within(parts[:-1])} AND lower(table_name) = lower({self.text(parts[-1])})
            ORDER BY column_index"""
        return self.tables_from(warehouse.query_catalog(query))

    def table_names(self, warehouse: Warehouse, qualifiers: Sequence[str]) -> list[str]:
        query = f"SELECT DISTINCT table_name FROM duckdb_columns() WHERE NOT internal AND {self._within(qualifiers)}"
        return [name for (name,) in warehouse.query_catalog(query)]

    def _within(self, qualifiers: Sequence[str]) -> str:
        wanted = f"lower({self.text('.'.join(qualifiers) or 'main')})"
        spellings = "lower(schema_name), lower(database_name || '.' || schema_name)"
        by_file = f"schema_name = 'main' AND lower(database_name) = {wanted}"
        return f"database_name = current_database() AND ({wanted} IN ({spellings}) OR {by_file})"

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        query = f"""
            SELECT count(DISTINCT block) FILTER (block >= 0) * (SELECT max(block_size) FROM pragma_database_size()),
                bool_and(persistent)
            FROM (SELECT persistent, unnest(list_append(additional_block_ids, block_id)) AS block
                FROM pragma_storage_info({self.text(self.quoted(*info.parts))}))"""
        [(size, is_written)] = warehouse.query_catalog(query)
        if is_written is False:
            raise unknown_size(info, "some of its rows are only in the write-ahead log; run CHECKPOINT")
        return int(size)


ENGINE = DuckDb()
