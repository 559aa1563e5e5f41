"""orphan_count."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator
from sqlglot import exp

from airflow_dq_provider.checks.check import BadRowCheck, Reading, of_rows
from airflow_dq_provider.checks.kinds.other import OtherTable
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.rules.fields import Names
from airflow_dq_provider.warehouses.catalog import Column
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node
from airflow_dq_provider.warehouses.sql.standard import NUMERIC, TEMPORAL

_OWN, _OTHER = "dq_own", "dq_other"


class OrphanCount(BadRowCheck):
    """Rows whose key, free of NULLs, is missing from another table."""

    columns: Names = Field(min_length=1)
    other: OtherTable

    @model_validator(mode="after")
    def _require_matching_keys(self) -> Self:
        if self.other.columns and len(self.other.columns) != len(self.columns):
            raise ValueError(f"'columns' has {len(self.columns)} names and other's has {len(self.other.columns)}")
        return self

    def metrics(self, scope: Scope) -> dict[str, Metric]:
        needed = dict.fromkeys(scope.columns([*self.group_by, *self.columns]))
        groups = [scope.sql.group_key(column, _OWN) for column in scope.columns(self.group_by)]
        query = self._orphans(
            scope, [nodes.column(column.name) for column in needed], [*groups, nodes.count_rows()], groups
        )
        return {"value": scope.query(query, () if self._has_index(scope) else scope.sql.join_flags)}

    def describe(self, reading: Reading) -> str:
        return f"{of_rows(reading)} have no match for {self.subject()} in {self.other.table}"

    def problem_rows(self, scope: Scope) -> Node:
        return self._orphans(scope, scope.every_column(), scope.every_column(_OWN))

    def measures_cycles_together(self) -> bool:
        return False

    def _has_index(self, scope: Scope) -> bool:
        warehouse, info = scope.tables.find(self.other.table)
        theirs = [info.column(name) for name in self.other.columns or self.columns]
        is_same_type = [c.family for c in theirs] == [c.family for c in scope.columns(self.columns)]
        keys = scope.tables.unique_keys(warehouse, info)
        return is_same_type and any(key.columns <= {column.name for column in theirs} for key in keys)

    def _orphans(self, scope: Scope, taken: list[Node], returned: list[Node], groups: Sequence[Node] = ()) -> Node:
        """An anti-join, since NOT IN finds nothing once the other table holds a NULL."""
        other = self.other.open(scope, Partition())
        pairs = zip(scope.columns(self.columns), other.columns(self.other.columns or self.columns), strict=True)
        keys, matches = [], []
        for position, (own, theirs) in enumerate(pairs):
            if _compare_exactly(own, theirs):
                own_key, their_key = nodes.column(own.name, _OWN), nodes.column(theirs.name)
            else:
                own_key, their_key = scope.sql.as_text(own, _OWN), scope.sql.as_text(theirs)
            keys.append(nodes.alias(their_key, f"dq_key{position}"))
            matches.append(nodes.equals(own_key, nodes.column(f"dq_key{position}", _OTHER)))
        known = nodes.select(keys, other.table, other.kept)
        join = exp.Join(this=nodes.subquery(known, _OTHER), side="LEFT", on=nodes.every(matches))
        unmatched = None
        if scope.sql.spells_anti_joins:
            join.set("kind", "ANTI")
        else:
            unmatched = nodes.is_null(nodes.column("dq_key0", _OTHER))
            if not scope.sql.plans_anti_joins:
                known.set("distinct", exp.Distinct())
        rows = nodes.subquery(nodes.select(taken, scope.table, scope.kept_without_nulls(self.columns)), _OWN)
        query = nodes.select(returned, rows, unmatched, groups)
        query.set("joins", [join])
        return query


def _compare_exactly(own: Column, theirs: Column) -> bool:
    """Engines compare a number with text as doubles, in which long keys run together."""
    families = {own.family, theirs.family}
    return len(families) == 1 or families <= NUMERIC or families <= TEMPORAL
