"""What every check defines: its options, its metrics, its value and its problem rows."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar, Self

from pydantic import model_validator

from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import Number, Value, counted, display
from airflow_dq_provider.rules.dates import has_dates
from airflow_dq_provider.rules.rule import Rule
from airflow_dq_provider.warehouses.sql.nodes import Node


@dataclass(frozen=True)
class Reading:
    """A check's value for one group, or for all its rows."""

    value: Value | None  # None until there is an earlier run to compare with
    rows: int | None
    other_rows: int | None = None  # where another table is the baseline
    details: Mapping[str, Any] = field(default_factory=dict)
    memory: Mapping[str, Any] | None = None  # for a check that `remembers`

    @property
    def whole(self) -> int:
        """What `value` is a share of."""
        return (self.rows if self.other_rows is None else self.other_rows) or 0


class NoRowsError(CheckError):
    """There is nothing to take the value from."""


class Check(Rule):
    # Whether a scope without rows leaves nothing to check.
    needs_rows: ClassVar[bool] = True
    # Whether it is 0 over no rows, so that a group that is not there has a value.
    is_additive: ClassVar[bool] = True
    # Whether `where` and `group_by` apply.
    reads_rows: ClassVar[bool] = True
    may_be_negative: ClassVar[bool] = False

    @model_validator(mode="after")
    def _refuse_unused_keys(self) -> Self:
        if not self.reads_rows and (self.where or self.group_by):
            raise ValueError(f"{self.check} takes no '{'where' if self.where else 'group_by'}'")
        return self

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        """Name what to measure. `rows` is measured for every check that needs rows."""
        raise NotImplementedError

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        """Work out one group's value from its metrics. A metric that has no row for the group is None."""
        return Reading(int(values["value"] or 0), values.get("rows"))

    def describe(self, reading: Reading) -> str:
        return f"{self.check} is {self.shown(reading.value)}"

    def remarks(self, scope: Scope) -> str | None:
        """What to add to the result's message."""
        return None

    def deciding_sql(self) -> str | None:
        """The user's own SQL that the value comes from, other than `where`."""
        return None

    def problem_rows(self, scope: Scope) -> Node | None:
        return None

    def measures_cycles_together(self) -> bool:
        """Whether one query, grouped by partition, can measure many cycles."""
        return not has_dates(self.where or "")

    def can_measure_the_past(self) -> bool:
        return True

    def remembers(self) -> bool:
        """Whether it compares with its last accepted run's `Reading.memory`."""
        return False

    def shown(self, value: Value | None) -> str:
        return display(value)

    def subject(self) -> str:
        return ", ".join(self.checked_columns())

    def metric_identity(self) -> str:
        """What history is kept by: the options that decide the value, and no name or threshold."""
        options = (type(self).model_fields.keys() - Rule.model_fields.keys() - {"rows_sql"}) | {"where", "group_by"}
        chosen = self.model_dump(include=options, exclude_defaults=True, warnings=False)
        return json.dumps([self.check, chosen], sort_keys=True, default=str)


class BadRowCheck(Check):
    """Counts rows that should not be there."""

    default_expect: ClassVar[str | None] = "value = 0"
    has_share: ClassVar[bool] = True
    has_problem_rows: ClassVar[bool] = True


def as_number(value: object, what: str) -> Number:
    """Refuse anything but a finite number."""
    if value is None:
        raise CheckError(f"{what} is NULL")
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | Fraction):
        kind = {str: "text", bool: "true or false"}.get(type(value), type(value).__name__)
        raise CheckError(f"{what} is {kind}, not a number")
    if not isinstance(value, int) and not math.isfinite(value):
        raise CheckError(f"{what} is {value}, not a finite number")
    return value


def of_rows(reading: Reading) -> str:
    return f"{display(reading.value)} of {counted(reading.rows, 'row')}"
