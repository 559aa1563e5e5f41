"""Hive."""

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.engine import unknown_size
from airflow_dq_provider.warehouses.engines.metastore import MetastoreEngine


class Hive(MetastoreEngine):
    name = "hive"
    most_name_parts = 2

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        return self._listed_size(warehouse, info, None)

    def partition_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition) -> int:
        found = self.partitions_to_measure(warehouse, info, partition)
        return sum(self._listed_size(warehouse, info, one) for one in found)

    def _listed_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition | None) -> int:
        """This statement lists the files, where DESCRIBE would repeat statistics."""
        database, table = info.parts
        statement = f"SHOW TABLE EXTENDED LIKE {self.text(table)}{self.partition_clause(partition)}"
        # Even with `IN database`, Hive looks for the partition's table in the current one.
        rows = warehouse.query(statement, flags=[f"USE {self.quoted(database)}"])
        sizes = [line.partition(":")[2] for line, *_ in rows if line and line.startswith("totalFileSize:")]
        # Hive also says 0 for a partition whose folder it fails to list.
        if (
            len(sizes) != 1
            or not sizes[0].isdecimal()
            or (sizes == ["0"] and self._has_rows(warehouse, info, partition))
        ):
            raise unknown_size(info, "it has no location, or Hive cannot list the files there")
        return int(sizes[0])

    def _has_rows(self, warehouse: Warehouse, info: TableInfo, partition: Partition | None) -> bool:
        where = f" WHERE {' AND '.join(self.equalities(partition))}" if partition else ""
        return bool(warehouse.query(f"SELECT 1 FROM {self.quoted(*info.parts)}{where} LIMIT 1"))


ENGINE = Hive()
