"""What the tasks of the health DAG do."""

import logging
from collections.abc import Iterable
from contextlib import closing
from datetime import date, datetime
from typing import Any

from pydantic import TypeAdapter

from airflow_dq_provider.alerts.notices import health_notice
from airflow_dq_provider.api import open_warehouses
from airflow_dq_provider.health.collecting import Collected, collect
from airflow_dq_provider.health.run import HealthRun, score_collected
from airflow_dq_provider.health.scores import best_fixes
from airflow_dq_provider.health.targets import Target, find_targets
from airflow_dq_provider.health_api import load_health_rules
from airflow_dq_provider.integration.alerts import airflow_notifier
from airflow_dq_provider.integration.gates.scheduled_time import dag_zone, scheduled_times
from airflow_dq_provider.integration.gates.store import open_shared_store
from airflow_dq_provider.model.errors import DataQualityError
from airflow_dq_provider.model.health import Problem
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.health import biggest_falls

log = logging.getLogger(__name__)
_TARGET, _COLLECTED = TypeAdapter(Target), TypeAdapter(Collected)
_DIGEST_LINES = 5


def find_databases(rules: str | None, context: Any) -> list[dict[str, Any]]:
    monitors, settings = load_health_rules([rules] if rules else [])
    with closing(open_shared_store()) as store, open_warehouses() as warehouses:
        targets, problems = find_targets(monitors, settings, warehouses, store, _scheduled_time(context))
    context["ti"].xcom_push("problems", [list(problem) for problem in problems])
    return [_TARGET.dump_python(target, mode="json") for target in targets]


def collect_database(rules: str | None, values: dict[str, Any], context: Any) -> dict[str, Any]:
    target = _TARGET.validate_python(values)
    context["database"] = str(target)
    _, settings = load_health_rules([rules] if rules else [])
    with closing(open_shared_store()) as store, open_warehouses() as warehouses:
        collected = collect(target, settings, warehouses, store)
    _log_problems(collected.problems)
    return dict(_COLLECTED.dump_python(collected, mode="json"))


def score_and_tell(rules: str | None, targets: Any, results: Iterable[Any] | None, context: Any) -> dict[str, Any]:
    if targets is None:
        raise DataQualityError("nothing was scored, because find_databases failed")
    monitors, settings = load_health_rules([rules] if rules else [])
    reported = {str(one.target): one for one in map(_COLLECTED.validate_python, filter(None, results or ()))}
    collected = [
        reported.get(str(target)) or Collected.failed(target, "its task failed")
        for target in map(_TARGET.validate_python, targets)
    ]
    problems = [Problem(*values) for values in context["ti"].xcom_pull("find_databases", key="problems") or ()]
    with closing(open_shared_store()) as store, open_warehouses() as warehouses:
        done = score_collected(collected, problems, monitors, settings, warehouses, store, _scheduled_time(context))
        _log_problems(done.problems)
        if done.tables or done.problems:
            _send_digest(done, settings, store)
    if not done.tables:
        advice = "no database could be read" if done.problems else "list databases under health in dq.yaml"
        raise DataQualityError(f"no table was scored: {advice}")
    log.info("Scored %d tables. The overall score is %s", len(done.tables), done.score)
    return {"day": done.day, "score": done.score, "tables": len(done.tables), "problems": len(done.problems)}


def _send_digest(done: HealthRun, settings: HealthSettings, store: Store) -> None:
    with store.read() as connection:
        falls = biggest_falls(connection, done.day, _DIGEST_LINES)
    notifier = airflow_notifier()
    notice = health_notice(
        date.fromisoformat(done.day),
        falls=[(str(table), before, after) for table, before, after in falls],
        fixes=[(str(fix.table), fix.points, fix.fix) for fix in best_fixes(done.tables, _DIGEST_LINES)],
        unreachable=[problem.place for problem in done.problems],
        link=notifier.link("health"),
    )
    notifier.tell(store, notice, settings.notify)


def _scheduled_time(context: Any) -> datetime:
    return datetime.fromtimestamp(scheduled_times(context)[-1].timestamp(), dag_zone(context["task"]))


def _log_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        log.warning("Not read: %s", problem)
