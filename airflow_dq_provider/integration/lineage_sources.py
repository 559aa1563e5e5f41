"""The warehouses and tables behind any connection or asset, including engines that checks do not support."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

from airflow_dq_provider.integration.connections import (
    DEFAULT_HIVE_CONN_IDS,
    find_connection,
    source_of,
    warehouse_name,
)
from airflow_dq_provider.lineage.work import Script
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.warehouses.source import Source
from airflow_dq_provider.warehouses.urls import source_from_url

# sqlglot's dialect for each type of connection.
_OTHER_DIALECTS = {
    "clickhouse": "clickhouse",
    "databricks": "databricks",
    "gcpbigquery": "bigquery",
    "mssql": "tsql",
    "oracle": "oracle",
    "presto": "presto",
    "redshift": "redshift",
    "snowflake": "snowflake",
    "teradata": "teradata",
}
# Where a connection's schema is a database, and tables are in schemas inside it.
_DEFAULT_SCHEMAS = {"mssql": "dbo", "redshift": "public"}
_DEFAULT_PORTS = {"postgres": 5432, "mysql": 3306, "trino": 8080, "hive": 10000}


class LineageSources:
    """Looks each connection up once."""

    def __init__(self) -> None:
        self._connection = cache(_find_connection)

    def __call__(self, conn_id: str) -> Source:
        if (connection := self._connection(conn_id)) is None:
            return unreachable_source(conn_id)
        return lineage_source(connection)

    def tables_of(self, assets: Iterable[Any], scripts: Sequence[Script]) -> tuple[Table, ...]:
        """An address is matched with the scripts' connections, since a warehouse goes by its connection's name."""
        found = (self._table_of(asset, [script.conn_id for script in scripts]) for asset in assets)
        return tuple(dict.fromkeys(filter(None, found)))

    def _table_of(self, asset: Any, conn_ids: Iterable[str]) -> Table | None:
        parts = urlsplit(asset.uri)
        names = [unquote(name) for name in parts.path.strip("/").split("/")]
        if conn_id := asset.extra.get("conn_id"):
            return self(conn_id).identify(asset.extra.get("table") or ".".join(names[-2:]))
        if parts.scheme == "data-quality":
            return self(names[0]).identify(names[-1])
        if len(names) < 2 or not parts.hostname:
            return None
        addressed = source_from_url(f"{parts.scheme}://{parts.netloc}/{names[0]}")
        usual_port = _DEFAULT_PORTS.get(addressed.dialect)
        for conn_id in conn_ids:
            connection, source = self._connection(conn_id), self(conn_id)
            address = connection and ((connection.host or "").lower(), connection.port or usual_port)
            is_same_database = addressed.dialect != "postgres" or source.catalog == addressed.catalog
            if address == (parts.hostname, parts.port or usual_port) and is_same_database:
                return source.identify(".".join(names))
        return addressed.identify(".".join(names))


def lineage_source(connection: Any) -> Source:
    try:
        return source_of(connection)
    except UsageError:
        kind, schema = connection.conn_type or "", connection.schema or ""
        catalog = schema if kind in _DEFAULT_SCHEMAS else str(connection.extra_dejson.get("database") or "")
        source = unreachable_source(warehouse_name(connection))
        database = _DEFAULT_SCHEMAS.get(kind, schema)
        return replace(source, dialect=_OTHER_DIALECTS.get(kind, ""), database=database, catalog=catalog)


def unreachable_source(name: str) -> Source:
    """A warehouse of which only the name is known."""

    def refuse(*_: object) -> None:
        raise UsageError(f"{name} cannot be connected to")

    return Source(name, "", "", refuse)


def _find_connection(conn_id: str) -> Any:
    try:
        return find_connection(conn_id)
    except UsageError:
        from airflow.sdk import Connection

        # SparkSqlOperator runs without its default connection.
        return Connection(conn_id=conn_id, conn_type="spark_sql") if conn_id in DEFAULT_HIVE_CONN_IDS else None
