"""min, max, sum and avg."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, ClassVar

from airflow_dq_provider.checks.check import Check, NoRowsError, Reading, as_number
from airflow_dq_provider.checks.kinds.text_numbers import read_text_metrics, text_metrics
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import Number, Value, counted, exact, parse_time, to_zone
from airflow_dq_provider.rules.fields import Text
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node
from airflow_dq_provider.warehouses.sql.standard import NUMERIC, TEMPORAL

_SORTS_AS_A_TIME = "[0-9]{4}[-/]?[0-9]{2}[-/]?[0-9]{2}.*"
# As PostgreSQL sends them. DuckDB's driver gives the same times.
ENDS_OF_TIME = {"infinity": datetime.max, "-infinity": datetime.min}


class ColumnCheck(Check):
    """A value taken from one column, which needs at least one value in it."""

    is_additive: ClassVar[bool] = False
    may_be_negative: ClassVar[bool] = True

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
    function: ClassVar[str]

    def _number_metrics(self, scope: Scope, column: Column) -> dict[str, Metric]:
        metrics = {"known": self._count_known(scope)}
        if (is_no_number := scope.sql.is_no_number(column)) is not None:
            metrics["no_number"] = scope.count(is_no_number)
            if column.family not in NUMERIC:
                return metrics | text_metrics(self.function, column, nodes.negate(is_no_number), scope)
        number = scope.sql.summable(column) if self.function == "SUM" else scope.sql.as_number(column)
        return metrics | {"value": scope.aggregate(self.function, number)}

    def _number(self, values: Mapping[str, Any]) -> Number:
        self._require_values(values)
        if count := values.get("no_number"):
            raise CheckError(f"{self.column} is NaN or not a number in {counted(count, 'row')}")
        what = f"the {self.check} of {self.column}"
        return as_number(values["value"], what) if "value" in values else read_text_metrics(self.function, values, what)


class _Extreme(_NumberCheck):
    def metrics(self, scope: Scope) -> dict[str, Metric]:
        column = scope.info.column(self.column)
        if column.family in NUMERIC:
            return self._number_metrics(scope, column)
        if column.family in TEMPORAL:
            time = scope.aggregate(self.function, in_time_order(column, scope))
            return {"known": self._count_known(scope), "time": time}
        return self._number_metrics(scope, column) | {
            "time": scope.aggregate(self.function, _in_one_spelling(column, scope)),
            "no_time": scope.count(nodes.negate(scope.sql.matches(column, _SORTS_AS_A_TIME))),
        }

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        self._require_values(values)
        column = scope.info.column(self.column)
        has_no_numbers = column.family in TEMPORAL or values.get("no_number") == values["known"]
        if has_no_numbers and (moment := _as_time(values.get("time"))):
            if count := values.get("no_time"):
                raise CheckError(f"{self.column} is not a time that starts with its year in {counted(count, 'row')}")
            if isinstance(moment, datetime):
                moment = in_zone(moment, column, scope)
            return Reading(moment, values["rows"])
        if column.family in TEMPORAL:
            raise CheckError(f"the {self.check} of {self.column} is not a time")
        return Reading(self._number(values), values["rows"])


def in_time_order(column: Column, scope: Scope) -> Node:
    return _in_one_spelling(column, scope) if column.family is Family.TEXT else scope.sql.in_time_order(column)


def _in_one_spelling(column: Column, scope: Scope) -> Node:
    """As they stand, 2026/01/02 would sort after 2026-03-01, and T08:00 after 09:00."""
    text = scope.sql.text
    dashed = nodes.call("REPLACE", scope.sql.as_text(column), text("/"), text("-"))
    return nodes.call("REPLACE", dashed, text("T"), text(" "))


def in_zone(moment: datetime, column: Column, scope: Scope) -> datetime:
    """A zone-less time is in the monitor's zone. Spark sends even those with a zone."""
    is_instant = moment.tzinfo and (column.family is not Family.TIMESTAMP or scope.sql.name == "sqlite")
    return to_zone(moment, scope.at.tzinfo) if is_instant else moment.replace(tzinfo=scope.at.tzinfo)


def _as_time(value: object) -> Value | None:
    value = ENDS_OF_TIME.get(str(value), value)
    if isinstance(value, str) and (moment := parse_time(value)):
        return moment.date() if len(value) <= len("yyyy-mm-dd") else moment
    return value if isinstance(value, date) else None


class Min(_Extreme):
    """The lowest number or the earliest time."""

    function: ClassVar[str] = "MIN"


class Max(_Extreme):
    """The highest number or the latest time."""

    function: ClassVar[str] = "MAX"


class _Total(_NumberCheck):
    function: ClassVar[str] = "SUM"

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        return self._number_metrics(scope, scope.info.column(self.column))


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
