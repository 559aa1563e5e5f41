"""The one path: check, store, alert."""

import json
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import count
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.delivery import send_directly
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.checks.run import Checked, check_monitor, checks_of, failed_report
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.background import in_background
from airflow_dq_provider.model.errors import CheckError, DataQualityError, StoreError, WarehouseUnavailableError
from airflow_dq_provider.model.report import Attempt, Report
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gates import Completion, begin_gate, complete_gate
from airflow_dq_provider.store.history import save_measurements
from airflow_dq_provider.store.reports import delete_reports, save_report
from airflow_dq_provider.store.run_gates import last_report
from airflow_dq_provider.warehouses.pool import Warehouses

log = logging.getLogger(__name__)
T = TypeVar("T")


class StoppedError(DataQualityError):
    """The gate was told to stop. What it had found by then is not a verdict."""


@dataclass(frozen=True)
class GateWork:
    """What a gate has to check on one partition."""

    assignment: Assignment
    monitors: tuple[Monitor, ...]  # several where a rule file names the partition twice
    roster: Roster
    refusal: CheckError | None = None  # why checking this partition would mislead

    @property
    def publishes(self) -> bool:
        return any(monitor.publish for monitor in self.monitors)

    @property
    def subscriptions(self) -> list[Subscription]:
        return [subscription for monitor in self.monitors for subscription in monitor.notify]


@dataclass(frozen=True)
class GateOutcome:
    work: GateWork
    report: Report
    stored: Completion | StoreError


class _Start(NamedTuple):
    ticket: str
    retried: Report | None = None  # what an earlier try stored


def run_monitor(
    monitor: Monitor,
    *,
    at: datetime,
    warehouses: Warehouses,
    store: Store,
    trial: bool = False,
    notifier: Notifier | None = None,
) -> Report:
    """Outside any gate. `at` is the scheduled time in the monitor's zone, as `monitor.local_time` gives it."""
    check = partial(check_monitor, monitor, at=at, warehouses=warehouses, store=store, trial=trial)
    checked = _interruptibly(check, warehouses)
    if not trial:
        checked = replace(checked, report=replace(checked.report, monitor_id=_monitor_id(monitor)))
        with _storing(store, checked.report, monitor.notify, notifier) as connection:
            save_report(connection, checked.report)
            _save_measurements(connection, checked)
    return checked.report


@dataclass(frozen=True, kw_only=True)
class GateRunner:
    """One attempt of a gate. Whatever stops it leaves the gate pending."""

    attempt: Attempt
    first_try: int  # since the task was last cleared: the tries after it are retries
    warehouses: Warehouses
    store: Store
    stopped: threading.Event  # set it, then cancel the warehouses
    notifier: Notifier | None = None

    def run(self, works: Sequence[GateWork]) -> Iterator[GateOutcome]:
        starts: list[_Start | StoreError]
        try:
            starts = [self._begin(work) for work in works]
        except StoreError as error:
            log.warning("Checking all the same, so that bad data is reported: %s", error)
            starts = [error] * len(works)
        for work, start in zip(works, starts, strict=True):
            checked = self._check(work, start)
            if isinstance(start, StoreError):
                # Without a ticket, a producer that began during the check would go unseen.
                with suppress(StoreError):
                    start = self._begin(work)
                    checked = self._check(work, start)
            notifier = self.notifier if work is works[-1] else self.notifier and self.notifier.queueing()
            yield GateOutcome(work, checked.report, self._complete(work, checked, start, notifier))

    def _begin(self, work: GateWork) -> _Start:
        with self.store.write() as connection:
            ticket = begin_gate(connection, work.assignment, self.attempt.gate, work.roster)
            if self.attempt.try_number <= self.first_try:
                return _Start(ticket)
            return _Start(ticket, last_report(connection, work.assignment, self.attempt.gate, self.first_try))

    def _check(self, work: GateWork, start: _Start | StoreError) -> Checked:
        """One report for the partition, so that no monitor's pass can replace another's failure."""
        parts = _interruptibly(lambda: [self._check_monitor(work, one) for one in work.monitors], self.warehouses)
        if self.stopped.is_set():
            # The errors of cancelled queries would not block on a weak rule.
            raise StoppedError("the gate was stopped, and its queries were cancelled")
        report = replace(
            parts[0].report,
            results=_named_apart([result for part in parts for result in part.report.results]),
            seconds=sum(part.report.seconds for part in parts),
        )
        if isinstance(start, _Start) and start.retried and _verdicts(start.retried) == _verdicts(report):
            # It takes that report's place, which alerts and releases refer to by id.
            report = replace(report, id=start.retried.id)
        return Checked(
            report,
            list({(item.series, item.cycle.key): item for part in parts for item in part.measurements}.values()),
            list({(item.series, item.cycle.key): item for part in parts for item in part.earlier}.values()),
        )

    def _check_monitor(self, work: GateWork, monitor: Monitor) -> Checked:
        at = monitor.local_time(work.assignment.scheduled_at, work.assignment.scheduled_at.tzinfo)
        if work.refusal:
            table = work.assignment.table
            return Checked(failed_report(monitor, at=at, table=table, error=work.refusal, attempt=self.attempt))
        try:
            return check_monitor(monitor, at=at, warehouses=self.warehouses, store=self.store, attempt=self.attempt)
        except StoreError as error:
            return Checked(self._store_failure(work, monitor, error))

    def _store_failure(self, work: GateWork, monitor: Monitor, error: StoreError) -> Report:
        assignment, cause = work.assignment, WarehouseUnavailableError(str(error))
        report = failed_report(
            monitor, at=assignment.scheduled_at, table=assignment.table, error=cause, attempt=self.attempt
        )
        return replace(report, results=tuple(replace(result, blocks=True) for result in report.results))

    def _complete(
        self, work: GateWork, checked: Checked, start: _Start | StoreError, notifier: Notifier | None
    ) -> Completion | StoreError:
        try:
            with _storing(self.store, checked.report, work.subscriptions, notifier) as connection:
                if isinstance(start, StoreError):
                    raise start  # here, so that the alerts are sent directly
                report = checked.report
                if start.retried and start.retried.id == report.id:
                    delete_reports(connection, [report.id])
                save_report(connection, report)
                completion = complete_gate(connection, report, start.ticket, publishes=work.publishes)
                if completion.overtaken_by != report.cycle:
                    _save_measurements(connection, checked)
                return completion
        except StoreError as error:
            if self.notifier and not checked.report.blocked:
                # The data may be good, but the pipeline has stopped, and no result says so.
                failure = self._store_failure(work, work.monitors[0], error)
                send_directly(failure, work.subscriptions, AlertContext(), self.notifier.endpoints)
            return error


def _named_apart(results: Sequence[Result]) -> tuple[Result, ...]:
    """Two monitors may each have a rule of one name, and releasing one must not release the other."""
    written = {result.rule for result in results}
    named: dict[str, Result] = {}
    for result in results:
        if result.rule in named:
            names = (f"{result.rule} #{number}" for number in count(2))
            result = replace(result, rule=next(name for name in names if name not in written and name not in named))
        named[result.rule] = result
    return tuple(named.values())


def _verdicts(report: Report) -> list[tuple[str, str, bool]]:
    return [(result.rule, result.status, result.blocks) for result in report.results]


def _monitor_id(monitor: Monitor) -> str:
    """One in a file stays the same when its rules are edited. One from Python has only its rules to be known by."""
    if monitor.origin:
        return digest(os.path.realpath(monitor.origin.file), str(monitor.position))
    rules = (
        (rule.metric_identity(), rule.strength, [(key, condition.text) for key, condition in rule.conditions.items()])
        for rule in checks_of(monitor)
    )
    return digest(monitor.where or "", *sorted(monitor.block_on), *map(json.dumps, rules))


@contextmanager
def _storing(
    store: Store, report: Report, subscriptions: Sequence[Subscription], notifier: Notifier | None
) -> Iterator[sa.Connection]:
    with notifier.storing(store, report, subscriptions) if notifier else store.write() as connection:
        yield connection


def _save_measurements(connection: sa.Connection, checked: Checked) -> None:
    report = checked.report
    save_measurements(connection, report.table, checked.earlier, None)
    save_measurements(connection, report.table, checked.measurements, report.id)


def _interruptibly(job: Callable[[], T], warehouses: Warehouses) -> T:
    """Run the job on another thread, since Python handles no signal while its main thread is inside a driver."""
    future = in_background(job)
    try:
        return future.result()
    finally:
        if not future.done():
            warehouses.cancel()
