"""Gates: tasks that check a table, and stop what follows when a rule blocks.

The keyword arguments are the keys of a rule file, and those of any Airflow task.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Literal, Unpack

from airflow.sdk import XComArg

from airflow_dq_provider.integration.gates.arguments import (
    MonitorArguments,
    Names,
    OtherTable,
    RuleArguments,
    Scalar,
    Templated,
)
from airflow_dq_provider.integration.gates.asset import quality_asset
from airflow_dq_provider.integration.gates.base_operator import GateOperator, given

__all__ = [
    "CrossTableDiffOperator",
    "CustomSQLOperator",
    "DataQualityOperator",
    "DuplicateCheckOperator",
    "NullCheckOperator",
    "RangeCheckOperator",
    "RowCountOperator",
    "quality_asset",
]


class DataQualityOperator(GateOperator):
    """Run a whole monitor, with shared scans.

    `rules` is a list of rules, or the path of a rule file, which is read when the gate runs. Other arguments replace
    the file's keys.
    """

    def __init__(
        self, *, rules: str | PathLike[str] | Sequence[Mapping[str, Any]] | XComArg, **kwargs: Unpack[MonitorArguments]
    ) -> None:
        super().__init__(rules=rules, **kwargs)


class _OneRuleOperator(GateOperator):
    check: ClassVar[str]

    def __init__(
        self,
        *,
        options: Mapping[str, Any],
        name: str | None = None,
        description: str | None = None,
        strength: str | None = None,
        expect: Templated | None = None,
        orange: Templated | None = None,
        red: Templated | None = None,
        baseline: Names | None = None,
        group_by: Names | None = None,
        flags: Names | None = None,
        keep_rows: bool | None = None,
        keep_days: int | None = None,
        keep_in: str | None = None,
        publish: bool = False,
        **kwargs: Any,
    ) -> None:
        rule = given(
            check=self.check,
            **options,
            name=name,
            description=description,
            strength=strength,
            expect=expect,
            orange=orange,
            red=red,
            baseline=baseline,
            group_by=group_by,
            flags=flags,
            keep_rows=keep_rows,
            keep_days=keep_days,
            keep_in=keep_in,
        )
        super().__init__(rules=[rule], publish=publish, **kwargs)


class RowCountOperator(_OneRuleOperator):
    """Count rows. By default there has to be at least one."""

    check = "row_count"

    def __init__(self, **kwargs: Unpack[RuleArguments]) -> None:
        super().__init__(options={}, **kwargs)


class NullCheckOperator(_OneRuleOperator):
    """Count the rows where any of the columns is NULL or, with `blank`, empty text."""

    check = "null_count"

    def __init__(
        self,
        *,
        column: Templated | None = None,
        columns: Names | None = None,
        blank: bool | None = None,
        **kwargs: Unpack[RuleArguments],
    ) -> None:
        super().__init__(options=given(column=column, columns=columns, blank=blank), **kwargs)


class DuplicateCheckOperator(_OneRuleOperator):
    """Count the rows that repeat a key."""

    check = "duplicate_count"

    def __init__(
        self,
        *,
        column: Templated | None = None,
        columns: Names | None = None,
        ignore_nulls: bool | None = None,
        **kwargs: Unpack[RuleArguments],
    ) -> None:
        super().__init__(options=given(column=column, columns=columns, ignore_nulls=ignore_nulls), **kwargs)


class RangeCheckOperator(_OneRuleOperator):
    """Count the rows that break a range, a list of values, a pattern, a format or a condition."""

    check = "invalid_count"

    def __init__(
        self,
        *,
        column: Templated | None = None,
        columns: Names | None = None,
        min: Scalar | None = None,
        max: Scalar | None = None,
        values: Sequence[Scalar] | XComArg | None = None,
        regex: str | None = None,
        format: str | None = None,
        condition: Templated | None = None,
        nulls: Literal["valid", "invalid"] | None = None,
        **kwargs: Unpack[RuleArguments],
    ) -> None:
        constraint = given(min=min, max=max, values=values, regex=regex, format=format, condition=condition)
        super().__init__(options=given(column=column, columns=columns, nulls=nulls) | constraint, **kwargs)


class CrossTableDiffOperator(_OneRuleOperator):
    """Compare with another table: row counts or, with `keys`, the rows themselves."""

    check = "cross_table_diff"

    def __init__(
        self,
        *,
        other: OtherTable,
        keys: Names | None = None,
        column: Templated | None = None,
        columns: Names | None = None,
        tolerance: Scalar | None = None,
        **kwargs: Unpack[RuleArguments],
    ) -> None:
        options = given(other=other, keys=keys, column=column, columns=columns, tolerance=tolerance)
        super().__init__(options=options, **kwargs)


class CustomSQLOperator(_OneRuleOperator):
    """Judge the one number that a read-only query returns. `sql` may also be the path of a `.sql` file."""

    check = "custom_sql"

    def __init__(self, *, sql: Templated, rows_sql: Templated | None = None, **kwargs: Unpack[RuleArguments]) -> None:
        super().__init__(options=given(sql=sql, rows_sql=rows_sql), **kwargs)
