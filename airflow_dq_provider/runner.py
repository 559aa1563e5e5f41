"""The one path: check, store, alert."""

from datetime import datetime

from airflow_dq_provider.checks.run import check_monitor
from airflow_dq_provider.model.report import Attempt, Report
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.history import save_measurements
from airflow_dq_provider.store.reports import save_report
from airflow_dq_provider.warehouses.pool import Warehouses


def run_monitor(
    monitor: Monitor,
    *,
    at: datetime,
    warehouses: Warehouses,
    store: Store,
    attempt: Attempt | None = None,
    trial: bool = False,
) -> Report:
    """`at` is the scheduled time in the monitor's zone, as `monitor.local_time` gives it."""
    checked = check_monitor(monitor, at=at, warehouses=warehouses, store=store, attempt=attempt, trial=trial)
    report = checked.report
    if not trial:
        with store.write() as connection:
            save_report(connection, report)
            save_measurements(connection, report.table, checked.earlier, None)
            save_measurements(connection, report.table, checked.measurements, report.id)
    return report
