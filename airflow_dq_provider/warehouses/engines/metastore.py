"""What Hive and Spark share: the driver, and the statements that read the metastore."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import thrift_sasl  # noqa: F401 (PyHive would miss it only when it connects)
from pyhive import hive
from thrift.transport.TTransport import TTransportException

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import Level, Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.describe_formatted import Description, parse_describe_formatted
from airflow_dq_provider.warehouses.engine import Engine, unknown_size
from airflow_dq_provider.warehouses.engines.thrift_server import ThriftSession
from airflow_dq_provider.warehouses.partitions import partitions_within
from airflow_dq_provider.warehouses.source import Address, Purpose

_MOST_MEASURED_PARTITIONS = 400
_MISSING = re.compile(
    r"(TABLE_OR_VIEW|SCHEMA)_NOT_FOUND|Table (or view )?not found|Database .*(does not exist|not found)"
    r"|not a valid (name|object name)|Invalid table name"
)
_TRANSIENT = re.compile(
    r"Invalid (Session|Operation)Handle|TTransportException|ConnectException|SocketTimeoutException|SafeModeException"
    r"|StandbyException|SparkContext (was|has been) shut|stopped SparkContext|Locks on the underlying objects"
)
_LOGIN_REFUSED = re.compile(r"Bad status|Could not start SASL|Bad SASL result")
_NOISE = re.compile(
    r"\b(?:[a-z]\w*\.){2,}[A-Z][\w$]*(?:Exception|Error)\w*: ?|Error running query: (?:\[[\w.]+\] )?"
    r"|Error while (?:compiling|processing) statement: (?:FAILED: )?| SQLSTATE: \w+"
)


class MetastoreEngine(Engine):
    session = ThriftSession

    def connect(self, address: Address, purpose: Purpose) -> Any:
        usual = "LDAP" if address.password else "NONE"
        auth = str(address.options.get("auth") or address.options.get("auth_mechanism") or usual).upper()
        return hive.connect(
            host=address.host,
            port=address.port,
            username=address.user or None,
            password=address.password or None,
            database=(address.database or "default").replace("`", "``"),
            auth=auth,
            kerberos_service_name=address.options.get("kerberos_service_name", "hive") if auth == "KERBEROS" else None,
        )

    def is_transient(self, error: Exception) -> bool:
        if isinstance(error, TTransportException | OSError | EOFError):
            return not _LOGIN_REFUSED.search(str(error))
        return bool(_TRANSIENT.search(_message(error).partition("\n")[0]))

    def cause(self, error: Exception) -> str:
        message = _message(error)
        if "TSocket read 0 bytes" in message:
            return "the server closed the connection (if it always does, check auth_mechanism)"
        if message.startswith("Password should be set"):
            return "a password goes with auth_mechanism LDAP or CUSTOM, and only with those"
        return _NOISE.sub("", message)

    def find(self, warehouse: Warehouse, parts: Sequence[str]) -> list[TableInfo]:
        parts = [warehouse.source.database, *parts] if len(parts) == 1 else parts
        try:
            found = self.description(warehouse, parts)
        except CheckError as error:
            if _MISSING.search(str(error)):
                return []
            raise
        columns = tuple(self.column(column.name, column.type) for column in found.columns)
        # A metastore's names are lower case, but those of Spark's other catalogs need not be.
        name = tuple(parts if len(parts) > 2 else map(str.lower, parts))
        return [TableInfo(name, columns, tuple(found.partition_columns))]

    def description(
        self, warehouse: Warehouse, parts: Sequence[str], partition: Partition | None = None
    ) -> Description:
        statement = f"DESCRIBE FORMATTED {self.quoted(*parts)}{self.partition_clause(partition)}"
        return parse_describe_formatted(warehouse.query_catalog(statement))

    def table_names(self, warehouse: Warehouse, qualifiers: Sequence[str]) -> list[str]:
        rows = warehouse.query_catalog(f"SHOW TABLES IN {self.quoted(*qualifiers or [warehouse.source.database])}")
        return [row[0] if len(row) == 1 else row[1] for row in rows]

    def partitions(self, warehouse: Warehouse, info: TableInfo) -> list[Partition]:
        paths = warehouse.query_catalog(f"SHOW PARTITIONS {self.quoted(*info.parts)}")
        levels = ([level.partition("=") for level in path.split("/")] for (path,) in paths)
        return [Partition(tuple(Level(unquote(key).lower(), unquote(value)) for key, _, value in it)) for it in levels]

    def partitions_to_measure(self, warehouse: Warehouse, info: TableInfo, wanted: Partition) -> list[Partition]:
        listed = self.partitions(warehouse, info) if info.partition_columns else []
        found = partitions_within(info, listed, wanted)
        if len(found) > _MOST_MEASURED_PARTITIONS:
            raise unknown_size(info, f"{wanted} spans more than {_MOST_MEASURED_PARTITIONS} partitions")
        return found

    def partition_clause(self, partition: Partition | None) -> str:
        return f" PARTITION ({', '.join(self.equalities(partition))})" if partition else ""

    def equalities(self, partition: Partition) -> list[str]:
        return [f"{self.quoted(level.column)} = {self.text(level.value)}" for level in partition.levels]


def _message(error: Exception) -> str:
    """The server's own words, without the response that holds them and their stack."""
    response = error.args[0] if error.args else None
    said = getattr(response, "errorMessage", None) or getattr(getattr(response, "status", None), "errorMessage", None)
    return str(said or error)
