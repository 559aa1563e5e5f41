"""min, max, sum and avg."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, ClassVar

from airflow_dq_provider.checks.check import Check, NoRowsError, Reading, as_number
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import Value, counted, exact, parse_time, to_zone
from airflow_dq_provider.rules.fields import Text
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node
from airflow_dq_provider.warehouses.sql.standard import NUMERIC, TEMPORAL

_SORTS_AS_A_TIME = "[0-9]{4}[-/]?[0-9]{2}[-/]?[0-9]{2}.*"


class ColumnCheck(Check):
    """A value taken from one column, which needs at least one value in it."""

    is_additive: ClassVar[bool] = False

    column: Text

    def checked_columns(self) -> tuple[str, ...]:
        return (self.column,)

    def describe(self, reading: Reading) -> str:
        return f"{self.check} of {self.column} is {self.shown(reading.value)}"

    def _require_values(self, values: Mapping[str, Any]) -> None:
        if not values["rows"]:
            raise NoRowsError(f"the rule's where keeps no row, so there is no {self.check} of {self.column}")
        if not values["known"]:
            raise CheckError(f"{self.column} is NULL in all {counted(values['rows'], 'row')}")

    def _count_known(self, scope: Scope) -> Metric:
        return scope.aggregate("COUNT", nodes.column(scope.info.column(self.column).name))


class _NumberCheck(ColumnCheck):
    def _number_metrics(self, scope: Scope, column: Column, function: str, number: Node) -> dict[str, Metric]:
        metrics = {"known": self._count_known(scope)}
        if (is_no_number := scope.sql.is_no_number(column)) is not None:
            metrics["no_number"] = scope.count(is_no_number)
            number = number if column.family in NUMERIC else nodes.when(nodes.negate(is_no_number), number)
        return metrics | {"value": scope.aggregate(function, number)}

    def _number(self, values: Mapping[str, Any]) -> Any:
        self._require_values(values)
        if count := values.get("no_number"):
            raise CheckError(f"{self.column} is NaN or not a number in {counted(count, 'row')}")
        return as_number(values["value"], f"the {self.check} of {self.column}")


class _Extreme(_NumberCheck):
    def metrics(self, scope: Scope) -> dict[str, Metric]:
        column, function = scope.info.column(self.column), self.check.upper()
        if column.family in TEMPORAL:
            time = scope.aggregate(function, scope.sql.in_time_order(column))
            return {"known": self._count_known(scope), "time": time}
        metrics = self._number_metrics(scope, column, function, scope.sql.as_number(column))
        if column.family not in NUMERIC:
            metrics["time"] = scope.aggregate(function, scope.sql.as_text(column))
            metrics["no_time"] = scope.count(nodes.negate(scope.sql.matches(column, _SORTS_AS_A_TIME)))
        return metrics

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        self._require_values(values)
        if values.get("value") is None and (moment := _as_time(values.get("time"))):
            if count := values.get("no_time"):
                raise CheckError(f"{self.column} is not a time that starts with its year in {counted(count, 'row')}")
            if isinstance(moment, datetime):
                moment = in_zone(moment, scope.info.column(self.column), scope)
            return Reading(moment, values["rows"])
        if "value" not in values:
            raise CheckError(f"the {self.check} of {self.column} is not a time")
        return Reading(self._number(values), values["rows"])


def in_zone(moment: datetime, column: Column, scope: Scope) -> datetime:
    """A zone-less time is in the monitor's zone. Spark sends even those with a zone."""
    is_instant = moment.tzinfo and (column.family is not Family.TIMESTAMP or scope.sql.name == "sqlite")
    return to_zone(moment, scope.at.tzinfo) if is_instant else moment.replace(tzinfo=scope.at.tzinfo)


def _as_time(value: object) -> Value | None:
    if isinstance(value, str) and (moment := parse_time(value)):
        return moment.date() if len(value) <= len("yyyy-mm-dd") else moment
    return value if isinstance(value, date) else None


class Min(_Extreme):
    """The lowest number or the earliest time."""


class Max(_Extreme):
    """The highest number or the latest time."""


class _Total(_NumberCheck):
    def metrics(self, scope: Scope) -> dict[str, Metric]:
        column = scope.info.column(self.column)
        return self._number_metrics(scope, column, "SUM", scope.sql.summable(column))


class Sum(_Total):
    """The column's total."""

    is_additive: ClassVar[bool] = True

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        return Reading(self._number(values) if values["rows"] else 0, values["rows"])


class Avg(_Total):
    """The mean of the column's values."""

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        # Not AVG, which every engine rounds in its own way.
        return Reading(exact(self._number(values)) / int(values["known"]), values["rows"])
