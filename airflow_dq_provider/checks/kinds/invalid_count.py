"""invalid_count."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from sqlglot import exp

from airflow_dq_provider.checks.check import BadRowCheck, Reading, of_rows
from airflow_dq_provider.checks.kinds.formats import Format, breaks_format
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.values import display, parse_number, parse_time
from airflow_dq_provider.rules.dates import has_dates, substitute_dates
from airflow_dq_provider.rules.fields import Keyword, Names, SqlCondition, Text, Texts
from airflow_dq_provider.warehouses.catalog import Column
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node
from airflow_dq_provider.warehouses.sql.standard import NUMERIC, TEMPORAL, Comparison

_LISTED_VALUES = 5


class InvalidCount(BadRowCheck):
    """Rows that break a constraint."""

    columns: Names = ()
    min: Text | None = Field(default=None, description="The lowest valid number or time.")
    max: Text | None = Field(default=None, description="The highest valid number or time.")
    values: Texts | None = Field(default=None, min_length=1, description="The valid values.")
    regex: Text | None = Field(default=None, description="Must match the whole value, minding letter case.")
    format: Annotated[Format, Keyword] | None = None
    condition: SqlCondition | None = Field(
        default=None, description="SQL that valid rows meet. $1 is the first column."
    )
    nulls: Annotated[Literal["valid", "invalid"], Keyword] = "valid"

    @model_validator(mode="after")
    def _require_a_constraint(self) -> Self:
        if not self._constraints() and self.condition is None:
            raise ValueError("invalid_count needs one of min, max, values, regex, format or condition")
        if self._constraints() and not self.columns:
            raise ValueError("'columns' is missing")
        for key, bound in (("min", self.min), ("max", self.max)):
            if bound is not None and parse_number(bound) is None and not (parse_time(bound) or has_dates(bound)):
                raise ValueError(f"{key} must be a number or a time such as 2026-01-31, not '{bound}'")
        low, high = parse_number(self.min or ""), parse_number(self.max or "")
        if low is not None and high is not None and low > high:
            raise ValueError(f"min, {self.min}, is above max, {self.max}")
        return self

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        metrics: dict[str, Metric] = {"value": scope.count(self._is_invalid(scope))}
        if self.condition:
            metrics["unknown"] = scope.count(
                nodes.is_null(scope.condition(self.condition, scope.columns(self.columns)))
            )
        return metrics

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        details = {"unknown": int(values.get("unknown") or 0)} if self.condition else {}
        return Reading(int(values["value"] or 0), values["rows"], details=details)

    def describe(self, reading: Reading) -> str:
        broken = [f"{', '.join(self._constraints())} on {self.subject()}"] if self._constraints() else []
        text = f"{of_rows(reading)} break {' or '.join([*broken, *filter(None, [self.condition])])}"
        return f"{text} (unknown in {display(reading.details.get('unknown', 0))})" if self.condition else text

    def deciding_sql(self) -> str | None:
        return self.condition

    def problem_rows(self, scope: Scope) -> Node:
        return scope.rows(self._is_invalid(scope))

    def measures_cycles_together(self) -> bool:
        return not any(has_dates(text or "") for text in (self.where, self.min, self.max, self.condition))

    def _constraints(self) -> list[str]:
        values = self.values or ()
        listed = ", ".join(values[:_LISTED_VALUES]) + (", …" if len(values) > _LISTED_VALUES else "")
        options = {
            "min": self.min,
            "max": self.max,
            "values": f"[{listed}]" if values else None,
            "regex": self.regex,
            "format": self.format,
        }
        return [f"{key} {text}" for key, text in options.items() if text is not None]

    def _is_invalid(self, scope: Scope) -> Node:
        columns = scope.columns(self.columns)
        faults = [fault for column in columns if self._constraints() for fault in self._faults(column, scope)]
        if self.condition:
            holds = scope.condition(self.condition, columns)
            faults += [nodes.negate(holds), *([nodes.is_null(holds)] if self.nulls == "invalid" else [])]
        return nodes.any_of(faults)

    def _faults(self, column: Column, scope: Scope) -> Iterator[Node]:
        """None but the first is true for NULL."""
        if self.nulls == "invalid":
            yield nodes.is_null(nodes.column(column.name))
        limits: dict[Comparison, str | None] = {exp.LT: self.min, exp.GT: self.max}
        if bounds := {side: substitute_dates(bound, scope.at) for side, bound in limits.items() if bound is not None}:
            yield _is_out_of_range(column, bounds, scope)
        if self.values:
            choices = [scope.literal(value, column) for value in self.values]
            yield nodes.negate(nodes.among(scope.sql.exactly(column), choices))
        if self.regex is not None:
            yield nodes.negate(scope.sql.matches(column, self.regex))
        if self.format:
            yield breaks_format(self.format, column, scope.sql)


def _is_out_of_range(column: Column, bounds: Mapping[Comparison, str], scope: Scope) -> Node:
    sql = scope.sql
    numbers = {side: number for side, bound in bounds.items() if (number := parse_number(bound)) is not None}
    beyond: list[Node]
    if column.family in NUMERIC | TEMPORAL:
        beyond = [side(this=sql.comparable(column), expression=scope.literal(b, column)) for side, b in bounds.items()]
        has_no_place = sql.is_no_number(column) if column.family in NUMERIC else sql.is_no_time(column)
        if sql.nan_is_highest and exp.GT in bounds:
            has_no_place = None  # the upper bound catches it
    elif len(numbers) == len(bounds):
        beyond = [sql.text_beyond(column, side, number) for side, number in numbers.items()]
        has_no_place = sql.is_no_number(column)
    else:
        # Times kept as text sort as text, so long as they are spelt like the bounds.
        beyond = [side(this=sql.as_text(column), expression=sql.text(bound)) for side, bound in bounds.items()]
        shapes = [re.sub(r"\d", "[0-9]", re.sub(r"([+.])", r"[\1]", bound)) + ".*" for bound in bounds.values()]
        has_no_place = nodes.any_of(nodes.negate(sql.matches(column, shape)) for shape in dict.fromkeys(shapes))
    return nodes.any_of(beyond) if has_no_place is None else nodes.when(has_no_place, exp.true(), nodes.any_of(beyond))
