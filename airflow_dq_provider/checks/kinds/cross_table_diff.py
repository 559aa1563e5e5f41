"""cross_table_diff."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.diff.across import differences_across
from airflow_dq_provider.checks.diff.sides import Differences, Side, pair_up
from airflow_dq_provider.checks.diff.within import differences_within, differing_keys
from airflow_dq_provider.checks.kinds.other import OtherTable
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.values import counted, display, parse_number
from airflow_dq_provider.rules.fields import Names, Text
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node


class ComparedTable(OtherTable):
    conn_id: Text | None = None
    keys: Names = ()


class CrossTableDiff(Check):
    """The difference between two tables' row counts or, with `keys`, between their rows."""

    default_expect: ClassVar[str | None] = "value = 0"
    has_share: ClassVar[bool] = True
    has_own_baseline: ClassVar[bool] = True
    has_problem_rows: ClassVar[bool] = True

    other: ComparedTable
    keys: Names = Field(default=(), description="Compare row by row, matching on these columns.")
    columns: Names = Field(default=(), description="The columns to compare. Default: all that both tables have.")
    tolerance: Text | None = Field(default=None, description="Numbers this near to each other are equal.")

    @model_validator(mode="after")
    def _require_matching_options(self) -> Self:
        if not self.keys and (
            self.columns or self.other.columns or self.other.keys or self.tolerance or self.keep_rows
        ):
            raise ValueError("columns, tolerance and keep_rows need 'keys'")
        for key, own, other in (("keys", self.keys, self.other.keys), ("columns", self.columns, self.other.columns)):
            if other and len(own) != len(other):
                raise ValueError(f"'{key}' has {len(own)} names and other's has {len(other)}")
        if self.tolerance is not None and ((number := parse_number(self.tolerance)) is None or number < 0):
            raise ValueError(f"tolerance must be a number of 0 or more, not '{self.tolerance}'")
        return self

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        other = self._other_scope(scope)
        if not self.keys:
            return {"other_rows": other.count_all}
        compare = differences_within if other.warehouse is scope.warehouse else differences_across
        return {"other_rows": other.count_all, "differences": compare(*self._sides(scope, other))}

    def read(self, values: Mapping[str, Any], scope: Scope) -> Reading:
        rows, other_rows = values["rows"], int(values["other_rows"] or 0)
        # An empty side is often a partition that the other table spells in another way.
        details = {} if other_rows else {"other_partition": str(self._other_scope(scope).partition)}
        if not self.keys:
            return Reading(abs(rows - other_rows), rows, other_rows, details)
        found = values["differences"] or Differences()
        return Reading(sum(found), rows, other_rows, found._asdict() | details)

    def remarks(self, scope: Scope) -> str | None:
        if not self.keys or self.columns:
            return None
        other = self._other_scope(scope)
        here, there = self._value_names(scope, other)
        levels = {level.column for side in (scope, other) for level in side.partition.levels}
        reasons = {
            "only one table has them": (set(here) ^ set(there)) - levels,
            "the partitions differ in them": _differing_levels(scope, other) & set(here) & set(there),
        }
        texts = (f"not compared, since {why}: {', '.join(sorted(names))}" for why, names in reasons.items() if names)
        return "; ".join(texts) or None

    def describe(self, reading: Reading) -> str:
        text = f"{counted(reading.rows, 'row')} here and {display(reading.other_rows or 0)} in {self.other.table}"
        text = " ".join(filter(None, [text, reading.details.get("other_partition")]))
        if not self.keys:
            return f"{text} differ by {display(reading.value)}" if reading.value else text
        return f"{text}: {', '.join(f'{display(reading.details.get(kind, 0))} {kind}' for kind in Differences._fields)}"

    def problem_rows(self, scope: Scope) -> Node | None:
        other = self._other_scope(scope)
        is_one_query = self.keys and other.warehouse is scope.warehouse
        return nodes.verbatim(differing_keys(*self._sides(scope, other))) if is_one_query else None

    def checked_columns(self) -> tuple[str, ...]:
        return (*self.keys, *self.columns)

    def subject(self) -> str:
        return self.other.table

    def measures_cycles_together(self) -> bool:
        return False

    def _other_scope(self, scope: Scope) -> Scope:
        warehouse, info = scope.tables.find(self.other.table, self.other.conn_id)
        names = {column.name.lower() for column in info.columns}
        shared = scope.partition if all(level.column in names for level in scope.partition.levels) else Partition()
        flags = scope.flags if warehouse is scope.warehouse else ()
        return self.other.open(scope, shared, self.other.conn_id).narrowed(None, self.group_by, flags)

    def _sides(self, own: Scope, other: Scope) -> tuple[Side, Side]:
        here, there = self._value_names(own, other)
        comparable = set(there) - _differing_levels(own, other)
        values = self.columns or [name for name in here if name in comparable]
        groups = pair_up(own.columns(self.group_by), other.columns(self.group_by), own.at)
        keys = pair_up(own.columns(self.keys), other.columns(self.other.keys or self.keys), own.at)
        compared = pair_up(own.columns(values), other.columns(self.other.columns or values), own.at)
        tolerance = Decimal(self.tolerance or 0)
        return Side(own, groups[0], keys[0], compared[0], tolerance), Side(
            other, groups[1], keys[1], compared[1], tolerance
        )

    def _value_names(self, own: Scope, other: Scope) -> tuple[list[str], list[str]]:
        """Each table's columns, but for its keys."""
        here, there = (
            [name for column in scope.info.columns if (name := column.name.lower()) not in set(map(str.lower, keys))]
            for scope, keys in ((own, self.keys), (other, self.other.keys or self.keys))
        )
        return here, there


def _differing_levels(own: Scope, other: Scope) -> set[str]:
    """The columns for which each side's partition names another value."""
    theirs = {level.column: level for level in other.partition.levels}
    return {level.column for level in own.partition.levels if theirs.get(level.column, level) != level}
