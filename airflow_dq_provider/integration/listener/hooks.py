"""The listener. It runs in every task, so it imports the rest only for a task that has something to record."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from airflow.sdk import Asset
from airflow.sdk.configuration import conf
from pluggy import HookimplMarker

from airflow_dq_provider.model.background import in_background
from airflow_dq_provider.model.garbage import collector_paused

hookimpl = HookimplMarker("airflow")
log = logging.getLogger(__name__)

_PACKAGE = "airflow_dq_provider"
_SQL_ATTRIBUTES = ("sql", "hql", "query", "configuration")
_TABLE_SCHEMES = ("postgres:", "postgresql:", "mysql:", "mariadb:", "trino:", "hive:", "data-quality:")


class LineageListener:
    """No hook raises: that would make Airflow skip the other listeners."""

    def __init__(self) -> None:
        # Under `dag.test()` all tasks share one process, and so one collector.
        self._earlier_counts: dict[tuple[int, int], int] = {}
        self._has_gates = False

    @hookimpl
    def on_starting(self, component: Any) -> None:
        """LocalExecutor forks tasks and the DAG processor forks parses, so what is loaded here costs them nothing."""
        with _harmless("preloaded"):
            # A job does not know its type yet, but only the scheduler's command has imported this runner.
            is_scheduler = type(component).__name__ == "Job" and "airflow.jobs.scheduler_job_runner" in sys.modules
            if is_scheduler and "Local" in conf.get("core", "executor"):
                _recording().preload()
            if type(component).__name__ == "Job" and "airflow.jobs.dag_processor_job_runner" in sys.modules:
                import_module(f"{_PACKAGE}.integration.gates.monitors").preload()

    @hookimpl
    def on_task_instance_running(self, previous_state: Any, task_instance: Any) -> None:
        with _harmless("told that this task began"):
            if not _is_watched(task_instance):
                return
            self._earlier_counts = {_key(entry): entry.count for entry in _hook_statements()}
            self._has_gates = False
            # A DAG that has a gate has imported its module.
            if f"{_PACKAGE}.integration.gates.base_operator" in sys.modules:
                from airflow_dq_provider.integration.producers import gates_after

                self._has_gates = bool(gates_after(task_instance.task, at_any_distance=has_sql(task_instance.task)))
            if self._has_gates:
                _within_limit(lambda deadline: _recording().record_start(task_instance, deadline))

    @hookimpl
    def on_task_instance_success(self, previous_state: Any, task_instance: Any) -> None:
        self._end(task_instance, "success")

    @hookimpl
    def on_task_instance_failed(self, previous_state: Any, task_instance: Any, error: Any) -> None:
        self._end(task_instance, "failed")

    @hookimpl(optionalhook=True)
    def on_task_instance_skipped(self, previous_state: Any, task_instance: Any) -> None:
        with _harmless("recorded"):
            if _is_watched(task_instance) and self._has_gates:
                _within_limit(lambda _: _recording().record_skip(task_instance))

    def _end(self, instance: Any, outcome: str) -> None:
        with _harmless("recorded"):
            if not _is_watched(instance):
                return
            task, collected = instance.task, _hook_statements()
            for entry in collected:
                entry.count -= self._earlier_counts.get(_key(entry), 0)
            reported = [entry for entry in collected if entry.count > 0]
            assets = table_assets(task.inlets), table_assets(task.outlets)
            # A task may fail before it has run the SQL that it is known for.
            if reported or has_sql(task) or any(assets) or self._has_gates or outcome == "failed":
                _within_limit(
                    lambda deadline: _recording().record_end(instance, outcome, reported, *assets, deadline=deadline)
                )


def has_sql(task: Any) -> bool:
    return any(getattr(task, name, None) is not None for name in _SQL_ATTRIBUTES)


def table_assets(inlets_or_outlets: Iterable[Any]) -> list[Any]:
    return [
        asset
        for asset in inlets_or_outlets
        if isinstance(asset, Asset)
        and (asset.uri.startswith(_TABLE_SCHEMES) or {"conn_id", "table"} <= set(asset.extra))
    ]


def patience_seconds() -> float:
    """Half the time that Airflow leaves to all callbacks and listeners together."""
    return float(conf.getfloat("core", "task_success_overtime", fallback=20)) / 2


def _is_watched(instance: Any) -> bool:
    """A state that is set from outside the task's process comes without its operator. Checks are not reads."""
    if not type(instance).__module__.startswith("airflow.sdk."):
        return False
    return not any(kind.__module__.startswith(f"{_PACKAGE}.") for kind in type(instance.task).__mro__)


def _hook_statements() -> list[Any]:
    from airflow.sdk.lineage import get_hook_lineage_collector

    # Making the collector loads every provider's asset types. If no hook has made it, it holds nothing.
    if not get_hook_lineage_collector.cache_info().currsize:
        return []
    return [entry for entry in get_hook_lineage_collector().collected_assets.extra if entry.key == "sql_job"]


def _key(entry: Any) -> tuple[int, int]:
    return id(entry.value), id(entry.context)


def _recording() -> Any:
    return import_module(f"{_PACKAGE}.integration.listener.recording")


@contextmanager
def _harmless(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only the product's own messages are known to hold no literal and no secret.
        is_own = type(error).__module__.startswith(_PACKAGE)
        log.warning("Lineage was not %s: %s", what, error if is_own else type(error).__name__)
        log.debug("The cause", exc_info=True)


def _within_limit(job: Callable[[float], None]) -> None:
    """Run the job on a thread that can be left behind, since a driver that hangs cannot be interrupted."""
    seconds = patience_seconds()
    deadline = time.monotonic() + seconds

    def work() -> None:
        with _harmless("recorded"):
            job(deadline)

    # Importing the parser would set off a search of all of Airflow's objects, which takes as long as the rest.
    with collector_paused():
        is_done = wait([in_background(work)], seconds).done
    if not is_done:
        log.warning("Lineage was not recorded within %g s", seconds)
