"""Gives a DAG the gates that bindings.yaml names."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from airflow_dq_provider.integration.bindings.refusals import Bypasses, why_no_gate
from airflow_dq_provider.integration.bindings.wiring import insert_gate
from airflow_dq_provider.rules.bindings import Bindings
from airflow_dq_provider.rules.files import BINDINGS, files_named
from airflow_dq_provider.rules.problems import Problems


def attach_gates(dag: Any, folder: Path) -> None:
    """Raises UsageError with every refusal. The DAG must not be used then."""
    bindings, problems, gates = _bindings_in(folder), Problems(), []
    for task in dag.tasks:
        if binding := bindings.find(f"{dag.dag_id}.{task.task_id}", problems):
            if reason := why_no_gate(task):
                problems.add(f"{binding.key}: {reason}", binding.key)
            else:
                gates.append((binding, insert_gate(task, binding.rules)))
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
