"""One run of the watchdog. A fault in one rule file or connection must not silence the other deadlines."""

import logging
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache

from airflow.sdk.exceptions import AirflowFailException

from airflow_dq_provider import settings
from airflow_dq_provider.alerts.watchdog import watch_table
from airflow_dq_provider.checks.monitors import load_despite_problems
from airflow_dq_provider.integration.alerts import airflow_notifier
from airflow_dq_provider.integration.connections import source_for
from airflow_dq_provider.integration.gates.store import open_shared_store
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.alerts import forget_before, waiting_deliveries

log = logging.getLogger(__name__)

_SECONDS_TO_DELIVER = 60
_SENT_ALERTS_ARE_KEPT = timedelta(days=90)


def run_watchdog() -> None:
    now, notifier = datetime.now(UTC), airflow_notifier()
    watched, problems = _watched_monitors()
    with closing(open_shared_store()) as store:
        for table, monitors in watched.items():
            for state in watch_table(store, notifier, table, monitors, now):
                log.warning("Late: %s", printable(state))
        log.info("Looked at the deadlines of %d table(s)", len(watched))
        notifier.deliver(store, _SECONDS_TO_DELIVER, retry_now=True)
        with store.write() as connection:
            forget_before(connection, now - _SENT_ALERTS_ARE_KEPT)
            errors = {it.destination: it.last_error for it in waiting_deliveries(connection) if it.last_error}
    problems += [f"alerts for {destination} still wait: {error}" for destination, error in errors.items()]
    if problems:
        raise AirflowFailException("\n".join(map(printable, problems)))


def _watched_monitors() -> tuple[dict[Table, list[Monitor]], list[str]]:
    if (folder := settings.rules_folder()) is None:
        log.warning("No deadline is watched, since [data_quality] rules_folder is not set")
        return {}, []
    monitors, problems = load_despite_problems(folder)
    watched, sources = defaultdict(list), cache(source_for)
    for monitor in monitors:
        # One whose rules are all at fault has none, and its deadline still stands.
        if monitor.ready_by is None or (monitor.rules and not monitor.enabled_rules):
            continue
        try:
            if monitor.conn_id is None:
                raise UsageError("ready_by needs conn_id")
            watched[sources(monitor.conn_id).identify(monitor.table)].append(monitor)
        except UsageError as error:
            problems.append(f"{monitor.origin}: {error}")
    return watched, problems
