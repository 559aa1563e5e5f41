"""From verdicts to results, and from results to a report."""

from collections.abc import Iterable, Mapping
from typing import Any

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.judging import Verdict
from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.model.report import Attempt, Report
from airflow_dq_provider.model.result import Category, Result, Status
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.model.values import to_json


def build_result(
    timeline: Timeline,
    rule: Check,
    verdict: Verdict,
    *,
    sql: tuple[str, ...] = (),
    rows_sql: str | None = None,
    details: Mapping[str, Any] | None = None,
    may_pass_later: bool = False,
) -> Result:
    monitor, reading = timeline.monitor, verdict.reading or Reading(None, None)
    conditions = {key: condition.text for key, condition in rule.conditions.items()}
    return Result(
        table=monitor.table,
        partition=str(timeline.current.partition) or None,
        rule=rule.name or rule.check,
        check=rule.check,
        strength=rule.strength,
        status=verdict.status,
        message=verdict.message,
        blocks=Category.of(rule.strength, verdict.status) in monitor.block_on,
        may_pass_later=may_pass_later,
        value=to_json(reading.value),
        rows=reading.rows,
        baseline=to_json(verdict.baseline),
        baseline_cycle=verdict.baseline_cycle,
        bounds=verdict.bounds,
        columns=rule.checked_columns(),
        conditions=conditions | ({"expect": "dynamic"} if rule.is_dynamic else {}),
        description=rule.description,
        sql=sql,
        rows_sql=rows_sql,
        details={**reading.details, **(details or {}), **({"flags": list(rule.flags)} if rule.flags else {})},
    )


def error_result(timeline: Timeline, rule: Check, error: CheckError, sql: tuple[str, ...] = ()) -> Result:
    may_pass_later = isinstance(error, WarehouseUnavailableError)
    return build_result(timeline, rule, Verdict(Status.ERROR, str(error)), sql=sql, may_pass_later=may_pass_later)


def build_report(
    timeline: Timeline, table: Table, results: Iterable[Result], attempt: Attempt | None, seconds: float = 0
) -> Report:
    return Report(
        table=table,
        partition=timeline.current.partition,
        cycle=timeline.current.key,
        scheduled_at=timeline.at,
        results=tuple(results),
        conn_id=timeline.monitor.conn_id,
        attempt=attempt,
        seconds=seconds,
    )
