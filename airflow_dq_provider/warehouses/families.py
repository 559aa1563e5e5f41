"""From the name of a type to its family."""

import re

from airflow_dq_provider.warehouses.catalog import Family

_NAMES = {
    Family.INTEGER: "tinyint, smallint, mediumint, int, integer, bigint, largeint, hugeint, "
    "utinyint, usmallint, uinteger, ubigint, uhugeint",
    Family.DECIMAL: "decimal, numeric, money, decimalv2, decimal32, decimal64, decimal128, decimal256",
    Family.FLOAT: "real, float, double, double precision",
    Family.TEXT: "text, string, varchar, char, character, character varying, bpchar, citext, "
    "tinytext, mediumtext, longtext",
    Family.BOOLEAN: "boolean",
    Family.DATE: "date",
    Family.TIMESTAMP: "timestamp, datetime, timestamp without time zone, "
    "timestamp_ntz, timestamp_s, timestamp_ms, timestamp_ns",
    Family.TIMESTAMP_TZ: "timestamp with time zone, timestamptz",
}
_FAMILIES = {name: family for family, names in _NAMES.items() for name in names.split(", ")}
_DETAILS = re.compile(r"\s*\([\d\s,-]*\)| unsigned| zerofill| collate .*")


def base_type(type_name: str) -> str:
    """Return `decimal` for `DECIMAL(10, 2) UNSIGNED`."""
    return _DETAILS.sub("", type_name.lower())


def family_of(type_name: str) -> Family:
    return _FAMILIES.get(base_type(type_name), Family.OTHER)
