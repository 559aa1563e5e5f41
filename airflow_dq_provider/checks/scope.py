"""The rows that a rule is about, and the means to ask about them."""

import re
from calendar import monthrange
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from airflow_dq_provider.checks.metrics import Aggregate, Query, Scan
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import EVERY_VALUE, Level, Partition
from airflow_dq_provider.model.values import parse_time
from airflow_dq_provider.rules.dates import substitute_dates
from airflow_dq_provider.rules.sql_text import bind_columns, clean_condition, substitute_table
from airflow_dq_provider.warehouses.catalog import Column, Family, TableInfo
from airflow_dq_provider.warehouses.partitions import counts_up
from airflow_dq_provider.warehouses.sql import SQL, Sql, nodes
from airflow_dq_provider.warehouses.sql.nodes import Node
from airflow_dq_provider.warehouses.sql.standard import TEMPORAL

if TYPE_CHECKING:
    from airflow_dq_provider.checks.tables import Tables
    from airflow_dq_provider.warehouses.base import Warehouse

_MOST_LISTED_VALUES = 1000
_MONTH = re.compile(r"([0-9]{4})[-/]?(0[1-9]|1[0-2])")


class PartitionValueError(CheckError):
    """The partition's value cannot be one of its column's."""


@dataclass(frozen=True)
class Scope:
    """A table's partition, less what `where` leaves out, and then narrowed and grouped for one rule."""

    tables: "Tables"
    warehouse: "Warehouse"
    info: TableInfo
    at: datetime
    partition: Partition
    where: Node | None = None
    rule_where: Node | None = None
    groups: tuple[Node, ...] = ()
    flags: tuple[str, ...] = ()
    accepted: Mapping[str, Any] | None = None  # what the rule's last accepted run remembered

    @classmethod
    def open(
        cls,
        tables: "Tables",
        table: str,
        at: datetime,
        partitions: Sequence[Partition],
        where: str | None,
        conn_id: str | None = None,
    ) -> "Scope":
        """With several partitions, which must not overlap, the first group is a partition's position."""
        scope = cls(tables, *tables.find(table, conn_id), at, partitions[0])
        filters = [nodes.all_of(*map(scope._level_filter, partition.levels)) for partition in partitions]
        present = [condition for condition in filters if condition is not None]
        kept = nodes.all_of(_any_partition(present) if present else None, scope.condition(where) if where else None)
        # As text, because some engines read a number in GROUP BY as a column's position.
        cases = [exp.If(this=condition, true=scope.sql.text(str(n))) for n, condition in enumerate(present)]
        groups = (scope.rendered(exp.Case(ifs=cases)),) if len(partitions) > 1 else ()
        return replace(scope, where=kept and scope.rendered(nodes.paren(kept)), groups=groups)

    def narrowed(self, where: str | None, group_by: Sequence[str], flags: tuple[str, ...]) -> "Scope":
        if not (where or group_by or flags):
            return self
        return replace(
            self,
            rule_where=self.condition(where) if where else None,
            groups=(*self.groups, *map(self.sql.group_key, self.columns(group_by))),
            flags=flags,
        )

    @property
    def sql(self) -> Sql:
        return SQL[self.warehouse.dialect]

    @property
    def table(self) -> Node:
        return nodes.table(self.info.parts)

    @property
    def kept(self) -> Node | None:
        """The filter for the rule's own rows."""
        return nodes.all_of(self.where, self.rule_where)

    def kept_without_nulls(self, names: Iterable[str]) -> Node | None:
        return nodes.all_of(self.kept, *(nodes.not_null(nodes.column(column.name)) for column in self.columns(names)))

    def every_column(self, table: str | None = None) -> list[Node]:
        return [nodes.column(column.name, table) for column in self.info.columns]

    def columns(self, names: Iterable[str]) -> list[Column]:
        return [self.info.column(name) for name in names]

    def condition(self, text: str, columns: Sequence[Column] = ()) -> Node:
        """A user's condition, as typed but for its variables and `$1`."""
        try:
            sql = clean_condition(self.filled_in(text), self.sql.name)
            if columns:
                sql = bind_columns(sql, self.sql.name, [self.sql.render(nodes.column(c.name)) for c in columns])
        except ValueError as error:
            raise CheckError(str(error)) from None
        return nodes.paren(nodes.verbatim(self.sql.unambiguous(sql)))

    def filled_in(self, text: str) -> str:
        """A user's SQL with its date expressions and `${tableName}` replaced. Raises ValueError."""
        dated = substitute_dates(text, self.at)
        return substitute_table(dated, self.sql.name, self.sql.render(self.table), self.tables.own_name)

    def literal(self, value: str, column: Column) -> Node:
        return self.sql.literal(value, column, self.at.tzinfo)

    def rendered(self, node: Node) -> Node:
        """The same SQL as one leaf, so that using it many times costs nothing."""
        return nodes.verbatim(self.sql.render(node))

    def count(self, condition: Node | None = None) -> Aggregate:
        """How many of the rule's rows meet the condition."""
        if condition is None and self.rule_where is None:
            return self.count_all
        return self._aggregate(self.sql.count_rows(self.rule_where, condition))

    @cached_property
    def count_all(self) -> Aggregate:
        """How many rows there are before the rule's own `where`."""
        return self._aggregate(nodes.count_rows())

    def aggregate(self, function: str, value: Node) -> Aggregate:
        return self._aggregate(nodes.call(function, nodes.when(self.rule_where, value)))

    def query(self, query: Node, tuning: tuple[str, ...] = ()) -> Query:
        """`tuning` holds flags that suit this query. The rule's own override them."""
        return Query(self.warehouse, self.sql.render(query), (*tuning, *self.flags))

    def rows(self, condition: Node | None = None) -> exp.Select:
        """A query for those of the rule's rows that meet the condition."""
        narrowed = self.rule_where if condition is None else nodes.when(self.rule_where, condition)
        return nodes.select([exp.Star()], self.table, nodes.all_of(self.where, narrowed))

    def _aggregate(self, expression: Node) -> Aggregate:
        return Aggregate(self._scan, self.sql.render(expression))

    @cached_property
    def _scan(self) -> Scan:
        render = self.sql.render
        where = None if self.where is None else render(self.where)
        return Scan(self.warehouse, render(self.table), where, tuple(map(render, self.groups)), self.flags)

    def _level_filter(self, level: Level) -> Node | None:
        column = self.info.column(level.column)
        if level.value == EVERY_VALUE:
            return self.sql.every_partition(column)
        if column.family in TEMPORAL:
            level = _in_days(level)
        value, last = self.sql.comparable(column), level.last or level.value
        try:
            start, end = self.literal(level.value, column), self.literal(last, column)
        except CheckError as error:
            raise PartitionValueError(str(error)) from None
        if column.family in {Family.TIMESTAMP, Family.TIMESTAMP_TZ} and (period := _period(last)):
            before = (
                None if period == datetime.max else exp.LT(this=value, expression=self.literal(str(period), column))
            )
            return nodes.all_of(exp.GTE(this=value, expression=start), before)
        if level.last is None:
            return nodes.equals(value, start)
        if column.family is Family.TEXT and counts_up(level):
            numbers = range(int(level.value), int(last) + 1)
            if not 0 < len(numbers) <= _MOST_LISTED_VALUES:
                raise CheckError(f"{level} on a text column must span 1 to {_MOST_LISTED_VALUES:,} values")
            # A table may spell an hour 3 or 03, however the range does.
            texts = (str(number).zfill(width) for number in numbers for width in (1, 2, len(last)))
            return nodes.among(value, map(self.sql.text, dict.fromkeys(texts)))
        return exp.Between(this=value, low=start, high=end)


def _any_partition(filters: Sequence[Node]) -> Node:
    """Engines look a value up in a list, but try each branch of an OR."""
    if len(filters) > 1 and all(isinstance(one, exp.EQ) and one.this == filters[0].this for one in filters):
        return nodes.among(filters[0].this, [one.expression for one in filters])
    return nodes.any_of(filters)


def _period(text: str) -> datetime | None:
    """Where the day, hour or minute that `text` names ends: on a timestamp column it means all of it."""
    lengths = {8: timedelta(days=1), 10: timedelta(hours=1), 12: timedelta(minutes=1)}
    start, length = parse_time(text), lengths.get(sum(map(str.isdecimal, text)))
    return start + min(length, datetime.max - start.replace(tzinfo=None)) if start and length else None


def _in_days(level: Level) -> Level:
    """On a column of times, a month means all its days."""
    first, last = _MONTH.fullmatch(level.value), _MONTH.fullmatch(level.last or level.value)
    if not (first and last):
        return level
    _, days = monthrange(int(last[1]), int(last[2]))
    return Level(level.column, f"{first[1]}-{first[2]}-01", f"{last[1]}-{last[2]}-{days}")
