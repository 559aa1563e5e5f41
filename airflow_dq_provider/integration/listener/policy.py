"""Keeps DAGs importable: Airflow refuses `end_from_trigger=True` while any listener is registered."""

from typing import Any

from airflow.policies import hookimpl

from airflow_dq_provider import settings


@hookimpl
def dag_policy(dag: Any) -> None:
    """Such a task then ends on a worker, as other deferred tasks do."""
    for task in dag.tasks:
        if getattr(task, "end_from_trigger", False) and settings.lineage_listener():
            task.end_from_trigger = False
