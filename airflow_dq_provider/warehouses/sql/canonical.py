"""Values as text that is the same on every engine exactly when the values are equal, and hashes of that text.

Everything here takes and returns rendered SQL.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.warehouses.catalog import Column, Family
from airflow_dq_provider.warehouses.sql.standard import NUMERIC, TEMPORAL, Sql

Form = Literal["text", "number", "double", "boolean", "time"]

_MOST_ARGUMENTS = 50
_PLAIN_DECIMAL = "-?[0-9]+[.][0-9]+"
_ISO_TIME = "[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?"


@dataclass(frozen=True)
class _Spelling:
    hash: str  # the first 60 bits of the text's SHA-256
    wall_clock: str = "timezone({zone}, {value})"
    hex: str = "LOWER(HEX({}))"
    decimal: str = "{}"  # a form of the decimal whose text has no exponent
    without_zeros: str = "regexp_replace({}, '[.]?0*$', '')"
    bigint: str = "BIGINT"
    has_booleans: bool = True


_CONV = "CONV(SUBSTR(SHA2({}, 256), 1, 15), 16, 10)"
_SPELLINGS = {
    "postgres": _Spelling(
        "CAST(CAST('x' || encode(SUBSTR(sha256(convert_to({}, 'UTF8')), 1, 8), 'hex') AS BIT(60)) AS BIGINT)",
        hex="encode({}, 'hex')",
    ),
    # Adding 0 makes room for the digit before the point.
    "duckdb": _Spelling("CAST('0x' || SUBSTR(sha256({}), 1, 15) AS BIGINT)", decimal="({} + 0)"),
    "sqlite": _Spelling(
        "dq_hash({})",
        "{value}",
        decimal="dq_decimal({})",
        without_zeros="RTRIM(RTRIM({}, '0'), '.')",
        has_booleans=False,
    ),
    "mysql": _Spelling(
        f"CAST({_CONV} AS SIGNED)",
        # A server without time zone tables knows only offsets.
        "COALESCE(CONVERT_TZ({value}, @@session.time_zone, {zone}), "
        "CONVERT_TZ({value}, @@session.time_zone, {offset}))",
        bigint="SIGNED",
        has_booleans=False,
    ),
    "starrocks": _Spelling(f"CAST({_CONV} AS BIGINT)", "{value}"),
    "hive": _Spelling(f"CAST({_CONV} AS BIGINT)", "{value}"),
    "spark": _Spelling(
        f"CAST({_CONV} AS BIGINT)",
        "from_utc_timestamp(to_utc_timestamp({value}, current_timezone()), {zone})",
        decimal=f"format_number({{}}, '0.{'#' * 38}')",
    ),
    "trino": _Spelling(
        "from_base(SUBSTR(to_hex(sha256(to_utf8({}))), 1, 15), 16)",
        "CAST(at_timezone({value}, {zone}) AS TIMESTAMP(9))",
        hex="LOWER(to_hex({}))",
    ),
}


def shared_form(first: Column, second: Column) -> Form:
    """How two columns are compared. Text is read as whatever the other column is."""
    families = {first.family, second.family} - {Family.TEXT}
    if not families or Family.OTHER in families:
        return "text"
    if families <= TEMPORAL or families == {Family.INTEGER, Family.DATE}:
        return "time"
    if families - {Family.INTEGER} == {Family.BOOLEAN}:
        return "boolean"
    if families <= NUMERIC:
        return "double" if Family.FLOAT in families else "number"
    return "text"


class Canonical:
    def __init__(self, sql: Sql) -> None:
        self._sql, self._spelling = sql, _SPELLINGS[sql.name]

    def text(self, column: Column, form: Form, zone_of: datetime) -> str:
        """NULL for NULL. An instant is given as a wall-clock time in the zone of `zone_of`."""
        value, text = self._name(column), self._text_of(self._name(column))
        if column.family is Family.BOOLEAN and self._spelling.has_booleans:
            return f"CASE WHEN {value} THEN '1' WHEN NOT {value} THEN '0' END"
        if form == "boolean":
            return f"CASE LOWER({text}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {text} END"
        if form == "time":
            return self._time(column, zone_of)
        if form == "double":
            return self._if_number(column, self._double(self._as_double(column)), self._no_number(column))
        if form == "number" and column.family is Family.DECIMAL:
            return self._without_zeros(self._text_of(self._spelling.decimal.format(value)))
        if form == "number" and column.family is Family.TEXT:
            return self._if_matches(column, _PLAIN_DECIMAL, self._without_zeros(text))
        is_binary = column.family is Family.OTHER and re.search("binary|blob|bytea", column.type)
        return self._spelling.hex.format(value) if is_binary else text

    def rounded(self, column: Column, form: Form, tolerance: Decimal, zone_of: datetime) -> str:
        """Like `text`, but most values that are very near are alike. Those that are alike are within the tolerance."""
        number, step = self._as_double(column), self._double_literal(tolerance / 2)
        # Shifted, so that round numbers do not lie on an edge.
        cell = self._integer_text(f"FLOOR({number} / {step} + {self._double_literal(Decimal('0.382'))})")
        exact = self.text(column, form, zone_of)
        near = (
            f"CASE WHEN ABS({number}) < {step} * 1000000000000 THEN {self.concat([repr('~'), cell])} ELSE {exact} END"
        )
        return self._if_number(column, near, exact)

    def number(self, column: Column) -> str:
        """NULL for what is no number."""
        return self._if_number(column, self._sql.render(self._sql.as_number(column)), "NULL")

    def kind(self, column: Column) -> str:
        """What `number` leaves out."""
        return self._if_number(
            column, f"CASE WHEN {self._name(column)} IS NOT NULL THEN '' END", self._no_number(column)
        )

    def hash(self, texts: Sequence[str]) -> str:
        parts = [f"COALESCE(REPLACE(REPLACE({text}, '~', '~~'), '|', '~!'), '~n')" for text in texts]
        return self._spelling.hash.format(self.concat([part for text in parts for part in (text, "'|'")]))

    def concat(self, texts: Sequence[str]) -> str:
        if len(texts) > _MOST_ARGUMENTS:
            return self.concat(list(map(self.concat, batches(texts, _MOST_ARGUMENTS))))
        # On these, CONCAT would drop a NULL.
        has_pipes = self._sql.name in {"postgres", "duckdb", "sqlite"} or len(texts) == 1
        return f"({' || '.join(texts)})" if has_pipes else f"CONCAT({', '.join(texts)})"

    def _time(self, column: Column, zone_of: datetime) -> str:
        value = self._name(column)
        if column.family is Family.TIMESTAMP_TZ:
            offset = f"{zone_of:%z}"[:3] + ":" + f"{zone_of:%z}"[3:5]
            zone = self._literal(getattr(zone_of.tzinfo, "key", None) or ("UTC" if offset == "+00:00" else offset))
            value = self._spelling.wall_clock.format(value=value, zone=zone, offset=self._literal(offset))
        text = self._text_of(value)
        time = self._without_zeros(f"REPLACE({text}, 'T', ' ')")
        if column.family is Family.TEXT:
            time = self._if_matches(column, _ISO_TIME, time)
        if column.family not in TEMPORAL:
            year, month, day = (f"SUBSTR({text}, {place})" for place in ("1, 4", "5, 2", "7, 2"))
            midnight = self.concat([year, "'-'", month, "'-'", day, repr(" 00:00:00")])
            time = f"CASE WHEN LENGTH({text}) = 8 THEN {midnight} ELSE {time} END"
        return f"CASE WHEN LENGTH({text}) = 10 THEN {self.concat([text, repr(' 00:00:00')])} ELSE {time} END"

    def _double(self, number: str) -> str:
        """Mantissa and exponent, since no two engines print a double alike."""
        two, largest = self._double_literal(Decimal(2)), self._double_literal(Decimal("1e307"))
        # Shifted, so that rounding in LN cannot move a power of two.
        exponent = f"FLOOR(LN(ABS({number})) / LN({two}) + {self._double_literal(Decimal('0.382'))})"
        mantissa = f"{number} / POWER({two}, {exponent}) * POWER({two}, 54)"
        parts = self.concat([self._integer_text(mantissa), "'p'", self._integer_text(exponent)])
        huge = f"REPLACE(REPLACE(LOWER({self._text_of(number)}), 'inity', ''), '+', '')"
        return f"CASE WHEN {number} = 0 THEN '0' WHEN ABS({number}) > {largest} THEN {huge} ELSE {parts} END"

    def _without_zeros(self, text: str) -> str:
        return f"CASE WHEN {text} LIKE '%.%' THEN {self._spelling.without_zeros.format(text)} ELSE {text} END"

    def _if_matches(self, column: Column, pattern: str, text: str) -> str:
        matches = self._sql.render(self._sql.matches(column, pattern))
        return f"CASE WHEN {matches} THEN {text} ELSE {self._text_of(self._name(column))} END"

    def _if_number(self, column: Column, text: str, otherwise: str) -> str:
        is_no_number = self._sql.is_no_number(column)
        return (
            text
            if is_no_number is None
            else f"CASE WHEN {self._sql.render(is_no_number)} THEN {otherwise} ELSE {text} END"
        )

    def _no_number(self, column: Column) -> str:
        return self.concat(["'?'", f"LOWER({self._text_of(self._name(column))})"])

    def _as_double(self, column: Column) -> str:
        double = "REAL" if self._sql.name == "sqlite" else self._sql.double_type
        return f"CAST({self._sql.render(self._sql.as_number(column))} AS {double})"

    def _double_literal(self, number: Decimal) -> str:
        return (
            f"{number:e}" if self._sql.name in {"sqlite", "mysql"} else f"CAST('{number}' AS {self._sql.double_type})"
        )

    def _integer_text(self, number: str) -> str:
        return self._text_of(f"CAST({number} AS {self._spelling.bigint})")

    def _text_of(self, value: str) -> str:
        return f"CAST({value} AS {self._sql.text_type})"

    def _name(self, column: Column) -> str:
        return self._sql.render(self._sql.plain(column))

    def _literal(self, text: str) -> str:
        return self._sql.render(self._sql.text(text))
