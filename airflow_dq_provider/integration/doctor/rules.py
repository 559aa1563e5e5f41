"""Whether the rules folder can be read, and Airflow runs what it asks for."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from airflow_dq_provider import settings
from airflow_dq_provider.checks.monitors import load_despite_problems
from airflow_dq_provider.integration.bindings.survey import survey
from airflow_dq_provider.integration.doctor.findings import Area, Finding
from airflow_dq_provider.integration.known_dags import AirflowDatabaseError, dags_in_database
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.folder import load_shared
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import RulesError

_RULES, _BINDINGS, _DEADLINES = Area("rules"), Area("bindings"), Area("deadlines")
_SETTING = "[data_quality] rules_folder (AIRFLOW__DATA_QUALITY__RULES_FOLDER)"
_WATCHDOG_ID = "dq_watchdog"


def examine_rules() -> tuple[list[Finding], list[Monitor], HealthSettings]:
    """Also return what could be loaded."""
    health = HealthSettings()
    if (given := settings.rules_folder()) is None:
        remedy = f"For bindings, schedules, deadlines or health settings, set {_SETTING}."
        return [_RULES.warning("no rules folder is set", remedy)], [], health
    folder = given.absolute()
    monitors, problems = load_despite_problems(folder)
    if not folder.is_dir():
        remedy = f"Create it, or correct {_SETTING}. Until then, DAGs cannot be imported."
        return [_RULES.fault(f"there is no folder {folder}", remedy)], [], health
    try:
        health = load_shared(folder).health
    except RulesError as error:
        problems = list(dict.fromkeys([*problems, *map(str, error.problems)]))
    findings = [_RULES.fault(problem, "Correct the file, and run `dq validate` on it.") for problem in problems]
    if not (monitors or problems):
        findings.append(_RULES.warning(f"{folder} holds no monitor", f"Add rule files, or correct {_SETTING}."))
    elif not problems:
        rules = counted(sum(len(monitor.enabled_rules) for monitor in monitors), "enabled rule")
        findings.append(_RULES.ok(f"{folder} holds {counted(len(monitors), 'monitor')} and {rules}"))
    if not given.is_absolute():
        message = f"'{given}' depends on each process's working folder"
        findings.append(_RULES.warning(message, f"Give {_SETTING} an absolute path."))
    try:
        findings += _attachments(folder, monitors)
        findings += _watchdog(monitors)
    except UsageError as error:
        findings.append(_BINDINGS.fault(str(error), "Correct the file. Until then, DAGs cannot be imported."))
    except AirflowDatabaseError as error:
        remedy = "Run this where the scheduler runs, after `airflow db migrate`."
        findings.append(_BINDINGS.warning(f"what is attached is not known: {error}", remedy))
    return findings, monitors, health


def _attachments(folder: Path, monitors: list[Monitor]) -> Iterator[Finding]:
    found = survey(folder, monitors)
    faults = defaultdict(list)
    for one in (*found.bindings, *found.schedules):
        if one.is_fault:
            faults[one.state].append(one)
    for state, (first, *others) in faults.items():
        more = f" (and {len(others):,} more)" * bool(others)
        yield _BINDINGS.fault(f"{first.name}: {state}: {first.detail}{more}", "`dq bindings` gives each one's cause.")
    if not faults and (found.bindings or found.schedules):
        bindings, schedules = counted(len(found.bindings), "binding"), counted(len(found.schedules), "schedule")
        yield _BINDINGS.ok(f"Airflow has attached {bindings} and {schedules}")


def _watchdog(monitors: list[Monitor]) -> Iterator[Finding]:
    if any(monitor.ready_by is not None for monitor in monitors):
        dags = dags_in_database(())
        if _WATCHDOG_ID not in dags.ids or _WATCHDOG_ID in dags.paused:
            yield _DEADLINES.warning(
                f"monitors have ready_by, but the DAG {_WATCHDOG_ID} is missing or paused",
                "Add a DAG file that calls watchdog_dag(), and unpause it, unless it runs under another id.",
            )
