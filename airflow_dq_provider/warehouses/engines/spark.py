"""Spark's Thrift server."""

import re
from collections.abc import Sequence
from dataclasses import replace

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.catalog import Column, Family, TableInfo
from airflow_dq_provider.warehouses.engine import unknown_size
from airflow_dq_provider.warehouses.engines.metastore import MetastoreEngine

_GLOB_SIGN = re.compile(r"[\\*?\[\]{}]")
# Their folders also hold the files of earlier versions.
_VERSIONED_FORMATS = {"delta", "iceberg", "hudi", "paimon"}


class Spark(MetastoreEngine):
    name = "spark"

    def column(self, name: str, type_name: str) -> Column:
        column = super().column(name, type_name)
        return replace(column, family=Family.TIMESTAMP_TZ) if column.type == "timestamp" else column

    def table_size(self, warehouse: Warehouse, info: TableInfo) -> int:
        return self._listed_size(warehouse, info, [None])

    def partition_size(self, warehouse: Warehouse, info: TableInfo, partition: Partition) -> int:
        return self._listed_size(warehouse, info, self.partitions_to_measure(warehouse, info, partition))

    def _listed_size(self, warehouse: Warehouse, info: TableInfo, partitions: Sequence[Partition | None]) -> int:
        """Lists the files without reading them. Spark's statistics go stale."""
        listings = []
        for partition in partitions:
            found = self.description(warehouse, info.parts, partition)
            if not found.location or found.details.get("Provider", "").lower() in _VERSIONED_FORMATS:
                raise unknown_size(info, "it is not a plain folder of files")
            path = _GLOB_SIGN.sub(r"\\\g<0>", found.location)
            listings.append(f"SELECT length FROM {self.quoted('binaryFile', path)}")
        [(size,)] = warehouse.query_catalog(f"SELECT SUM(length) FROM ({' UNION ALL '.join(listings)})")
        return int(size or 0)


ENGINE = Spark()
