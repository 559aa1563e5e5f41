"""The named formats of invalid_count. The patterns keep to what every engine's regular expressions share."""

from functools import reduce
from typing import Literal

from sqlglot import exp

from airflow_dq_provider.model.values import NUMBER_PATTERN
from airflow_dq_provider.warehouses.catalog import Column
from airflow_dq_provider.warehouses.sql import Sql, nodes
from airflow_dq_provider.warehouses.sql.nodes import Node

Format = Literal["email", "date", "numeric", "currency", "uuid", "cn_mobile", "cn_landline", "cn_id_card"]

_MAILBOX_PART = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_DOMAIN_LABEL = "[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_BY_FOUR = "(?:0[48]|[2468][048]|[13579][26])"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_COUNTRY = "(?:(?:[+]|00)?86[- ]?)"


def _calendar_day(gap: str) -> str:
    any_year = (
        f"(?:0[1-9]|1[0-2]){gap}(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2]){gap}(?:29|30)|(?:0[13578]|1[02]){gap}31"
    )
    return f"(?:{_YEAR}{gap}(?:{any_year})|(?:[0-9]{{2}}{_BY_FOUR}|{_BY_FOUR}00){gap}02{gap}29)"


_PATTERNS: dict[Format, str] = {
    "email": f"{_MAILBOX_PART}(?:[.]{_MAILBOX_PART})*@(?:{_DOMAIN_LABEL}[.])+[A-Za-z][A-Za-z0-9-]*[A-Za-z0-9]",
    "date": _calendar_day("-"),
    "numeric": NUMBER_PATTERN,
    "currency": "(?:-?[$¥￥€£]?|[$¥￥€£]-)(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:[.][0-9]{1,2})?",
    "uuid": "[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    "cn_mobile": f"{_COUNTRY}?1[3-9][0-9]{{9}}",
    "cn_landline": "(?:0(?:10|2[0-9]|[3-9][0-9]{2})[- ]?)?[2-9][0-9]{6,7}(?:-[0-9]{1,6})?",
    "cn_id_card": f"[1-9][0-9]{{5}}{_calendar_day('')}[0-9]{{3}}[0-9Xx]",
}


def breaks_format(name: Format, column: Column, sql: Sql) -> Node:
    has_shape = sql.matches(column, _PATTERNS[name])
    if name == "cn_id_card":
        return nodes.when(has_shape, _has_wrong_check_digit(column, sql), nodes.not_null(nodes.column(column.name)))
    return nodes.negate(has_shape)


def _has_wrong_check_digit(column: Column, sql: Sql) -> Node:
    """ISO 7064 MOD 11-2: weighted by powers of two from the right, the digits leave 1. X stands for 10."""

    def character(position: int) -> Node:
        return nodes.call("SUBSTR", sql.as_text(column), nodes.integer(position), nodes.integer(1))

    def digit(position: int) -> Node:
        return nodes.cast(character(position), "DECIMAL(2, 0)")

    last = nodes.when(nodes.among(character(18), map(sql.text, "Xx")), nodes.integer(10), digit(18))
    weighted = [exp.Mul(this=digit(n), expression=nodes.integer(2 ** (18 - n) % 11)) for n in range(1, 18)]
    total = reduce(lambda left, right: exp.Add(this=left, expression=right), weighted, last)
    return exp.NEQ(this=exp.Mod(this=nodes.paren(total), expression=nodes.integer(11)), expression=nodes.integer(1))
