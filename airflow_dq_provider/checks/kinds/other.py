"""The second table of a rule."""

from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.rules.fields import Names, Options, PartitionField, SqlCondition, TableName


class OtherTable(Options):
    table: TableName
    partition: PartitionField | None = None
    where: SqlCondition | None = None
    columns: Names = ()

    def open(self, scope: Scope, default_partition: Partition, conn_id: str | None = None) -> Scope:
        partition = default_partition if self.partition is None else self.partition.resolve(scope.at)
        return Scope.open(scope.tables, self.table, scope.at, [partition], self.where, conn_id)
