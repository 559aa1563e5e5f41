"""Finds the tables that a monitor's rules name."""

from airflow_dq_provider.model.errors import CheckError, UsageError, WarehouseUnavailableError
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.streams import StreamMonitor
from airflow_dq_provider.warehouses import ENGINES
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import TableInfo, UniqueKey
from airflow_dq_provider.warehouses.kafka import KafkaCluster
from airflow_dq_provider.warehouses.pool import Warehouses


class Tables:
    """Asks the catalog once for each table."""

    def __init__(self, monitor: Monitor, warehouses: Warehouses) -> None:
        self.warehouses = warehouses
        self.own_warehouse = warehouses.own(monitor.conn_id, monitor.dialect)
        self.own_name, self._own_conn_id = monitor.table, monitor.conn_id
        self._is_stream = isinstance(monitor, StreamMonitor)
        self._described: dict[tuple[Warehouse, str], TableInfo] = {}
        self._unique_keys: dict[tuple[Warehouse, tuple[str, ...]], list[UniqueKey]] = {}

    def find(self, name: str, conn_id: str | None = None) -> tuple[Warehouse, TableInfo]:
        try:
            is_own = conn_id is None or conn_id == self._own_conn_id
            warehouse = self.own_warehouse if is_own else self.warehouses.open(str(conn_id))
        except UsageError as error:
            raise CheckError(str(error)) from None
        if self._is_stream:
            if not isinstance(warehouse, KafkaCluster):
                raise CheckError(f"a topic needs a connection of the type kafka, which {warehouse.source.name} is not")
            return warehouse, TableInfo((name,), ())
        if (warehouse, name) not in self._described:
            self._described[warehouse, name] = warehouse.describe(name)
        return warehouse, self._described[warehouse, name]

    def unique_keys(self, warehouse: Warehouse, info: TableInfo) -> list[UniqueKey]:
        if not info.may_have_keys:
            return []
        if (warehouse, info.parts) not in self._unique_keys:
            try:
                found = ENGINES[warehouse.dialect].unique_keys(warehouse, info)
            except WarehouseUnavailableError:
                raise
            except CheckError:
                found = []  # they only save work
            self._unique_keys[warehouse, info.parts] = found
        return self._unique_keys[warehouse, info.parts]
