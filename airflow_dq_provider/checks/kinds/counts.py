"""row_count and null_count."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from airflow_dq_provider.checks.check import BadRowCheck, Check, Reading, of_rows
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.fields import Flag, Names
from airflow_dq_provider.warehouses.catalog import Family
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node

# With the no-break and the ideographic space.
_BLANK = "[ \\t\\r\\n\u00a0\u3000]*"


class RowCount(Check):
    """The number of rows."""

    default_expect: ClassVar[str | None] = "value > 0"

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        return {}

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        return Reading(values["rows"], values["rows"])

    def describe(self, reading: Reading) -> str:
        return counted(reading.value, "row")


class NullCount(BadRowCheck):
    """Rows where any of the columns is NULL."""

    columns: Names = Field(min_length=1)
    blank: Flag = Field(default=False, description="Also count empty and all-space text.")

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        return {"value": scope.count(self._is_missing(scope))}

    def describe(self, reading: Reading) -> str:
        return f"{of_rows(reading)} have {'a blank or NULL' if self.blank else 'a NULL'} {' or '.join(self.columns)}"

    def problem_rows(self, scope: Scope) -> Node:
        return scope.rows(self._is_missing(scope))

    def _is_missing(self, scope: Scope) -> Node:
        columns = scope.columns(self.columns)
        # SQLite keeps an empty text in a column of any type.
        texts = [c for c in columns if self.blank and (c.family is Family.TEXT or scope.sql.name == "sqlite")]
        nulls = [nodes.is_null(nodes.column(column.name)) for column in columns]
        return nodes.any_of([*nulls, *(scope.sql.matches(column, _BLANK) for column in texts)])
