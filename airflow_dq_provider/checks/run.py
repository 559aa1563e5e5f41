"""Checks one monitor at one scheduled time."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

from airflow_dq_provider.checks.baselines import Past, find_pasts
from airflow_dq_provider.checks.check import Check
from airflow_dq_provider.checks.cycles import Timeline
from airflow_dq_provider.checks.empty import EmptyScope
from airflow_dq_provider.checks.groups import judge_groups
from airflow_dq_provider.checks.history import History
from airflow_dq_provider.checks.judging import Verdict
from airflow_dq_provider.checks.measure import Observation, Request, found_no_rows, observe, plan_requests
from airflow_dq_provider.checks.plan import execute, statements
from airflow_dq_provider.checks.problem_rows import keep_rows
from airflow_dq_provider.checks.results import build_report, build_result, error_result
from airflow_dq_provider.checks.scope import PartitionValueError, Scope
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.errors import CheckError, UsageError, WarehouseUnavailableError
from airflow_dq_provider.model.measurement import Measurement
from airflow_dq_provider.model.report import Attempt, Report
from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.tables import require_storable
from airflow_dq_provider.warehouses.pool import Warehouses


@dataclass(frozen=True)
class Checked:
    report: Report
    measurements: Sequence[Measurement] = ()
    earlier: Sequence[Measurement] = ()  # taken for baselines


def check_monitor(
    monitor: Monitor,
    *,
    at: datetime,
    warehouses: Warehouses,
    store: Store,
    attempt: Attempt | None = None,
    trial: bool = False,
) -> Checked:
    """Reads the store but does not write it. A warehouse's fault becomes `error` results."""
    started = time.monotonic()
    if not monitor.enabled_rules:
        raise UsageError(f"{monitor.table} has no enabled rule, so nothing would be checked")
    tables = Tables(monitor, warehouses)
    table = tables.own_warehouse.source.identify(monitor.table)
    run = _Run(tables, History(store, table, Timeline(monitor, at)), keeps_rows=not trial)
    require_storable(table, run.timeline.current.partition)
    with warehouses.time_limit(monitor.timeout):
        results = run.results()
    report = build_report(run.timeline, table, results, attempt, time.monotonic() - started)
    if warehouses.is_replaced:
        report = replace(report, conn_id=None)
    return Checked(report, run.measurements, run.history.measured)


def failed_report(
    monitor: Monitor, *, at: datetime, table: Table, error: CheckError, attempt: Attempt | None = None
) -> Report:
    """Every rule as an `error`."""
    timeline = Timeline(monitor, at)
    return build_report(timeline, table, [error_result(timeline, rule, error) for rule in checks_of(monitor)], attempt)


def checks_of(monitor: Monitor) -> list[Check]:
    return cast("list[Check]", list(monitor.enabled_rules))


def open_scope(timeline: Timeline, tables: Tables) -> Scope:
    monitor = timeline.monitor
    return Scope.open(tables, monitor.table, timeline.at, [timeline.current.partition], monitor.where)


class _Run:
    def __init__(self, tables: Tables, history: History, *, keeps_rows: bool) -> None:
        self._keeps_rows = keeps_rows
        self.tables, self.history, self.timeline = tables, history, history.timeline
        self.measurements: list[Measurement] = []
        self._rules = checks_of(self.timeline.monitor)
        self._empty = EmptyScope(self.timeline.monitor, self.timeline.current.partition, tables)

    def results(self) -> list[Result]:
        try:
            scope = open_scope(self.timeline, self.tables)
        except CheckError as error:
            cause = CheckError(f"{error}{self._empty.hint}") if isinstance(error, PartitionValueError) else error
            return [error_result(self.timeline, rule, cause) for rule in self._rules]

        results: dict[int, Result] = {}
        requests = []
        for rule in self._rules:
            try:
                its_scope = replace(scope, accepted=self.history.accepted(rule)) if rule.remembers() else scope
                requests.append(Request.of(rule, its_scope))
            except CheckError as error:
                results[id(rule)] = error_result(self.timeline, rule, error)

        steps = plan_requests(requests)
        outcomes, sql_by_metric = execute(steps, self.tables.warehouses), statements(steps)
        sql = {
            id(request.rule): tuple(dict.fromkeys(s for m in request.metrics.values() for s in sql_by_metric[m]))
            for request in requests
        }
        observed = []
        for request in requests:
            try:
                observed.append((request, observe(request, outcomes)))
            except CheckError as error:
                is_empty = found_no_rows(request, outcomes) and not isinstance(error, WarehouseUnavailableError)
                cause = CheckError(f"{error}; {self._empty.explanation}") if is_empty else error
                results[id(request.rule)] = error_result(self.timeline, request.rule, cause, sql[id(request.rule)])

        pasts = self._pasts(observed)
        for request, observation in observed:
            rule = request.rule
            if measurement := self.history.measurement(rule, observation, request.scope.accepted):
                self.measurements.append(measurement)
            results[id(rule)] = self._result(request, observation, pasts.get(id(rule), Past()), sql[id(rule)])
            if rule.keep_rows and self._keeps_rows:
                results[id(rule)] = keep_rows(rule, request.scope, results[id(rule)], self.timeline)
        return [results[id(rule)] for rule in self._rules]

    def _pasts(self, observed: Sequence[tuple[Request, Observation]]) -> Mapping[int, Past | CheckError]:
        requests = [request for request, _ in observed]
        try:
            return find_pasts(requests, self.history, self.tables)
        except CheckError as error:
            return {
                id(request.rule): error for request in requests if request.rule.baselines or request.rule.is_dynamic
            }

    def _result(
        self, request: Request, observation: Observation, past: Past | CheckError, sql: tuple[str, ...]
    ) -> Result:
        rule, scope = request.rule, request.scope
        details: dict[str, Any] = {}
        verdict: Verdict | None = self._empty.verdict(rule, observation)
        try:
            if verdict is None:
                known = Past() if isinstance(past, CheckError) else past
                verdict, details = judge_groups(rule, observation.readings, known, self.timeline.current.start)
                if isinstance(past, CheckError) and verdict.status is not Status.RED:
                    raise past
            problem_rows = rule.problem_rows(scope)
            if remarks := rule.remarks(scope):
                verdict = replace(verdict, message=f"{verdict.message}; {remarks}")
        except CheckError as error:
            return error_result(self.timeline, rule, error, sql)
        rows_sql = None if problem_rows is None else scope.sql.render(problem_rows)
        return build_result(self.timeline, rule, verdict, sql=sql, rows_sql=rows_sql, details=details)
