"""From an Airflow connection to a source. No driver or hook is imported until the source connects."""

import re
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from airflow_dq_provider.integration.kafka import kafka_source
from airflow_dq_provider.model.dialects import standard_dialect
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.warehouses import DRIVERS, ENGINES, known_dialect, missing_extra
from airflow_dq_provider.warehouses.source import KAFKA, Address, Purpose, Source
from airflow_dq_provider.warehouses.urls import FILE_DIALECTS, source_at

DEFAULT_HIVE_WAREHOUSE = "hiveserver2_default"
DEFAULT_HIVE_CONN_IDS = frozenset({DEFAULT_HIVE_WAREHOUSE, "hive_cli_default", "spark_sql_default"})
# The types of connection that are not named after their dialect.
_DIALECTS = {"hive_cli": "hive", "hiveserver2": "hive", "spark_sql": "spark"}
# Their tasks write to a warehouse, so they have an identity, but they reach no server that answers queries.
_SUBMITTING_TYPES = {"hive_cli", "spark", "spark_sql"}
_HOOKS = {
    "hive": ("airflow.providers.apache.hive.hooks.hive", "HiveServer2Hook"),
    "trino": ("airflow.providers.trino.hooks.trino", "TrinoHook"),
    "postgres": ("airflow.providers.postgres.hooks.postgres", "PostgresHook"),
}


def source_for(conn_id: str) -> Source:
    """Raises UsageError for a connection that is missing, or that is not to a supported engine."""
    return source_of(find_connection(conn_id))


def find_connection(conn_id: str) -> Any:
    """Return an Airflow connection, in a task or outside one. Raises UsageError."""
    from airflow.sdk.exceptions import AirflowNotFoundException

    try:
        if getattr(sys.modules.get("airflow.sdk.execution_time.task_runner"), "SUPERVISOR_COMMS", None):
            from airflow.sdk import BaseHook

            return BaseHook.get_connection(conn_id)
        # The hook would not look in Airflow's database.
        from airflow.models.connection import Connection

        return Connection.get_connection_from_secrets(conn_id)
    except AirflowNotFoundException:
        raise UsageError(f"Airflow has no connection '{conn_id}'") from None


def warehouse_name(connection: Any) -> str:
    """Return the warehouse's part of a table's identity, for a connection of any type."""
    default = DEFAULT_HIVE_WAREHOUSE if connection.conn_id in DEFAULT_HIVE_CONN_IDS else connection.conn_id
    return _setting(connection, "dq_warehouse") or str(default)


def source_of(connection: Any) -> Source:
    conn_id, conn_type = connection.conn_id, (connection.conn_type or "").lower().replace("-", "_")
    if conn_type == KAFKA:
        return kafka_source(connection, warehouse_name(connection))
    declared, usual = _setting(connection, "dq_dialect"), _usual_dialect(conn_type)
    if not (dialect := known_dialect(declared) if declared else usual):
        raise UsageError(
            f"connection '{conn_id}' has the type '{conn_type}', which is not supported: "
            "use postgres, mysql, sqlite, duckdb, hiveserver2 or trino, or set dq_dialect in its extra"
        )
    if usual and DRIVERS[usual] != DRIVERS[dialect]:
        raise UsageError(f"connection '{conn_id}' has the type '{conn_type}', so its dq_dialect cannot be {dialect}")
    address = _address(connection, dialect)
    is_declared = bool(declared) or DRIVERS[dialect] != dialect
    source = source_at(warehouse_name(connection), dialect, address, is_declared=is_declared)
    if conn_type in _SUBMITTING_TYPES:
        return replace(source, connect=partial(_refuse, conn_id, conn_type))
    if dialect == "postgres" and address.options.get("iam"):
        return replace(source, connect=partial(_connect_with_token, connection, address))
    if DRIVERS[dialect] in {"hive", "trino"}:
        return replace(source, connect=lambda _: _hook(connection, dialect).get_conn())
    return source


def _usual_dialect(conn_type: str) -> str | None:
    dialect = standard_dialect(_DIALECTS.get(conn_type, conn_type))
    return dialect if dialect in DRIVERS else None


def _setting(connection: Any, key: str) -> str:
    # Also from the description, because PostgresHook refuses a connection with an extra that it does not know.
    described = re.search(rf"\b{key} *[=:] *([^\s,;]+)", connection.description or "")
    return str(connection.extra_dejson.get(key) or (described[1] if described else "")).strip()


def _address(connection: Any, dialect: str) -> Address:
    extra, host, schema = connection.extra_dejson, connection.host or "", connection.schema or ""
    if dialect in FILE_DIALECTS:
        # In a URI, Airflow takes what follows the first slash of a path for a schema.
        is_split = schema and (dialect == "sqlite" or not host)
        path = f"{host}/{schema.lstrip('/')}" if is_split else host
        return Address(database=extra.get("database") or path, options=extra)
    catalog = extra.get("catalog", "hive") if dialect == "trino" else ""
    return Address(host, connection.port, connection.login or "", connection.password or "", schema, catalog, extra)


def _hook(connection: Any, dialect: str) -> Any:
    module, name = _HOOKS[DRIVERS[dialect]]
    try:
        hook = getattr(import_module(module), name)(connection.conn_id)
    except ImportError as error:
        raise missing_extra(dialect, error) from None
    # Connections are made on other threads, which must not share the task's line to its supervisor.
    hook.get_connection = lambda _: connection
    return hook


def _connect_with_token(connection: Any, address: Address, purpose: Purpose) -> Any:
    user, password, port = _hook(connection, "postgres").get_iam_token(connection)
    return ENGINES["postgres"].connect(replace(address, user=user, password=password, port=port), purpose)


def _refuse(conn_id: str, conn_type: str, purpose: Purpose) -> None:
    raise UsageError(f"connection '{conn_id}' has the type '{conn_type}': checks need one of type hiveserver2")
