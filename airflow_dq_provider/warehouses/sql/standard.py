"""The SQL that most engines share. `dialects` holds what each does otherwise."""

import re
from collections.abc import Sequence
from datetime import datetime, time, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import ClassVar

from sqlglot import Dialect, exp

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import NUMBER_PATTERN, parse_number, parse_time, to_zone
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node

NUMERIC = {Family.INTEGER, Family.DECIMAL, Family.FLOAT}
TEMPORAL = {Family.DATE, Family.TIMESTAMP, Family.TIMESTAMP_TZ}
Comparison = type[exp.LT] | type[exp.GT]
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LEADING_FLAGS = re.compile(r"(\(\?[a-z]+\))?(.*)", re.DOTALL)


def _named(groups: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """Return the groups with names, and those names for an outer query."""
    names = [f"dq_group{position}" for position in range(len(groups))]
    return list(map(nodes.alias, groups, names)), list(map(nodes.verbatim, names))


class Sql:
    name: ClassVar[str]
    text_type = "VARCHAR"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP"
    whole_value_pattern = r"{flags}\A(?:{pattern})\z"  # `$` would also match before a final line break
    sums_can_overflow = False
    plans_anti_joins = False  # whether it makes one of an outer join that keeps only the rows without a match
    spells_anti_joins = False  # whether it has LEFT ANTI JOIN
    nan_is_highest = False
    pads_char = False  # whether the text of a CHAR(n) ends in spaces
    join_flags: tuple[str, ...] = ()  # for a join that no index serves
    surplus_flags: tuple[str, ...] = ()  # for `count_surplus`

    @cached_property
    def _dialect(self) -> Dialect:
        return Dialect.get_or_raise(self.name)

    def render(self, node: Node) -> str:
        return self._dialect.generate(node)

    def unambiguous(self, sql: str) -> str:
        """A user's condition or query, in a form that the engine cannot misread."""
        return sql

    def text(self, value: str) -> Node:
        return exp.Literal.string(value)

    def number(self, value: Decimal) -> Node:
        return nodes.verbatim(format(value, "f"))

    def literal(self, value: str, column: Column, zone: tzinfo | None = None) -> Node:
        """Return what the user typed as a value of the column's type."""
        if column.family in NUMERIC and (number := parse_number(value)) is not None:
            return self.float_literal(number, column) if column.family is Family.FLOAT else self.number(number)
        if column.family in TEMPORAL and (moment := parse_time(value)) is not None:
            return self.time_literal(moment, column, zone)
        if column.family is Family.BOOLEAN and value.lower() in _BOOLEANS:
            return exp.Boolean(this=_BOOLEANS[value.lower()])
        if column.family in {Family.TEXT, Family.OTHER}:
            return self.text(value.lower() if column.type == "uuid" and self.name != "sqlite" else value)
        raise CheckError(f"'{value}' is not a value of {column.name}'s type, {column.type}")

    def float_literal(self, value: Decimal, column: Column) -> Node:
        # A stored 0.1 of four bytes is not the 0.1 of eight.
        return nodes.cast(self.text(str(value)), column.type)

    def time_literal(self, moment: datetime, column: Column, zone: tzinfo | None) -> Node:
        if column.family is Family.TIMESTAMP_TZ:
            return self.instant_literal(moment if moment.tzinfo else moment.replace(tzinfo=zone))
        if moment.tzinfo:
            moment = to_zone(moment, zone).replace(tzinfo=None)
        if column.family is Family.DATE and moment.time() == time():
            return nodes.cast(self.text(moment.date().isoformat()), "DATE")
        return nodes.cast(self.text(moment.isoformat(" ")), self.timestamp_type)

    def instant_literal(self, moment: datetime) -> Node:
        return nodes.cast(self.text(moment.isoformat(" ")), f"{self.timestamp_type} WITH TIME ZONE")

    def plain(self, column: Column, table: str | None = None) -> Node:
        """The column's value without what its type adds for display, such as padding."""
        value = nodes.column(column.name, table)
        is_padded = self.pads_char and column.family is Family.TEXT and column.type.startswith("char(")
        return nodes.call("RTRIM", nodes.cast(value, self.text_type)) if is_padded else value

    def as_text(self, column: Column, table: str | None = None) -> Node:
        value = self.plain(column, table)
        return value if column.family is Family.TEXT else nodes.cast(value, self.text_type)

    def group_key(self, column: Column, table: str | None = None) -> Node:
        """Minds letter case. Under a case-blind collation, two queries could each spell a group in their own way."""
        return self.plain(column, table)

    def comparable(self, column: Column) -> Node:
        """The column in the form that `literal` compares with."""
        if column.family is Family.TEXT:
            return nodes.column(column.name)  # bare, so that partitions are pruned
        return self.as_text(column) if column.family is Family.OTHER else self.plain(column)

    def exactly(self, column: Column) -> Node:
        """Like `comparable`, but minding letter case whatever the column's collation."""
        return self.comparable(column)

    def in_time_order(self, column: Column) -> Node:
        """A column of times, in a form whose MIN and MAX are the earliest and the latest."""
        return nodes.column(column.name)

    def matches(self, column: Column, pattern: str) -> Node:
        """Whether the whole value matches, minding letter case."""
        parts = _LEADING_FLAGS.fullmatch(pattern)
        assert parts
        whole = self.whole_value_pattern.format(flags=parts[1] or "", pattern=parts[2])
        return self.search(self.as_text(column), self.text(whole))

    def search(self, value: Node, pattern: Node) -> Node:
        return exp.RegexpLike(this=value, expression=pattern)

    def is_nan(self, value: Node) -> Node | None:
        return nodes.equals(value, nodes.cast(self.text("NaN"), self.double_type))

    def is_no_number(self, column: Column) -> Node | None:
        """True for NaN and for text that is no number. None where the column cannot hold either."""
        if column.family not in NUMERIC:
            return nodes.negate(self.matches(column, f" *{NUMBER_PATTERN} *"))
        return self.is_nan(nodes.column(column.name)) if column.family is Family.FLOAT else None

    def is_no_time(self, column: Column) -> Node | None:
        """None where a column of times can hold nothing else."""
        return None

    def as_number(self, column: Column) -> Node:
        """Only for rows where `is_no_number` is false."""
        if column.family in NUMERIC:
            return self.plain(column)
        return nodes.cast(nodes.call("TRIM", self.as_text(column)), self.double_type)

    def text_beyond(self, column: Column, comparison: Comparison, bound: Decimal) -> Node:
        """Compare numeric text with a bound: as doubles and, where those tie, as decimals."""
        rough, rough_bound = self.as_number(column), nodes.cast(self.text(str(bound)), self.double_type)
        scale = min(30, max(0, 36 - max(0, bound.adjusted())))
        fine = nodes.cast(nodes.call("TRIM", self.as_text(column)), f"DECIMAL(38, {scale})")
        return nodes.when(
            nodes.equals(rough, rough_bound),
            comparison(this=fine, expression=self.number(bound)),
            comparison(this=rough, expression=rough_bound),
        )

    def summable(self, column: Column) -> Node:
        if column.family is Family.FLOAT:
            return nodes.cast(nodes.column(column.name), self.double_type)
        if column.family is Family.INTEGER and self.sums_can_overflow:
            return nodes.cast(nodes.column(column.name), "DECIMAL(38, 0)")
        return self.as_number(column)

    def count_rows(self, kept: Node | None, condition: Node | None) -> Node:
        """Count the kept rows that meet the condition, which is tried on no other row."""
        return nodes.count_rows(kept, condition)

    def count_keys(self, keys: Sequence[Column], groups: Sequence[Node], source: Node, where: Node | None) -> Node:
        """Return a query for each group's number of distinct keys. NULLs are equal to each other."""
        named, names = _named(groups)
        by = [*groups, *(nodes.column(key.name) for key in keys)]
        distinct = nodes.select(named or [nodes.alias(nodes.integer(1), "dq_one")], source, where, by)
        return nodes.select([*names, nodes.count_rows()], nodes.subquery(distinct, "dq_keys"), group_by=names)

    def count_surplus(self, keys: Sequence[Column], groups: Sequence[Node], source: Node, where: Node | None) -> Node:
        """Return a query for each group's rows less its distinct keys. A group without any may be left out."""
        named, names = _named(groups)
        # The table's own equality decides, for the groups too.
        by = [*map(nodes.bare, groups), *(nodes.column(key.name) for key in keys)]
        repeated = nodes.repeated([*named, nodes.alias(nodes.count_rows(), "dq_copies")], source, where, by)
        surplus = nodes.call("SUM", exp.Sub(this=nodes.verbatim("dq_copies"), expression=nodes.integer(1)))
        return nodes.select([*names, surplus], nodes.subquery(repeated, "dq_keys"), group_by=names)

    def every_partition(self, column: Column) -> Node | None:
        """The filter for `*`."""
        return None
