"""Monitors whose rules are checks that can run. Both functions raise UsageError with every problem."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from airflow_dq_provider.checks.kinds import KINDS
from airflow_dq_provider.rules.loader import Loader
from airflow_dq_provider.rules.monitor import Monitor


def load_monitors(
    paths: Iterable[Path | str], *, rules_folder: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> list[Monitor]:
    """Read rule files and folders. `overrides` replace the same keys of every monitor."""
    loader = Loader(KINDS, rules_folder)
    monitors = loader.load(map(Path, paths), overrides or {})
    loader.problems.raise_if_any()
    return monitors


def build_monitor(mapping: Mapping[str, Any], *, rules_folder: Path | None = None, unrendered: bool = False) -> Monitor:
    """With `unrendered`, a table, partition or SQL text that holds Jinja is not validated."""
    loader = Loader(KINDS, rules_folder, unrendered=unrendered)
    monitor = loader.build(mapping)
    loader.problems.raise_if_any()
    assert monitor is not None
    return monitor
