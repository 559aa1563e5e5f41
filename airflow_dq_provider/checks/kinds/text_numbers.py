"""The exact sum, lowest or highest of numbers that are kept as text."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from airflow_dq_provider.checks.check import as_number
from airflow_dq_provider.checks.metrics import Metric
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.values import counted, exact
from airflow_dq_provider.warehouses.catalog import Column
from airflow_dq_provider.warehouses.sql import nodes
from airflow_dq_provider.warehouses.sql.nodes import Node

# Most engines' decimals have 38 digits, so each shape is measured in the type that holds it. No text has two shapes.
_SHAPES = {
    "DECIMAL(38, 0)": "0*[0-9]{1,38}[.]?",
    "DECIMAL(38, 20)": "0*[0-9]{0,18}[.][0-9]{1,20}0*",
    "DOUBLE": "(?:[0-9]+[.]?[0-9]*|[.][0-9]+)[eE][-+]?[0-9]{1,3}",  # how a float is printed
}
_ANY_LENGTH = "any length"


def text_metrics(function: str, column: Column, is_number: Node, scope: Scope) -> dict[str, Metric]:
    sql = scope.sql
    if sql.name == "postgres":
        return {_ANY_LENGTH: scope.aggregate(function, nodes.when(is_number, sql.as_number(column)))}
    if sql.name == "sqlite":
        return {_ANY_LENGTH: scope.aggregate(f"dq_exact_{function}", nodes.when(is_number, sql.as_text(column)))}

    def has_shape(*shapes: str) -> Node:
        return sql.matches(column, f" *[-+]?(?:{'|'.join(shapes)}) *")

    digits = nodes.call("TRIM", sql.as_text(column))
    # With zeros for the other rows, a sum is NULL only if it has overflowed.
    otherwise = sql.text("0") if function == "SUM" else None
    metrics: dict[str, Metric] = {
        kind: scope.aggregate(function, nodes.cast(nodes.when(has_shape(shape), digits, otherwise), kind))
        for kind, shape in _SHAPES.items()
    }
    return metrics | {"fitting": scope.count(has_shape(*_SHAPES.values()))}


def read_text_metrics(function: str, values: Mapping[str, Any], what: str) -> Fraction:
    """For rows that are all numbers or NULL."""
    if _ANY_LENGTH in values:
        return exact(as_number(Decimal(values[_ANY_LENGTH]), what))
    if too_long := int(values["known"] - values["fitting"]):
        raise CheckError(f"{what} has too many digits to be exact in {counted(too_long, 'row')}: cast it in custom_sql")
    parts = [exact(as_number(values[kind], what)) for kind in _SHAPES if values[kind] is not None]
    if len(parts) < (len(_SHAPES) if function == "SUM" else 1):
        raise CheckError(f"{what} is too large for the engine's decimals")
    return sum(parts, Fraction()) if function == "SUM" else min(parts) if function == "MIN" else max(parts)
