"""Runs a task between the listener's calls, as Airflow's task runner does."""

from contextlib import closing
from datetime import UTC, datetime

from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance
from airflow.sdk.lineage import get_hook_lineage_collector

from airflow_dq_provider.api import open_store
from airflow_dq_provider.integration.listener.hooks import LineageListener
from tests.gates import context_of, prepare


class Listened:
    """A task that has begun."""

    def __init__(self, task, **fields):
        get_hook_lineage_collector.cache_clear()
        self.context = context_of(task, **fields)
        self.operator = prepare(task, self.context)
        place = {
            key: getattr(self.context["ti"], key) for key in ("dag_id", "task_id", "run_id", "map_index", "try_number")
        }
        self.instance = RuntimeTaskInstance.model_construct(task=self.operator, start_date=datetime.now(UTC), **place)
        object.__setattr__(self.instance, "get_template_context", lambda: self.context)
        self.listener = LineageListener()
        self.listener.on_task_instance_running(None, self.instance)

    def execute(self):
        self.operator.execute(self.context)
        return self

    def succeed(self):
        self.listener.on_task_instance_success(None, self.instance)

    def fail(self):
        self.listener.on_task_instance_failed(None, self.instance, None)


def ask(question, *arguments, **options):
    with closing(open_store()) as store, store.read() as connection:
        return question(connection, *arguments, **options)
