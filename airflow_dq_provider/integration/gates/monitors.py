"""From an operator's arguments to monitors."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo
from os import PathLike
from pathlib import Path
from typing import Any

from airflow_dq_provider import settings
from airflow_dq_provider.checks.kinds import KINDS
from airflow_dq_provider.checks.monitors import build_monitor, load_monitors, with_enabled_rules
from airflow_dq_provider.integration.gates.templates import is_templated
from airflow_dq_provider.model.assignment import Assignment
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.files import may_publish
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.partitions import PartitionExpression

_ANY_RULE = {"check": "row_count"}
# What stands in for Jinja while the rest is validated.
_STAND_INS = {
    "table": "t",
    "conn_id": "c",
    "partition": "dt=$[yyyymmdd]",
    "where": "1 = 1",
    "sql": "SELECT 1",
    "rows_sql": "SELECT 1",
    "condition": "1 = 1",
    "expect": "value = 0",
    "orange": "value > 0",
    "red": "value > 0",
}


def preload() -> None:
    """Build the validators, which pydantic leaves until their first use."""
    for kind in KINDS.values():
        kind.model_rebuild()
    validate({"table": "t", "where": "a = 1"}, [_ANY_RULE])


def is_path(rules: object) -> bool:
    return isinstance(rules, str | PathLike)


def validate(keys: Mapping[str, Any], rules: object) -> None:
    """Check all that is known when the DAG is parsed. Reads no file and opens no connection."""
    known = {key: value for key, value in _with_stand_ins(keys).items() if not is_templated(value)}
    if is_path(rules) or hasattr(rules, "iter_references"):
        if known:
            build_monitor({"table": "t", **known, "rules": [_ANY_RULE]})
        return
    if not isinstance(rules, list | tuple) or not rules:
        raise UsageError("rules must be the path of a rule file, or a list of one rule or more")
    # A template is in dq.yaml, which is read when the gate runs.
    each = [rule for rule in map(_with_stand_ins, rules) if not is_templated(rule) and not _uses_template(rule)]
    build_monitor({**known, "rules": each or [_ANY_RULE]})


def monitors_of(keys: Mapping[str, Any], rules: Any, dag_folder: Path | None) -> list[Monitor]:
    """The monitors with an enabled rule. `keys` replace those of a rule file. Raises UsageError."""
    for key in ("table", "conn_id", "partition"):
        if key in keys and not str(keys[key]).strip():
            raise UsageError(f"{key} is empty")
    folder = settings.rules_folder()
    if is_path(rules):
        monitors = load_monitors([_locate(Path(rules), folder, dag_folder)], rules_folder=folder, overrides=keys)
    else:
        monitors = [build_monitor({**keys, "rules": rules}, rules_folder=folder)]
    return with_enabled_rules(monitors)


def place_of(keys: Mapping[str, Any]) -> Monitor:
    """A monitor that serves only to name a partition, with the defaults that a gate would get."""
    return monitors_of(keys, [_ANY_RULE], None)[0]


def monitor_like(assignment: Assignment, zone: tzinfo | None) -> Monitor:
    """For a gate whose rules are not at hand: what it checked once shows how its partition moves."""
    blank = build_monitor({"table": "t"})
    constant = PartitionExpression.parse(str(assignment.partition))
    return blank.model_copy(update={"partition": constant.anchored(blank.local_time(assignment.scheduled_at, zone))})


def publishing_monitors(keys: Mapping[str, Any], rules: str | PathLike[str], dag_folder: Path | None) -> list[Monitor]:
    """Those of a rule file that publish. A file that cannot be read has none, and fails its gate later."""
    with suppress(OSError, UsageError):
        path = _locate(Path(rules), settings.rules_folder(), dag_folder)
        if keys.get("publish") or may_publish(path, settings.rules_folder()):
            known = {key: value for key, value in keys.items() if not is_templated(value)}
            return [monitor for monitor in monitors_of(known, path, dag_folder) if monitor.publish]
    return []


def _locate(path: Path, *folders: Path | None) -> Path:
    choices = [folder / path for folder in folders if folder] or [path]
    return next((choice for choice in choices if choice.exists()), choices[0])


def _with_stand_ins(values: Any) -> Any:
    if not isinstance(values, Mapping):
        return values
    return {
        key: _STAND_INS[key] if key in _STAND_INS and is_templated(value) else _with_stand_ins(value)
        for key, value in values.items()
    }


def _uses_template(rule: object) -> bool:
    return isinstance(rule, Mapping) and "template" in rule
