"""Scoring health from Python and from the command line."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from os import PathLike
from pathlib import Path

from airflow_dq_provider import settings
from airflow_dq_provider.api import open_store, open_warehouses
from airflow_dq_provider.checks.kinds import KINDS, STREAM_KINDS
from airflow_dq_provider.health.run import HealthRun, run_health
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.health_settings import Databases, HealthSettings
from airflow_dq_provider.rules.loader import Loader
from airflow_dq_provider.rules.monitor import Monitor

Rules = str | PathLike[str]


def score_health(
    *rules: Rules, url: str | None = None, databases: Sequence[str] = (), at: datetime | None = None
) -> HealthRun:
    """Score tables and store the scores. `rules` are files or folders; the default is `[data_quality] rules_folder`.

    `url` replaces every connection, and all the tables of its `databases` are scored. With nothing else to score, those
    of its own database are. `at` defaults to now; without a zone it is in the machine's. Raises UsageError, StoreError.
    """
    if databases and url is None:
        raise UsageError("a database can be named only with a URL; for a connection, use health.databases in dq.yaml")
    monitors, health = load_health_rules(rules) if rules or url is None else ([], HealthSettings())
    if databases or (url is not None and not (monitors or health.databases)):
        health = health.model_copy(update={"databases": (*health.databases, Databases(names=tuple(databases)))})
    at = at if at and at.tzinfo else (at or datetime.now()).astimezone()
    with closing(open_store()) as store, open_warehouses(url) as warehouses:
        return run_health(monitors, health, warehouses, store, at)


def load_health_rules(rules: Sequence[Rules] = ()) -> tuple[list[Monitor], HealthSettings]:
    """Return the monitors, and the `health` part of the dq.yaml over them."""
    paths = [Path(path) for path in rules]
    # Finding the rules folder imports Airflow, so it is not looked for where the paths are enough.
    folder = None if paths and all(path.exists() for path in paths) else settings.rules_folder()
    loader = Loader(KINDS, STREAM_KINDS, folder)
    monitors, shared = loader.load_with_shared(paths or ([folder] if folder else []))
    loader.problems.raise_if_any()
    return monitors, shared.health
