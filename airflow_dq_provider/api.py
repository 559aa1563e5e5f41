"""Running rules from Python and from the command line."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from airflow_dq_provider import settings
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.checks.monitors import build_monitor, load_monitors, with_enabled_rules
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.report import CombinedReport, Report
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.runner import run_monitor
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.source import Source
from airflow_dq_provider.warehouses.urls import source_from_url


def run_checks(
    rules: str | PathLike[str] | Mapping[str, Any],
    *,
    url: str | None = None,
    at: datetime | None = None,
    trial: bool = False,
) -> CombinedReport:
    """Run a rule file, a folder of them, or one monitor given as a dict, and store the results.

    `url` replaces the monitors' own connection. `at` is the scheduled time (default: now); without a zone it is in
    the monitor's. A `trial` reads history and stores nothing. Raises UsageError for bad rules, and StoreError.
    """
    if not isinstance(rules, str | PathLike | Mapping):
        raise UsageError(f"rules must be one path, or one monitor as a dict, not a {type(rules).__name__}")
    if not isinstance(at, datetime | None):
        raise UsageError(f"at must be a datetime, not a {type(at).__name__}")
    folder = settings.rules_folder()
    if isinstance(rules, Mapping):
        monitors = [build_monitor(rules, rules_folder=folder)]
    else:
        monitors = load_monitors([Path(rules)], rules_folder=folder)
    return CombinedReport(tuple(run_monitors(monitors, url=url, at=at, trial=trial)))


def run_monitors(
    monitors: Iterable[Monitor], *, url: str | None, at: datetime | None, trial: bool = False, notify: bool = False
) -> Iterator[Report]:
    active = with_enabled_rules(monitors)
    notifier = open_notifier().queueing() if notify and not trial else None
    with closing(open_store()) as store, open_warehouses(url) as warehouses:
        # A connection that is missing is found before anything runs.
        for monitor in active:
            warehouses.own(monitor.conn_id, monitor.dialect)
        for monitor in active:
            yield run_monitor(
                monitor, at=monitor.local_time(at), warehouses=warehouses, store=store, trial=trial, notifier=notifier
            )
        if notifier:
            notifier.deliver(store)


def open_store() -> Store:
    return Store(settings.store_url())


def open_warehouses(url: str | None = None) -> Warehouses:
    replacement = source_from_url(url) if url is not None else None
    return Warehouses(_airflow_source, replacement=replacement, parallel_queries=settings.parallel_queries())


def open_notifier() -> Notifier:
    """Imports Airflow, whose connections hold the addresses."""
    from airflow_dq_provider.integration.alerts import airflow_notifier

    return airflow_notifier()


def _airflow_source(conn_id: str) -> Source:
    # Here, so that a run with a URL does not import Airflow.
    from airflow_dq_provider.integration.connections import source_for

    return source_for(conn_id)
