"""StarRocks, over the MySQL protocol."""

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Column, Family, TableInfo
from airflow_dq_provider.warehouses.engine import Engine
from airflow_dq_provider.warehouses.engines.mysql import MySql

# Its information schema gives these types under MySQL's names.
_OWN_NAMES = {"tinyint(1)": ("boolean", Family.BOOLEAN), "bigint(20) unsigned": ("largeint", Family.INTEGER)}


class StarRocks(MySql):
    name = "starrocks"
    most_name_parts = 3
    default_port = 9030

    def column(self, name: str, type_name: str) -> Column:
        own = _OWN_NAMES.get(type_name.lower())
        return Column(name, *own) if own else Engine.column(self, name, type_name)

    def partition_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition) -> int:
        return Engine.partition_size(self, warehouse, info, partition)


ENGINE = StarRocks()
