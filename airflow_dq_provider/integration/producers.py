"""Which of a DAG's tasks write the data that its gates check."""

from collections.abc import Callable, Iterator
from typing import Any

from airflow_dq_provider.integration.gates.base_operator import is_gate
from airflow_dq_provider.model.table import Table

_IDLE_KINDS = {"EmptyOperator", "BaseSensorOperator", "SkipMixin"}


def gates_after(task: Any, *, at_any_distance: bool = False) -> list[Any]:
    """Return the gates that follow a task with no other producer between them, or else all that follow it."""
    if _writes_nothing(task):
        return []
    task = task.dag.get_task(task.task_id)
    later = task.get_flat_relatives(upstream=False) if at_any_distance else _nearest(task, upstream=False)
    return list(filter(is_gate, later))


def gates_fed_by(task: Any, table: Table) -> set[str]:
    """Return the ids of the nearest gates, less those behind a sensor that waits for `table`.

    That sensor shows that the table is written elsewhere, and would wait for ever if its own gates were pending.
    """
    reached = _nearest(task.dag.get_task(task.task_id), upstream=False, stops_at=lambda it: _waits_for(it, table))
    return {later.task_id for later in reached if is_gate(later)}


def producers_before(gate: Any) -> list[Any]:
    """Return the tasks that a gate follows with no other producer between them."""
    return [task for task in _nearest(gate.dag.get_task(gate.task_id), upstream=True) if not _writes_nothing(task)]


def _nearest(start: Any, *, upstream: bool, stops_at: Callable[[Any], bool] = lambda _: False) -> Iterator[Any]:
    """Yield the relatives up to and including the first producer on each path."""
    seen, waiting = {start.task_id}, [start]
    while waiting:
        for task in waiting.pop().get_direct_relatives(upstream=upstream):
            if task.task_id not in seen:
                seen.add(task.task_id)
                yield task
                if _writes_nothing(task) and not stops_at(task):
                    waiting.append(task)


def _waits_for(task: Any, table: Table) -> bool:
    from airflow_dq_provider.sensors import QualityGateSensor

    if not issubclass(task.operator_class, QualityGateSensor):
        return False
    arguments = task.partial_kwargs if task.is_mapped else vars(task)
    return bool(arguments.get("inputs_of")) or str(arguments.get("table")).lower() in {table.name, str(table)}


def _writes_nothing(task: Any) -> bool:
    """Gates, sensors, branches and empty tasks."""
    return is_gate(task) or any(base.__name__ in _IDLE_KINDS for base in task.operator_class.__mro__)
