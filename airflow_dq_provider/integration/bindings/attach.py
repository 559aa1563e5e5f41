"""Gives a DAG the gates that bindings.yaml names."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from airflow_dq_provider.integration.bindings.refusals import Bypasses, why_no_gate, why_no_task
from airflow_dq_provider.integration.bindings.wiring import insert_gate
from airflow_dq_provider.rules.bindings import Bindings
from airflow_dq_provider.rules.files import BINDINGS, files_named
from airflow_dq_provider.rules.problems import Problems


def attach_gates(dag: Any, folder: Path, *, on_worker: bool) -> None:
    """Raises UsageError with every refusal. The DAG must not be used then."""
    problems, gates, tasks = Problems(), [], dict(dag.task_dict)
    for task_id, binding in _bindings_in(folder).of_dag(dag.dag_id, problems).items():
        if task_id not in tasks:
            # A worker may be running an older version of the DAG, or a file that builds only the task that it needs.
            if not on_worker:
                hint = "; if the DAG meant is another, give the entry its dag_id" * ("." in task_id)
                problems.add(f"{binding.key}: {why_no_task(dag, task_id)}{hint}", binding.key)
        elif reason := why_no_gate(tasks[task_id]):
            problems.add(f"{binding.key}: {reason}", binding.key)
        else:
            gates.append((binding, insert_gate(tasks[task_id], binding.rules)))
    if gates:
        bypasses = Bypasses(dag)
        for binding, gate in gates:
            for reason in bypasses.around(gate, binding.allow_bypass):
                problems.add(f"{binding.key}: {reason}", binding.key)
    problems.raise_if_any()


def _bindings_in(folder: Path) -> Bindings:
    """Read once for all the DAGs of a file."""
    problems = Problems()
    paths = files_named(folder, BINDINGS, problems)
    problems.raise_if_any()
    with suppress(OSError):
        stats = [path.stat() for path in paths]
        return _read(folder, tuple((stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in stats))
    return Bindings(folder)


@lru_cache(maxsize=1)
def _read(folder: Path, version: object) -> Bindings:
    return Bindings(folder)
