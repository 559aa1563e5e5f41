"""duplicate_count and distinct_count."""

from pydantic import Field
from sqlglot import exp

from airflow_dq_provider.checks.check import BadRowCheck, Check, Reading, of_rows
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.fields import Flag, Names
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node


class DuplicateCount(BadRowCheck):
    """Rows minus distinct keys. NULLs are equal to each other."""

    columns: Names = Field(min_length=1)
    ignore_nulls: Flag = Field(default=False, description="Skip rows with a NULL in the key.")

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        keys = scope.columns(self.columns)
        kept = nodes.all_of(self._kept(scope), _may_repeat(scope, {key.name for key in keys}))
        query = scope.sql.count_surplus(keys, scope.groups, scope.table, kept)
        return {"value": scope.query(query, scope.sql.surplus_flags)}

    def describe(self, reading: Reading) -> str:
        return f"{of_rows(reading)} are surplus copies of another row's {self.subject()}"

    def problem_rows(self, scope: Scope) -> Node:
        keys = [*map(nodes.bare, scope.groups), *(nodes.column(column.name) for column in scope.columns(self.columns))]
        copies = nodes.alias(exp.Window(this=nodes.count_rows(), partition_by=keys), "dq_copies")
        numbered = nodes.select([*scope.every_column(), copies], scope.table, self._kept(scope))
        is_repeated = exp.GT(this=nodes.verbatim("dq_copies"), expression=nodes.integer(1))
        return nodes.select(scope.every_column(), nodes.subquery(numbered, "dq_rows"), is_repeated)

    def _kept(self, scope: Scope) -> Node | None:
        return scope.kept_without_nulls(self.columns) if self.ignore_nulls else scope.kept


def _may_repeat(scope: Scope, names: set[str]) -> Node | None:
    """The rows that an enforced key leaves to be looked at."""
    enforced = [key for key in scope.tables.unique_keys(scope.warehouse, scope.info) if key.columns <= names]
    if not enforced:
        return None
    nullable = min((key.nullable for key in enforced), key=len)
    return nodes.any_of(nodes.is_null(nodes.column(name)) for name in nullable) if nullable else exp.false()


class DistinctCount(Check):
    """Distinct values without a NULL."""

    columns: Names = Field(min_length=1)

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        kept = scope.kept_without_nulls(self.columns)
        return {
            "value": scope.query(scope.sql.count_keys(scope.columns(self.columns), scope.groups, scope.table, kept))
        }

    def describe(self, reading: Reading) -> str:
        return f"{counted(reading.value, 'distinct value')} of {self.subject()}"
