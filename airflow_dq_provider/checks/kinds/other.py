"""The second table of a rule."""

from pydantic import field_validator

from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.rules.fields import Names, Options, PartitionField, SqlCondition, TableName
from airflow_dq_provider.rules.sql_text import TABLE_VARIABLE


class OtherTable(Options):
    table: TableName
    partition: PartitionField | None = None
    where: SqlCondition | None = None
    columns: Names = ()

    @field_validator("where")
    @classmethod
    def _names_its_tables(cls, where: str | None) -> str | None:
        if where and TABLE_VARIABLE.search(where):
            raise ValueError("${tableName} could mean either table here: write the name")
        return where

    def open(self, scope: Scope, default_partition: Partition, conn_id: str | None = None) -> Scope:
        partition = default_partition if self.partition is None else self.partition.resolve(scope.at)
        return Scope.open(scope.tables, self.table, scope.at, [partition], self.where, conn_id)
