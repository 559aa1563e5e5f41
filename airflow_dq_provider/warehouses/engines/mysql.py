"""MySQL and MariaDB."""

import json
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.cursors import SSCursor

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Column, Family, TableInfo
from airflow_dq_provider.warehouses.engine import Engine, unknown_size
from airflow_dq_provider.warehouses.families import base_type
from airflow_dq_provider.warehouses.partitions import partitions_within
from airflow_dq_provider.warehouses.session import CONNECT_SECONDS, Row, Session, fetch, keep_alive
from airflow_dq_provider.warehouses.source import Address, Purpose
from airflow_dq_provider.warehouses.statements import require_reading

# Too many connections, shutdown, network, locks, interruption, time-out (MySQL's and MariaDB's), a lost connection.
_TRANSIENT = {1040, 1053, *range(1152, 1162), 1203, 1205, 1213, 1226, 1317, 1927, 1969, 3024, 4031}
_TRANSIENT |= {2002, 2003, 2006, 2013, 2055}
_INSTANTS_AT_ONCE = 1000
_NO_LIMIT = 2**63 - 1
_FAMILIES = {"timestamp": Family.TIMESTAMP_TZ, "enum": Family.TEXT, "set": Family.TEXT}
_FAMILIES |= {"year": Family.INTEGER, "bit": Family.INTEGER}


class MySqlSession(Session):
    _select_limit: int | None = -1  # the server's own, which could cut a result short

    def prepare(self) -> None:
        keep_alive(self.connection._sock)
        self.dialect = self._server_dialect()
        for flag in self.purpose.flags:
            self.execute(flag)
        if self.dialect == "starrocks":
            return
        # Literals are written with backslashes.
        self.execute("SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')")
        # Only MySQL 8 and later cache sizes, and know this setting.
        with suppress(pymysql.OperationalError):
            self.execute("SET information_schema_stats_expiry = 0")

    def query(self, sql: str, max_rows: int | None) -> list[Row]:
        require_reading(sql, self.dialect)
        if self.dialect == "mysql":
            # Each time, since a stored function that an earlier query called may have undone it.
            self.execute("SET SESSION TRANSACTION READ ONLY")
        if max_rows != self._select_limit:
            # The protocol has no way to stop fetching, so the server is told where to stop sending.
            self.execute(f"SET sql_select_limit = {_NO_LIMIT if max_rows is None else int(max_rows)}")
            self._select_limit = max_rows
        cursor = self.connection.cursor(SSCursor)
        try:
            cursor.execute(sql)
            rows, columns = fetch(cursor, max_rows), cursor.description or ()
            cursor.close()
        except pymysql.Error:
            # Or the driver tries to read the rest of the rows when it is collected.
            if self.connection._result:
                self.connection._result.unbuffered_active = False
            raise
        instants = [position for position, column in enumerate(columns) if column[1] == FIELD_TYPE.TIMESTAMP]
        return self._with_zones(rows, instants) if instants and self.dialect == "mysql" else rows

    def execute(self, sql: str) -> None:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)

    def interrupt(self) -> None:
        with closing(self.source.connect(Purpose())) as other, other.cursor() as cursor:
            # Behind a load balancer, the number could be that of someone else's connection to another server.
            if _server_name(other, self.dialect) == self._server:
                cursor.execute("KILL QUERY %s", [self.connection.thread_id()])

    def _server_dialect(self) -> str:
        with self.connection.cursor() as cursor:
            cursor.execute("SELECT @@version_comment")
            dialect = "starrocks" if "starrocks" in str(cursor.fetchone()).lower() else self.source.dialect
            # StarRocks poses as a MySQL 5.1 or 8.0, and only it has this function.
            if dialect == "mysql" and self.connection.get_server_info() in {"5.1.0", "8.0.33"}:
                with suppress(pymysql.OperationalError, pymysql.ProgrammingError):
                    cursor.execute("SELECT current_version()")
                    dialect = "starrocks"
        self._server = _server_name(self.connection, dialect)
        return dialect

    def _with_zones(self, rows: list[Row], positions: Sequence[int]) -> list[Row]:
        """A TIMESTAMP arrives in the session's zone, whose rules only the server may know."""
        local = list({row[at] for row in rows for at in positions if isinstance(row[at], datetime)})
        instants: dict[Any, datetime] = {}
        with self.connection.cursor() as cursor:
            for batch in batches(local, _INSTANTS_AT_ONCE):
                conversions = ["CAST(CONVERT_TZ(%s, @@session.time_zone, '+00:00') AS DATETIME(6))"] * len(batch)
                cursor.execute(f"SELECT {', '.join(conversions)}", batch)
                instants |= {it: utc.replace(tzinfo=UTC) for it, utc in zip(batch, cursor.fetchone(), strict=True)}
        return [tuple(instants.get(it, it) if at in positions else it for at, it in enumerate(row)) for row in rows]


def _server_name(connection: Any, dialect: str) -> Any:
    if dialect == "starrocks":
        return None  # Its connections are numbered across the cluster.
    with connection.cursor() as cursor:
        cursor.execute("SELECT @@hostname, @@port")
        return cursor.fetchone()


class MySql(Engine):
    name = "mysql"
    session = MySqlSession
    most_name_parts = 2
    default_port = 3306

    def connect(self, address: Address, purpose: Purpose) -> Any:
        options = address.options
        return pymysql.connect(
            host=address.host or None,
            port=address.port or self.default_port,
            user=address.user or None,
            password=address.password.encode(),
            database=address.database or None,
            unix_socket=options.get("unix_socket"),
            init_command=options.get("init_command"),
            connect_timeout=CONNECT_SECONDS,
            charset="utf8mb4",
            autocommit=True,
            **_tls(address),
        )

    def is_transient(self, error: Exception) -> bool:
        is_known = isinstance(error, pymysql.Error) and bool(error.args) and error.args[0] in _TRANSIENT
        return is_known or isinstance(error, pymysql.InterfaceError)

    def cause(self, error: Exception) -> str:
        return str(error.args[-1] if isinstance(error, pymysql.Error) and error.args else error)

    def column(self, name: str, type_name: str) -> Column:
        column = super().column(name, type_name)
        return replace(column, family=_FAMILIES.get(base_type(type_name).partition("(")[0], column.family))

    def find(self, warehouse: Warehouse, parts: Sequence[str]) -> list[TableInfo]:
        *catalog, database, table = [warehouse.source.database, *parts] if len(parts) == 1 else parts
        if not database:
            raise CheckError(f"the connection names no database, so write DATABASE.{table}")
        loose = f"LOWER(table_schema) = LOWER({self.text(database)}) AND LOWER(table_name) = LOWER({self.text(table)})"
        select = f"SELECT table_schema, table_name, column_name, column_type, 0 FROM {self._view(catalog, 'columns')}"
        # The exact spelling first, because only it spares the server a walk through every table.
        for condition in (self._named(database, table), loose):
            if rows := warehouse.query_catalog(f"{select} WHERE {condition} ORDER BY ordinal_position"):
                return self.tables_from((*catalog, *row) for row in rows)
        return []

    def table_names(self, warehouse: Warehouse, qualifiers: Sequence[str]) -> list[str]:
        *catalog, database = qualifiers or [warehouse.source.database]
        query = f"SELECT table_name FROM {self._view(catalog, 'tables')} WHERE table_schema = {self.text(database)}"
        return [name for (name,) in warehouse.query_catalog(query)]

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        query = f"SELECT data_length + COALESCE(index_length, 0) FROM {self._about(info, 'tables')}"
        rows = warehouse.query_catalog(f"{query} AND table_type NOT LIKE '%VIEW'")
        if len(rows) != 1 or rows[0][0] is None:
            raise unknown_size(info, "it stores no rows of its own")
        return int(rows[0][0])

    def partition_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition) -> int:
        rows = warehouse.query_catalog(
            "SELECT partition_method, partition_expression, partition_description, data_length + index_length "
            f"FROM {self._about(info, 'partitions')}"
        )
        keys = {(key or "").strip("`") for _, key, _, _ in rows}
        is_by_value = all((method or "").startswith("LIST") and "," not in values for method, _, values, _ in rows)
        if not is_by_value or len(keys) != 1 or not keys <= {column.name for column in info.columns}:
            raise unknown_size(info, "it does not have one LIST partition for each value of a column")
        [key] = keys
        sizes = [(Partition((Level(key.lower(), value.strip("'")),)), size) for _, _, value, size in rows]
        found = set(partitions_within(replace(info, partition_columns=(key,)), dict(sizes), partition))
        return sum(int(size) for one, size in sizes if one in found)

    def _view(self, catalog: Sequence[str], name: str) -> str:
        return self.quoted(*catalog, "information_schema", name)

    def _about(self, info: TableInfo, view: str) -> str:
        *catalog, database, table = info.parts
        return f"{self._view(catalog, view)} WHERE {self._named(database, table)}"

    def _named(self, database: str, table: str) -> str:
        return f"table_schema = {self.text(database)} AND table_name = {self.text(table)}"


def _tls(address: Address) -> dict[str, Any]:
    """From the options as Airflow's MySQL connection spells them."""
    options = address.options
    given = options.get("ssl") or {}
    files = dict(json.loads(given) if isinstance(given, str) else given)
    files |= {key: options[f"ssl_{key}"] for key in ("ca", "cert", "key") if f"ssl_{key}" in options}
    mode = str(options.get("ssl_mode") or ("VERIFY_CA" if "ca" in files else "REQUIRED" if files else "")).upper()
    if mode in {"", "PREFERRED", "DISABLED"}:
        return {"ssl_disabled": mode == "DISABLED"}
    context = ssl.create_default_context(cafile=files.get("ca"), capath=files.get("capath"))
    context.check_hostname = mode not in {"REQUIRED", "VERIFY_CA"}
    if mode == "REQUIRED" and "ca" not in files:
        context.verify_mode = ssl.CERT_NONE
    if "cert" in files:
        context.load_cert_chain(files["cert"], files.get("key"))
    return {"ssl": context}


ENGINE = MySql()
