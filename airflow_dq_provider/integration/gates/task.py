"""Runs a gate inside an Airflow task, and turns what it found into the task's state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import product
from threading import Event
from typing import Any

from airflow.sdk.exceptions import AirflowException, AirflowFailException

from airflow_dq_provider.integration.alerts import airflow_notifier
from airflow_dq_provider.integration.gates.asset import event_extra, quality_asset
from airflow_dq_provider.integration.gates.base_operator import GateOperator
from airflow_dq_provider.integration.gates.lineage import refuse_unwritten
from airflow_dq_provider.integration.gates.monitors import monitor_like
from airflow_dq_provider.integration.gates.roster import RunGates
from airflow_dq_provider.integration.gates.scheduled_time import dag_zone, scheduled_times
from airflow_dq_provider.integration.gates.store import open_shared_store
from airflow_dq_provider.model.assignment import Assignment
from airflow_dq_provider.model.errors import StoreError, UsageError
from airflow_dq_provider.model.gate_state import Standing
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, CombinedReport, Gate, Report
from airflow_dq_provider.model.report_text import format_report, printable
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.runner import GateOutcome, GateRunner, GateWork, run_monitor
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gates import withdraw_passes
from airflow_dq_provider.store.run_gates import latest_of_gate
from airflow_dq_provider.warehouses.pool import Warehouses

_MOST_RULES_NAMED = 5


def run_task(
    operator: GateOperator, context: Mapping[str, Any], warehouses: Warehouses, stopped: Event
) -> dict[str, Any]:
    """Return the report for XCom, or push it and raise."""
    with closing(open_shared_store()) as store:
        if "dag_run" not in context:
            return _run_outside_a_dag(operator, context, warehouses, store)
        instance = context["ti"]
        gate = Gate(instance.dag_id, instance.task_id, -1 if instance.map_index is None else instance.map_index)
        attempt = Attempt(gate, instance.run_id, instance.try_number)
        works = _works(operator, context, warehouses, attempt, store)
        works = refuse_unwritten(works, operator, instance.run_id, store)
        runner = GateRunner(
            attempt=attempt,
            # A clear gives a task all its retries again.
            first_try=instance.max_tries - (operator.retries or 0) + 1,
            warehouses=warehouses,
            store=store,
            stopped=stopped,
            notifier=airflow_notifier(),
        )
        outcomes = []
        for outcome in runner.run(works):
            _log(operator, outcome.report)
            outcomes.append(outcome)

    document = _document([outcome.report for outcome in outcomes])
    try:
        _raise_first([failure for outcome in outcomes if (failure := _failure(outcome))])
    except (AirflowException, AirflowFailException):
        if operator.do_xcom_push:
            instance.xcom_push(key="return_value", value=document)
        raise
    for outcome in outcomes:
        if outcome.report.blocked and not isinstance(outcome.stored, StoreError):
            operator.log.warning("Passing, because %s", printable(outcome.stored.state.explain()))
    _publish(context, outcomes)
    return document


def _works(
    operator: GateOperator, context: Mapping[str, Any], warehouses: Warehouses, attempt: Attempt, store: Store
) -> list[GateWork]:
    try:
        works = RunGates(context, warehouses).works(operator, attempt.gate)
        for work in works:
            _require_outlets(operator, work)
    except UsageError:
        with store.write() as connection:
            earlier = latest_of_gate(connection, attempt.gate)
            withdraw_passes(connection, attempt, _likely_places(operator, context, earlier))
        raise
    return works


def _likely_places(
    operator: GateOperator, context: Mapping[str, Any], earlier: Sequence[Assignment]
) -> Iterator[tuple[Table, Partition]]:
    """What a gate with broken rules would have checked. This run may have written it again."""
    zone = dag_zone(operator)
    with suppress(UsageError):
        for assignment, at in product(earlier, scheduled_times(context, operator.at)):
            monitor = monitor_like(assignment, zone)
            yield assignment.table, monitor.partition.resolve(monitor.local_time(at, zone))


def _run_outside_a_dag(
    operator: GateOperator, context: Mapping[str, Any], warehouses: Warehouses, store: Store
) -> dict[str, Any]:
    """As in a unit test's `execute({})`: the results are stored, and no gate's state changes."""
    reports = [
        run_monitor(monitor, at=monitor.local_time(at, dag_zone(operator)), warehouses=warehouses, store=store)
        for monitor in operator.monitors()
        for at in scheduled_times(context, operator.at)
    ]
    for report in reports:
        _log(operator, report)
    _raise_first([_blocking(report) for report in reports if report.blocked])
    return _document(reports)


def _failure(outcome: GateOutcome) -> Exception | None:
    report, stored = outcome.report, outcome.stored
    if isinstance(stored, StoreError):
        return AirflowException(f"The report was not stored: {stored}")
    out_of_date = f"This result is out of date: {stored.state} was written or checked again while this gate ran"
    if stored.overtaken_by == report.cycle and stored.is_awaited:
        return AirflowException(out_of_date)
    if report.blocked and not stored.released:
        return _blocking(report)
    # A later cycle of a whole table does not undo this one's verdict, but it alone may publish.
    if stored.overtaken_by == report.cycle or (stored.overtaken_by and outcome.work.publishes):
        return AirflowFailException(out_of_date)
    if outcome.work.publishes and not stored.state.is_clear():
        may_clear = stored.state.standing() is Standing.PENDING
        return (AirflowException if may_clear else AirflowFailException)(f"Not published: {stored.state.explain()}")
    return None


def _blocking(report: Report) -> Exception:
    results = sorted((result for result in report.results if result.blocks), key=lambda result: -result.status.severity)
    findings = [f"'{result.rule}' is {result.status}: {result.message}" for result in results[:_MOST_RULES_NAMED]]
    if more := len(results) - len(findings):
        findings.append(f"and {more} more")
    place = f"{results[0].table} {report.partition}".rstrip()
    kind = AirflowException if report.may_pass_later else AirflowFailException
    return kind(printable(f"{place} is blocked: {'; '.join(findings)}"))


def _raise_first(failures: Sequence[Exception]) -> None:
    """A retry comes first: another partition's red does not excuse one that was not checked or stored."""
    if failures:
        raise min(failures, key=lambda failure: isinstance(failure, AirflowFailException))


def _require_outlets(operator: GateOperator, work: GateWork) -> None:
    for monitor in work.monitors:
        if monitor.publish and quality_asset(str(monitor.conn_id), monitor.table) not in operator.outlets:
            raise UsageError(
                f"{monitor.table} is to be published, but this task lacks its asset: conn_id, table, publish and the "
                "rule file's path have to be known when the DAG is parsed"
            )


def _publish(context: Mapping[str, Any], outcomes: Sequence[GateOutcome]) -> None:
    published: dict[tuple[str, str], list[Report]] = {}
    for outcome in outcomes:
        names = {(str(monitor.conn_id), monitor.table) for monitor in outcome.work.monitors if monitor.publish}
        for name in names:
            published.setdefault(name, []).append(outcome.report)
    for name, reports in published.items():
        context["outlet_events"][quality_asset(*name)].extra = event_extra(reports)


def _log(operator: GateOperator, report: Report) -> None:
    for line in format_report(report).splitlines():
        operator.log.info("%s", line)


def _document(reports: Sequence[Report]) -> dict[str, Any]:
    document = CombinedReport(tuple(reports)).to_dict()
    for result in document["results"]:
        # Hundreds of results may share one long query. The store has it.
        del result["sql"]
    return document | {"report_ids": [report.id for report in reports]}
