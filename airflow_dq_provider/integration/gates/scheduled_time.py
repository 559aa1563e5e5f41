"""The scheduled time under each kind of DAG run."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

import pendulum

from airflow_dq_provider.integration.gates.asset import event_times
from airflow_dq_provider.model.errors import UsageError


def scheduled_times(context: Mapping[str, Any], at: object = None) -> list[datetime]:
    """Oldest first. There are several only where several gates' events triggered the run.

    A time without a zone is meant in the monitor's.
    """
    if at is not None:
        return [read_time(at, "at")]
    run = context.get("dag_run")
    if run is None:
        return [context.get("logical_date") or datetime.now(UTC)]
    if run.run_type in {"scheduled", "backfill"}:
        # The logical date is the start of the interval under one cron timetable, and its end under the other.
        return [run.run_after]
    if run.run_type == "asset_triggered" and (times := _event_times(run)):
        return times
    return [run.logical_date or _partition_time(run) or run.run_after]


def read_time(value: object, key: str) -> datetime:
    try:
        return value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise UsageError(f"{key}: '{value}' is not a time such as 2026-01-02 or 2026-01-02T03:00+08:00") from None


def dag_zone(task: Any) -> tzinfo | None:
    """A DAG's zone is its timetable's where that has one, since the DAG's own comes from `start_date`."""
    dag = task.get_dag()
    if dag is None:
        return None
    zone: str | int | tzinfo = getattr(dag.timetable, "timezone", None) or dag.timezone
    return zone if isinstance(zone, tzinfo) else pendulum.timezone(zone)


def _event_times(run: Any) -> list[datetime]:
    try:
        times = {time for event in run.consumed_asset_events for time in event_times(event.asset.uri, event.extra)}
    except (TypeError, ValueError) as error:
        raise UsageError(f"an event that triggered this run has a bad scheduled_at: {error}") from None
    return sorted(times, key=datetime.timestamp)


def _partition_time(run: Any) -> datetime | None:
    moment: datetime | None = getattr(run, "partition_date", None)
    if moment is None and run.partition_key:
        # A key may also be a region or a customer.
        with suppress(ValueError):
            return datetime.fromisoformat(run.partition_key)
    return moment
