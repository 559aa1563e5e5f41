"""A DAG for each monitor that has a `schedule`."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, CronTriggerTimetable, get_parsing_context, task
from airflow.sdk.exceptions import AirflowFailException

from airflow_dq_provider import settings
from airflow_dq_provider.checks.monitors import load_despite_problems
from airflow_dq_provider.integration.gates.asset import quality_asset
from airflow_dq_provider.integration.gates.base_operator import GateOperator
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.files import rule_files
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Problems, RulesError
from airflow_dq_provider.warehouses.source import split_name

PROBLEMS_DAG_ID = "dq_broken_rule_files"
_PREFIX = "dq_monitor."
_LONGEST_PART = 110  # Airflow takes 250 characters


class ScheduledGate(GateOperator):
    """Runs one monitor of a rule file, which may hold others."""

    def __init__(self, *, monitor: Monitor, **kwargs: Any) -> None:
        self._identity = _identity(monitor)
        self._published = [quality_asset(monitor.conn_id, monitor.table)] if monitor.publish and monitor.conn_id else []
        super().__init__(**kwargs)

    def own(self, monitors: list[Monitor]) -> list[Monitor]:
        if not (found := [monitor for monitor in monitors if _identity(monitor) == self._identity]):
            raise UsageError(f"{self.rules} has changed while this task started: run it again")
        return found

    def _assets_to_add(self) -> list[Any]:
        return self._published


def monitor_dags(**options: Any) -> dict[str, DAG]:
    """Return the DAGs by id, for `globals().update`. `options` go to each `DAG`.

    A fault in one rule file must not stop the other monitors, so it is reported by a DAG that fails.
    """
    if (folder := settings.rules_folder()) is None:
        return {}
    folder = folder.absolute()
    if not folder.is_dir():
        raise UsageError(f"[data_quality] rules_folder is {folder}, which is not a folder")
    monitors, problems = load_despite_problems(folder, _files_for_running_task(folder))
    usual = {"catchup": False, "max_active_runs": 1, "is_paused_upon_creation": False, "tags": {"data-quality"}}
    dags = [
        _monitor_dag(dag_id, monitor, folder, usual | options)
        for dag_id, monitor in scheduled_monitors(monitors, folder).items()
    ]
    if problems:
        dags.append(_problems_dag(problems, usual | options))
    return {dag.dag_id: dag for dag in dags}


def scheduled_monitors(monitors: list[Monitor], folder: Path) -> dict[str, Monitor]:
    """By DAG id, which comes from a monitor's own file and table, so that a new monitor renames no DAG."""
    found, uses = {}, Counter[str]()
    for monitor in monitors:
        # One whose rules are all at fault has none, and its gate has to say so.
        if monitor.schedule and (monitor.enabled_rules or not monitor.rules):
            file, dag_id = file_of(monitor), _id_of_file(file_of(monitor), folder)
            if _slug(file.stem).lower() not in {_slug(name).lower() for name in _names(monitor.table)}:
                dag_id += f".{_slug(monitor.table)}"
            uses[dag_id] += 1
            found[dag_id if uses[dag_id] == 1 else f"{dag_id}.-{uses[dag_id]}"] = monitor
    return found


def _monitor_dag(dag_id: str, monitor: Monitor, folder: Path, options: dict[str, Any]) -> DAG:
    rules = str(file_of(monitor).relative_to(folder))
    timetable = CronTriggerTimetable(str(monitor.schedule), timezone=str(monitor.timezone))
    options = {"description": f"Checks {monitor.table} by {rules}", **options}
    dag = DAG(dag_id, schedule=timetable, **options)
    ScheduledGate(task_id="check", dag=dag, rules=rules, monitor=monitor)
    return dag


def _problems_dag(problems: list[str], options: dict[str, Any]) -> DAG:
    @task(retries=0)
    def report() -> None:
        raise AirflowFailException("\n".join(problems))

    description = "Fails while a rule file is at fault, since its monitor may have lost its schedule"
    options = {**options, "description": description}
    hourly = CronTriggerTimetable("@hourly", timezone="UTC", run_immediately=True)
    with DAG(PROBLEMS_DAG_ID, schedule=hourly, **options) as dag:
        report()
    return dag


def _files_for_running_task(folder: Path) -> list[Path] | None:
    """A task imports its DAG file again, and needs only its own monitor."""
    if (dag_id := get_parsing_context().dag_id or "").startswith(_PREFIX):
        with suppress(RulesError):
            return [file for file in rule_files(folder, Problems()) if dag_id.startswith(_id_of_file(file, folder))]
    return None


def _id_of_file(file: Path, folder: Path) -> str:
    return _PREFIX + _slug(file.relative_to(folder).with_suffix("").as_posix())


def _slug(text: str) -> str:
    return ".".join(re.findall(r"[\w-]+", text))[:_LONGEST_PART].rstrip(".") or "_"


def _names(table: str) -> list[str]:
    parts = split_name(table)
    return [parts[-1], ".".join(parts), "_".join(parts)]


def file_of(monitor: Monitor) -> Path:
    assert monitor.origin
    return Path(monitor.origin.file)


def _identity(monitor: Monitor) -> tuple[str, int | None]:
    return monitor.table, monitor.origin.line if monitor.origin else None
