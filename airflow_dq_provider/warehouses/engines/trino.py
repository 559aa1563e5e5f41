"""Trino."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from trino import exceptions
from trino.auth import BasicAuthentication
from trino.dbapi import connect

from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.engine import Engine, unknown_size
from airflow_dq_provider.warehouses.partitions import partitions_within
from airflow_dq_provider.warehouses.session import Row, Session, fetch
from airflow_dq_provider.warehouses.source import Address, Purpose
from airflow_dq_provider.warehouses.statements import require_reading

_TRANSIENT = {
    *("ABANDONED_QUERY", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "USER_CANCELED"),
    *("SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE", "QUERY_QUEUE_FULL", "CLUSTER_OUT_OF_MEMORY"),
    *("REMOTE_HOST_GONE", "REMOTE_TASK_ERROR", "REMOTE_TASK_MISMATCH", "TOO_MANY_REQUESTS_FAILED"),
    *("PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT", "EXCEEDED_TIME_LIMIT", "HIVE_METASTORE_ERROR"),
}
# A coordinator that has restarted no longer knows the query.
_TRANSIENT_HTTP = ("error 404", "error 410", "error 429", "error 5")


class TrinoSession(Session):
    _cursor: Any = None

    def prepare(self) -> None:
        for flag in self.purpose.flags:
            self.execute(flag)

    def query(self, sql: str, max_rows: int | None) -> list[Row]:
        require_reading(sql, self.dialect)
        return self._run(sql, max_rows)

    def execute(self, sql: str) -> None:
        self._run(sql, None)

    def interrupt(self) -> None:
        if self._cursor:
            self._cursor.cancel()

    def _run(self, sql: str, max_rows: int | None) -> list[Row]:
        self._cursor = self.connection.cursor()
        rows = fetch(self._cursor.execute(sql), max_rows)
        # Ends a query that has more rows. It may also have just ended by itself.
        with suppress(exceptions.HttpError):
            self._cursor.cancel()
        return rows


class Trino(Engine):
    name = "trino"
    session = TrinoSession

    def connect(self, address: Address, purpose: Purpose) -> Any:
        is_secure = bool(address.password) or address.port == 443
        verify = str(address.options.get("verify", "true"))
        return connect(  # type: ignore[no-untyped-call]
            host=address.host,
            port=address.port,
            user=address.user or "airflow",
            catalog=address.catalog or None,
            schema=address.database or None,
            source="airflow-dq-provider",
            http_scheme=address.options.get("protocol", "https" if is_secure else "http"),
            auth=BasicAuthentication(address.user, address.password) if address.password else None,
            verify={"true": True, "false": False}.get(verify.lower(), verify),
            timezone=address.options.get("timezone"),
        )

    def is_transient(self, error: Exception) -> bool:
        if isinstance(error, exceptions.TrinoQueryError):
            return error.error_name in _TRANSIENT
        if isinstance(error, exceptions.HttpError):
            return str(error).startswith(_TRANSIENT_HTTP)
        return isinstance(error, exceptions.TrinoConnectionError | OSError)

    def cause(self, error: Exception) -> str:
        return error.message if isinstance(error, exceptions.TrinoQueryError) else str(error)

    def find(self, warehouse: Warehouse, parts: Sequence[str]) -> list[TableInfo]:
        name = self._in_full(warehouse, parts)
        try:
            rows = warehouse.query_catalog(f"SHOW COLUMNS FROM {self.quoted(*name)}")
        except WarehouseUnavailableError:
            raise
        except CheckError as error:
            if str(error).endswith(("does not exist", "not found")):
                return []
            raise
        return self.tables_from((*name, column, kind, extra == "partition key") for column, kind, extra, _ in rows)

    def table_names(self, warehouse: Warehouse, qualifiers: Sequence[str]) -> list[str]:
        schema = self.quoted(*self._in_full(warehouse, [*qualifiers, "table"])[:2])
        return [name for (name,) in warehouse.query_catalog(f"SHOW TABLES FROM {schema}")]

    def partitions(self, warehouse: Warehouse, info: TableInfo) -> list[Partition]:
        catalog, schema, table = info.parts
        listing = self.quoted(catalog, schema, f"{table}$partitions")
        rows = warehouse.query_catalog(f"SELECT {', '.join(self._keys_as_text(info))} FROM {listing}")
        return [_partition(info, row) for row in rows if None not in row]

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        return self._listed_size(warehouse, info, "TRUE")

    def partition_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition) -> int:
        found = partitions_within(info, warehouse.partitions(info) or [], partition)
        # Each level is matched by itself, so the values that were found can be listed level by level.
        conditions = [
            f"{key} IN ({', '.join(sorted({self.text(one.levels[at].value) for one in found}))})"
            for at, key in enumerate(self._keys_as_text(info))
        ]
        return self._listed_size(warehouse, info, " AND ".join(conditions))

    def _listed_size(self, warehouse: Warehouse, info: TableInfo, condition: str) -> int:
        files = f'SELECT DISTINCT "$path", "$file_size" FROM {self.quoted(*info.parts)} WHERE {condition}'
        try:
            [(size,)] = warehouse.query_catalog(f'SELECT SUM("$file_size") FROM ({files})')
        except CheckError as error:
            if "cannot be resolved" in str(error):
                raise unknown_size(info, "its connector does not tell the size of files") from None
            raise
        return int(size or 0)

    def _keys_as_text(self, info: TableInfo) -> list[str]:
        return [f"CAST({self.quoted(name)} AS VARCHAR)" for name in info.partition_columns]

    def _in_full(self, warehouse: Warehouse, parts: Sequence[str]) -> list[str]:
        name = [*(warehouse.source.catalog, warehouse.source.database)[: 3 - len(parts)], *parts]
        if not all(name):
            raise CheckError(f"the connection names no catalog or schema, so write CATALOG.SCHEMA.{parts[-1]}")
        return [part.lower() for part in name]


def _partition(info: TableInfo, values: Row) -> Partition:
    return Partition(tuple(map(Level, info.partition_columns, values)))


ENGINE = Trino()
