"""Monitors whose rules are checks that can run. Loading raises UsageError with every problem."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from airflow_dq_provider.checks.kinds import KINDS, STREAM_KINDS
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.files import rule_files
from airflow_dq_provider.rules.loader import Loader
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import RulesError


def load_monitors(
    paths: Iterable[Path | str], *, rules_folder: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> list[Monitor]:
    """Read rule files and folders. `overrides` replace the same keys of every monitor."""
    loader = Loader(KINDS, STREAM_KINDS, rules_folder)
    monitors = loader.load(map(Path, paths), overrides or {})
    loader.problems.raise_if_any()
    return monitors


def build_monitor(mapping: Mapping[str, Any], *, rules_folder: Path | None = None, unrendered: bool = False) -> Monitor:
    """With `unrendered`, a table, partition or SQL text that holds Jinja is not validated."""
    loader = Loader(KINDS, STREAM_KINDS, rules_folder, unrendered=unrendered)
    monitor = loader.build(mapping)
    loader.problems.raise_if_any()
    assert monitor is not None
    return monitor


def with_enabled_rules(monitors: Iterable[Monitor]) -> list[Monitor]:
    if not (active := [monitor for monitor in monitors if monitor.enabled_rules]):
        raise UsageError("there is no enabled rule, so nothing would be checked")
    return active


def load_despite_problems(folder: Path, files: Iterable[Path] | None = None) -> tuple[list[Monitor], list[str]]:
    """Return the monitors of a rules folder, or of some of its files, less what is at fault, and the faults.

    The folder may hold no rule file.
    """
    loader, monitors = Loader(KINDS, STREAM_KINDS, folder), []
    with suppress(RulesError):  # too many to go on
        if files is not None:
            monitors = loader.load(files, {})
        elif any(rule_files(folder, loader.problems)):
            monitors = loader.load([folder], {})
    return monitors, [str(problem) for problem in loader.problems.found]
