"""One health run: find the targets, collect each, then score and store them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.health.collecting import Collected, collect
from airflow_dq_provider.health.facts import Parallel
from airflow_dq_provider.health.gathering import Gatherer
from airflow_dq_provider.health.scores import roll_up, score_table
from airflow_dq_provider.health.spark_status import stages_by_table
from airflow_dq_provider.health.targets import find_targets, monitors_by_table
from airflow_dq_provider.model.errors import CheckError, UsageError
from airflow_dq_provider.model.health import COMPANY, GroupHealth, Problem, TableHealth
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store import health_runs
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.health import is_past, scores_of_day
from airflow_dq_provider.warehouses.pool import Warehouses

_ZONE_SLACK = timedelta(days=1)


@dataclass(frozen=True)
class HealthRun:
    """`tables` has the worst first. `groups` are made of those tables alone."""

    day: str
    tables: Sequence[TableHealth]
    groups: Sequence[GroupHealth]
    problems: Sequence[Problem]
    score: float | None  # the company's

    def to_dict(self) -> dict[str, Any]:
        return {
            "day": self.day,
            "score": self.score,
            "tables": [table.to_dict() for table in self.tables],
            "groups": [group.to_dict() for group in self.groups],
            "problems": [problem._asdict() for problem in self.problems],
        }


def run_health(
    monitors: Sequence[Monitor], settings: HealthSettings, warehouses: Warehouses, store: Store, at: datetime
) -> HealthRun:
    """`at` is aware, and its own date is the day of the scores."""
    targets, problems = find_targets(monitors, settings, warehouses, store, at)
    collected = [collect(target, settings, warehouses, store) for target in targets]
    return score_collected(collected, problems, monitors, settings, warehouses, store, at)


def score_collected(
    collected: Sequence[Collected],
    earlier_problems: Iterable[Problem],
    monitors: Sequence[Monitor],
    settings: HealthSettings,
    warehouses: Warehouses,
    store: Store,
    at: datetime,
) -> HealthRun:
    day = at.date().isoformat()
    problems = [*earlier_problems, *(problem for one in collected for problem in one.problems)]
    spark_stages = _spark_stages(settings, warehouses, problems)
    with store.read() as connection:
        gatherer = Gatherer(connection, monitors_by_table(monitors, warehouses), settings, at)
        for one in collected:
            gatherer.add(one)
        tables = [score_table(facts, day) for facts in gatherer.facts(spark_stages)]
    problems += gatherer.problems

    with store.write() as connection:
        reached = [one for one in collected if one.is_reached and one.target.is_scored]
        _save(connection, at, tables, reached, problems, settings.keep_days)
    tables.sort(key=lambda table: (table.score is None, table.score))
    groups = roll_up(tables)
    return HealthRun(day, tables, groups, problems, next((it.score for it in groups if it.by == COMPANY), None))


def _save(
    connection: sa.Connection,
    at: datetime,
    tables: Sequence[TableHealth],
    reached: Sequence[Collected],
    problems: Sequence[Problem],
    keep_days: int,
) -> None:
    day, today = at.date().isoformat(), datetime.now(at.tzinfo).date()
    if abs(at.date() - today) <= _ZONE_SLACK:
        # Scores for a day to come, as from a mistyped `--at`, would otherwise stay the latest until then.
        health_runs.forget_days_after(connection, (today + _ZONE_SLACK).isoformat())
    # Where nothing was reached, the day would get a score that is made of earlier days' alone.
    if reached:
        scopes = [(one.target.warehouse, one.target.database) for one in reached]
        unread = [one.target.table(name) for one in reached for name in one.unread]
        health_runs.save_scores(connection, day, tables, scopes=scopes, unread=unread)
        health_runs.save_groups(connection, day, roll_up(scores_of_day(connection, day)))
    if not is_past(connection, day):
        health_runs.save_problems(connection, problems)
        health_runs.forget_history(connection, min(day, today.isoformat()), keep_days)


def _spark_stages(
    settings: HealthSettings, warehouses: Warehouses, problems: list[Problem]
) -> dict[Table, list[Parallel]]:
    found: dict[Table, list[Parallel]] = {}
    for conn_id, address in dict.fromkeys((it.conn_id, it.spark_ui) for it in settings.databases if it.spark_ui):
        try:
            found |= stages_by_table(address, warehouses.own(conn_id).source)
        except (CheckError, UsageError) as error:
            problems.append(Problem(conn_id or "the warehouse", "", "", str(error)))
    return found
