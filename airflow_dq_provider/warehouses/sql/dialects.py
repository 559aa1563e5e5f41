"""Where each engine departs from `standard.Sql`."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, time, tzinfo
from decimal import Decimal

from sqlglot import exp

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import to_zone
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node
from airflow_dq_provider.warehouses.sql.standard import NUMERIC, TEMPORAL, Comparison, Sql


def _fits_bigint(value: Decimal) -> bool:
    return value.as_tuple().exponent == 0 and abs(value) < 2**63


def _surplus_of_one_column(
    keys: Sequence[Column], groups: Sequence[Node], source: Node, where: Node | None
) -> Node | None:
    """For one fixed-width column, counting distinct values is quicker than grouping. None for any other key."""
    if len(keys) > 1 or keys[0].family not in NUMERIC | TEMPORAL or any(nodes.bare(g) is not g for g in groups):
        return None
    key = nodes.column(keys[0].name)
    distinct = nodes.call("COUNT", exp.Distinct(expressions=[key]))
    nulls = nodes.call("LEAST", nodes.count_rows(nodes.is_null(key)), nodes.integer(1))
    surplus = exp.Sub(this=exp.Sub(this=nodes.count_rows(), expression=distinct), expression=nulls)
    return nodes.select([*groups, surplus], source, where, groups)


class PostgresSql(Sql):
    name = "postgres"
    text_type = "TEXT"
    double_type = "DOUBLE PRECISION"
    whole_value_pattern = "{flags}^(?:{pattern})$"
    plans_anti_joins = True
    nan_is_highest = True
    # Statistics are stale just after a load, and a loop planned for one row would run for millions.
    join_flags = surplus_flags = ("SET enable_nestloop = off",)
    _REGEX_PART = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\.", re.DOTALL)

    def plain(self, column: Column, table: str | None = None) -> Node:
        value = super().plain(column, table)
        return nodes.cast(value, "NUMERIC") if column.type == "money" else value

    def as_text(self, column: Column, table: str | None = None) -> Node:
        # Also for text: citext ignores case, and char(n) is padded.
        value = self.plain(column, table)
        return value if column.type == "text" else nodes.cast(value, "TEXT")

    def group_key(self, column: Column, table: str | None = None) -> Node:
        is_loose = re.match(r"citext|bpchar|character\(", column.type)
        return self.as_text(column, table) if is_loose else self.plain(column, table)

    def exactly(self, column: Column) -> Node:
        if column.family is not Family.TEXT:
            return self.comparable(column)
        return exp.Collate(this=self.as_text(column), expression=nodes.verbatim('"C"'))

    def matches(self, column: Column, pattern: str) -> Node:
        # As on the other engines: `\b` is a word's edge, and `.` is no line break.
        spelling = {r"\b": r"\y", r"\B": r"\Y", r"\z": r"\Z", ".": "." if pattern.startswith("(?s)") else r"[^\n]"}
        return super().matches(column, self._REGEX_PART.sub(lambda part: spelling.get(part[0], part[0]), pattern))

    def is_no_number(self, column: Column) -> Node | None:
        if column.family is Family.DECIMAL:
            return nodes.equals(self.plain(column), self.text("NaN"))
        return super().is_no_number(column)

    def as_number(self, column: Column) -> Node:
        return self.plain(column) if column.family in NUMERIC else nodes.cast(self.as_text(column), "NUMERIC")

    def text_beyond(self, column: Column, comparison: Comparison, bound: Decimal) -> Node:
        return comparison(this=self.as_number(column), expression=self.number(bound))

    def count_rows(self, kept: Node | None, condition: Node | None) -> Node:
        # Unlike CASE, FILTER skips the aggregate's call for the rows that do not count, which is nearly all.
        counted = kept if condition is None else nodes.when(kept, condition)
        return (
            exp.Filter(this=nodes.count_rows(), expression=exp.Where(this=counted)) if counted else nodes.count_rows()
        )

    def count_surplus(self, keys: Sequence[Column], groups: Sequence[Node], source: Node, where: Node | None) -> Node:
        if quick := _surplus_of_one_column(keys, groups, source, where):
            return quick
        suspects = nodes.all_of(where, self._shares_a_hash(keys, source, where))
        return super().count_surplus(keys, groups, source, suspects)

    def _shares_a_hash(self, keys: Sequence[Column], source: Node, where: Node | None) -> Node | None:
        """Sorting hashes is far quicker than grouping wide keys, and leaves only a few rows to group."""
        if any(key.family is Family.OTHER and key.type != "uuid" for key in keys):
            return None
        parts = [self._hash(key, seed) for seed, key in enumerate(keys, 1)]
        hashed, name = nodes.verbatim(f"({' # '.join(parts)})"), nodes.verbatim("dq_hash")
        in_order = nodes.select([nodes.alias(hashed, "dq_hash")], source, where)
        in_order.set("order", exp.Order(expressions=[name]))
        repeated = nodes.repeated([name], nodes.subquery(in_order, "dq_hashes"), None, [name])
        return exp.In(this=hashed, query=exp.Subquery(this=repeated))

    def _hash(self, key: Column, seed: int) -> str:
        value = self.render(self.plain(key))
        if key.family is Family.INTEGER:
            return f"COALESCE(hashint8extended({value}, {seed}), 0)"
        if re.match("text|character varying", key.type):
            return f"COALESCE(hashtextextended({value}, {seed}), 0)"
        return f"hash_array_extended(ARRAY[{value}], {seed})"


class DuckDbSql(Sql):
    name = "duckdb"
    plans_anti_joins = True

    def search(self, value: Node, pattern: Node) -> Node:
        return nodes.call("regexp_matches", value, pattern)

    def count_surplus(self, keys: Sequence[Column], groups: Sequence[Node], source: Node, where: Node | None) -> Node:
        return _surplus_of_one_column(keys, groups, source, where) or super().count_surplus(keys, groups, source, where)

    def exactly(self, column: Column) -> Node:
        return self.group_key(column) if column.family is Family.TEXT else self.comparable(column)

    def group_key(self, column: Column, table: str | None = None) -> Node:
        value = self.plain(column, table)
        return exp.Collate(this=value, expression=nodes.verbatim("C")) if column.family is Family.TEXT else value


class SqliteSql(Sql):
    """Any column can hold any type, and times are text."""

    name = "sqlite"
    text_type = "TEXT"
    double_type = "NUMERIC"
    whole_value_pattern = r"(?a){flags}\A(?:{pattern})\Z"
    _QUOTED = re.compile(r"""--.*|/\*(?s:.*?)\*/|'[^']*'|`[^`]*`|\[[^]]*]|"((?:[^"]|"")*)\"""")

    def unambiguous(self, sql: str) -> str:
        # A name in double quotes that no column has would be read as text, and a check of it would pass.
        def backquote(part: re.Match[str]) -> str:
            return part[0] if part[1] is None else "`" + part[1].replace('""', '"').replace("`", "``") + "`"

        return self._QUOTED.sub(backquote, sql)

    def matches(self, column: Column, pattern: str) -> Node:
        # The engine would say only that a function failed.
        try:
            re.compile(pattern)
        except re.error as error:
            raise CheckError(f"the regex is not valid: {error}") from None
        return super().matches(column, pattern)

    def float_literal(self, value: Decimal, column: Column) -> Node:
        return self.number(value)

    def time_literal(self, moment: datetime, column: Column, zone: tzinfo | None) -> Node:
        if column.family is Family.DATE and moment.time() == time():
            return self.text(moment.date().isoformat())
        # julianday gives UTC for a time with an offset, and leaves any other on the monitor's clock.
        local = to_zone(moment, zone) if moment.tzinfo else moment.replace(tzinfo=zone)
        utc, wall = (self.text(it.replace(tzinfo=None).isoformat(" ")) for it in (to_zone(local, UTC), local))
        return nodes.call("julianday", nodes.when(self._has_offset(column), utc, wall))

    def in_time_order(self, column: Column) -> Node:
        value = nodes.column(column.name)
        in_utc = nodes.call("strftime", self.text("%Y-%m-%d %H:%M:%f+00:00"), value)
        spaced = nodes.call("REPLACE", value, self.text("T"), self.text(" "))
        has_t = nodes.call("glob", self.text("????-??-??T*"), value)
        return nodes.when(
            self._has_offset(column), nodes.call("COALESCE", in_utc, value), nodes.when(has_t, spaced, value)
        )

    def _has_offset(self, column: Column) -> Node:
        ends = ("*:*[+-][0-9][0-9]:[0-9][0-9]", "*:*Z")
        return nodes.any_of(nodes.call("glob", self.text(end), nodes.column(column.name)) for end in ends)

    def comparable(self, column: Column) -> Node:
        if column.family in {Family.TIMESTAMP, Family.TIMESTAMP_TZ}:
            return nodes.call("julianday", nodes.column(column.name))
        return super().comparable(column)

    def exactly(self, column: Column) -> Node:
        return exp.Collate(this=self.comparable(column), expression=nodes.verbatim("BINARY"))

    def as_text(self, column: Column, table: str | None = None) -> Node:
        return nodes.cast(nodes.column(column.name, table), "TEXT")

    def group_key(self, column: Column, table: str | None = None) -> Node:
        return exp.Collate(this=self.plain(column, table), expression=nodes.verbatim("BINARY"))

    def search(self, value: Node, pattern: Node) -> Node:
        return nodes.call("regexp", pattern, value)

    def is_no_number(self, column: Column) -> Node | None:
        if column.family in NUMERIC:
            return nodes.among(nodes.call("typeof", nodes.column(column.name)), map(self.text, ["text", "blob"]))
        # No regex, which calls Python for each row and which other clients lack. Compared with a number, text
        # becomes one only if all of it is one; the globs leave out what NUMBER_PATTERN does.
        text = nodes.call("TRIM", self.as_text(column))
        odd = (nodes.call("glob", self.text(it), text) for it in ("*[^-+.0-9eE]*", "*[eE]*[0-9][0-9][0-9][0-9]"))
        return nodes.any_of([nodes.negate(nodes.equals(self.as_number(column), text)), *odd])

    def is_no_time(self, column: Column) -> Node | None:
        value = nodes.column(column.name)
        return nodes.every([nodes.not_null(value), nodes.is_null(nodes.call("julianday", value))])

    def text_beyond(self, column: Column, comparison: Comparison, bound: Decimal) -> Node:
        return comparison(this=self.as_number(column), expression=self.number(bound))


class MySqlSql(Sql):
    name = "mysql"
    text_type = "CHAR"
    timestamp_type = "DATETIME(6)"
    whole_value_pattern = r"(?-i){flags}\A(?:{pattern})\z"

    def literal(self, value: str, column: Column, zone: tzinfo | None = None) -> Node:
        # BOOLEAN is another name for TINYINT.
        may_be_boolean = column.type.startswith(("tinyint", "bit"))
        as_number = {"true": "1", "false": "0"}.get(value.lower()) if may_be_boolean else None
        return super().literal(as_number or value, column, zone)

    def plain(self, column: Column, table: str | None = None) -> Node:
        value = super().plain(column, table)
        if column.family in NUMERIC and re.search("^bit|zerofill", column.type):
            return nodes.paren(exp.Add(this=value, expression=nodes.integer(0)))
        return value

    def group_key(self, column: Column, table: str | None = None) -> Node:
        value = self.plain(column, table)
        if column.family is not Family.TEXT:
            return value
        return exp.Collate(this=nodes.cast(value, "CHAR"), expression=nodes.verbatim("utf8mb4_bin"))

    def is_no_time(self, column: Column) -> Node | None:
        # Such as 0000-00-00.
        value = nodes.column(column.name)
        return nodes.every([nodes.not_null(value), nodes.is_null(nodes.call("TO_DAYS", value))])

    def float_literal(self, value: Decimal, column: Column) -> Node:
        return nodes.cast(self.number(value), "FLOAT" if column.type.startswith("float") else "DOUBLE")

    def instant_literal(self, moment: datetime) -> Node:
        utc = self.text(to_zone(moment, UTC).replace(tzinfo=None).isoformat(" "))
        return nodes.call("CONVERT_TZ", utc, self.text("+00:00"), nodes.verbatim("@@session.time_zone"))

    def exactly(self, column: Column) -> Node:
        if column.family in {Family.TEXT, Family.OTHER}:
            return nodes.cast(nodes.cast(nodes.column(column.name), "CHAR"), "BINARY")
        return self.comparable(column)

    def search(self, value: Node, pattern: Node) -> Node:
        # MariaDB has no REGEXP_LIKE.
        return exp.GT(this=nodes.call("REGEXP_INSTR", value, pattern), expression=nodes.integer(0))

    def is_nan(self, value: Node) -> Node | None:
        return None


class StarRocksSql(Sql):
    name = "starrocks"
    text_type = "STRING"
    timestamp_type = "DATETIME"
    sums_can_overflow = True

    def is_nan(self, value: Node) -> Node | None:
        return None


class HiveSql(Sql):
    name = "hive"
    pads_char = True
    text_type = "STRING"
    sums_can_overflow = True

    def text(self, value: str) -> Node:
        # `rows_sql` is run in users' own sessions, where `${...}` is expanded even inside a literal.
        return nodes.verbatim(self.render(exp.Literal.string(value)).replace("${", r"$\{"))

    def number(self, value: Decimal) -> Node:
        return super().number(value) if _fits_bigint(value) else nodes.verbatim(f"{value:f}BD")

    def instant_literal(self, moment: datetime) -> Node:
        return nodes.cast(self.text(moment.isoformat(" ")), "TIMESTAMP")

    def every_partition(self, column: Column) -> Node | None:
        # Strict mode refuses a query that names no partition column.
        value = nodes.column(column.name)
        return nodes.any_of([nodes.not_null(value), nodes.is_null(value)])


class SparkSql(HiveSql):
    name = "spark"
    timestamp_type = "TIMESTAMP_NTZ"
    spells_anti_joins = True
    # Keys are nearly all distinct, so grouping them before the shuffle only costs. Older versions ignore the setting.
    surplus_flags = ("SET spark.sql.execution.bypassPartialAggregation = true",)


class TrinoSql(Sql):
    name = "trino"
    pads_char = True
    timestamp_type = "TIMESTAMP(6)"
    sums_can_overflow = True

    def number(self, value: Decimal) -> Node:
        return super().number(value) if _fits_bigint(value) else nodes.verbatim(f"DECIMAL '{value:f}'")

    def is_nan(self, value: Node) -> Node | None:
        return nodes.call("is_nan", value)
