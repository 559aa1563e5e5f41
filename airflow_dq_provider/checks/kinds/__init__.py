"""Every check, by its name in a rule file."""

from airflow_dq_provider.checks.kinds.aggregates import Avg, Max, Min, Sum
from airflow_dq_provider.checks.kinds.counts import NullCount, RowCount
from airflow_dq_provider.checks.kinds.cross_table_diff import CrossTableDiff
from airflow_dq_provider.checks.kinds.custom_sql import CustomSql
from airflow_dq_provider.checks.kinds.freshness import Freshness
from airflow_dq_provider.checks.kinds.invalid_count import InvalidCount
from airflow_dq_provider.checks.kinds.keys import DistinctCount, DuplicateCount
from airflow_dq_provider.checks.kinds.orphan_count import OrphanCount
from airflow_dq_provider.checks.kinds.schema import Schema
from airflow_dq_provider.checks.kinds.streams import MessageCount, TopicFreshness
from airflow_dq_provider.checks.kinds.table_size import TableSize
from airflow_dq_provider.rules.rule import Rule

KINDS: dict[str, type[Rule]] = {
    "row_count": RowCount,
    "null_count": NullCount,
    "duplicate_count": DuplicateCount,
    "invalid_count": InvalidCount,
    "orphan_count": OrphanCount,
    "cross_table_diff": CrossTableDiff,
    "distinct_count": DistinctCount,
    "min": Min,
    "max": Max,
    "sum": Sum,
    "avg": Avg,
    "table_size": TableSize,
    "freshness": Freshness,
    "schema": Schema,
    "custom_sql": CustomSql,
}
STREAM_KINDS: dict[str, type[Rule]] = {"row_count": MessageCount, "freshness": TopicFreshness}
