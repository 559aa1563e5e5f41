"""custom_sql."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from airflow_dq_provider.checks.check import Check, NoRowsError, Reading, as_number
from airflow_dq_provider.checks.metrics import ByGroup, Computed, Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.rules.dates import has_dates
from airflow_dq_provider.rules.fields import SqlQuery
from airflow_dq_provider.rules.sql_text import clean_query
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node


class CustomSql(Check):
    """The one number that a query returns."""

    has_problem_rows: ClassVar[bool] = True
    is_additive: ClassVar[bool] = False
    reads_rows: ClassVar[bool] = False
    may_be_negative: ClassVar[bool] = True

    sql: SqlQuery = Field(description="One read-only query. It may use ${tableName} and date expressions.")
    rows_sql: SqlQuery | None = Field(default=None, description="A query for the offending rows.")

    @model_validator(mode="after")
    def _require_rows_to_keep(self) -> Self:
        if self.keep_rows and not self.rows_sql:
            raise ValueError("keep_rows on custom_sql needs 'rows_sql'")
        return self

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        sql = _prepared(self.sql, scope)

        def run() -> ByGroup:
            return {(): scope.warehouse.query(sql, flags=scope.flags, max_rows=2)}

        return {"answer": Computed((scope.warehouse, scope.flags), run, (sql,))}

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        rows = values["answer"]
        if not rows:
            raise NoRowsError("the query returned no row")
        if len(rows) > 1:
            raise CheckError("the query returned more than one row")
        if len(rows[0]) != 1:
            raise CheckError(f"the query returned {len(rows[0])} columns, not one")
        if rows[0][0] is None:
            raise NoRowsError("the query's value is NULL")
        return Reading(as_number(rows[0][0], "the query's value"), values["rows"])

    def describe(self, reading: Reading) -> str:
        return f"the query gives {self.shown(reading.value)}"

    def deciding_sql(self) -> str:
        return self.sql

    def problem_rows(self, scope: Scope) -> Node | None:
        return nodes.verbatim(_prepared(self.rows_sql, scope)) if self.rows_sql else None

    def subject(self) -> str:
        return digest(self.sql)[:6]

    def measures_cycles_together(self) -> bool:
        return False

    def can_measure_the_past(self) -> bool:
        # Without a date it would give today's value for every day.
        return has_dates(self.sql)


def _prepared(text: str, scope: Scope) -> str:
    try:
        return scope.sql.unambiguous(clean_query(scope.filled_in(text), scope.sql.name))
    except ValueError as error:
        raise CheckError(str(error)) from None
