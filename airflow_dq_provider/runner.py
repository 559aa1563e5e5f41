"""The one path: check, store, alert."""

import json
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.delivery import send_directly
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.checks.run import Checked, check_monitor, checks_of, failed_report
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.background import in_background
from airflow_dq_provider.model.errors import CheckError, DataQualityError, StoreError, WarehouseUnavailableError
from airflow_dq_provider.model.report import Attempt, Report
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gates import Completion, begin_gate, complete_gate
from airflow_dq_provider.store.history import save_measurements
from airflow_dq_provider.store.reports import save_report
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
            _save(connection, checked)
    return checked.report


@dataclass(frozen=True, kw_only=True)
class GateRunner:
    """One attempt of a gate. Whatever stops it leaves the gate pending."""

    attempt: Attempt
    warehouses: Warehouses
    store: Store
    stopped: threading.Event  # set it, then cancel the warehouses
    notifier: Notifier | None = None

    def run(self, works: Sequence[GateWork]) -> Iterator[GateOutcome]:
        tickets: Sequence[str | None]
        try:
            tickets = [self._begin_alone(work) for work in works]
        except StoreError as error:
            log.warning("Checking all the same, so that bad data is reported: %s", error)
            tickets = [None] * len(works)
        for work, ticket in zip(works, tickets, strict=True):
            checked = _interruptibly(partial(self._check, work), self.warehouses)
            if self.stopped.is_set():
                # The errors of cancelled queries would not block on a weak rule.
                raise StoppedError("the gate was stopped, and its queries were cancelled")
            notifier = self.notifier if work is works[-1] else self.notifier and self.notifier.queueing()
            yield GateOutcome(work, checked.report, self._complete(work, checked, ticket, notifier))

    def _begin_alone(self, work: GateWork) -> str:
        with self.store.write() as connection:
            return begin_gate(connection, work.assignment, self.attempt.gate, work.roster)

    def _check(self, work: GateWork) -> Checked:
        """One report for the partition, so that no monitor's pass can replace another's failure."""
        parts = [self._check_monitor(work, monitor) for monitor in work.monitors]
        report = replace(
            parts[0].report,
            results=tuple(result for part in parts for result in part.report.results),
            seconds=sum(part.report.seconds for part in parts),
        )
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
        self, work: GateWork, checked: Checked, ticket: str | None, notifier: Notifier | None
    ) -> Completion | StoreError:
        try:
            with _storing(self.store, checked.report, work.subscriptions, notifier) as connection:
                ticket = ticket or begin_gate(connection, work.assignment, self.attempt.gate, work.roster)
                _save(connection, checked)
                return complete_gate(connection, checked.report, ticket, publishes=work.publishes)
        except StoreError as error:
            if self.notifier and not checked.report.blocked:
                # The data may be good, but the pipeline has stopped, and no result says so.
                failure = self._store_failure(work, work.monitors[0], error)
                send_directly(failure, work.subscriptions, AlertContext(), self.notifier.endpoints)
            return error


def _monitor_id(monitor: Monitor) -> str:
    """One in a file stays the same when its rules are edited. One from Python has only its rules to be known by."""
    if monitor.origin:
        return digest(os.path.realpath(monitor.origin))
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


def _save(connection: sa.Connection, checked: Checked) -> None:
    report = checked.report
    save_report(connection, report)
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
