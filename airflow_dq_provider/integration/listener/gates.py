"""A producer has begun, so its gates' verdicts are about data that is being replaced."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import Any

from airflow_dq_provider.integration.gates.roster import RunGates
from airflow_dq_provider.integration.lineage_sources import LineageSources
from airflow_dq_provider.integration.producers import gates_after, gates_fed_by
from airflow_dq_provider.model.assignment import Assignment
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.gates import mark_rewritten
from airflow_dq_provider.store.run_gates import assignments_in_run
from airflow_dq_provider.warehouses.pool import Warehouses


def mark_gates_pending(
    store: Store, instance: Any, written: Collection[Table], before_writing: Callable[[], None]
) -> None:
    """Mark the gates that follow the task directly, and those further on that check a table that it has `written`."""
    nearest = {gate.task_id for gate in gates_after(instance.task)}
    gates = [gate for gate in gates_after(instance.task, at_any_distance=True) if written or gate.task_id in nearest]
    assignments: dict[tuple[Table, str], Assignment] = {}
    task_ids, fed = defaultdict(set), cache(partial(gates_fed_by, instance.task))
    for task_id, assignment in _assignments(store, instance, gates):
        if task_id in fed(assignment.table) or assignment.table in written:
            place = assignment.table, assignment.partition.key
            assignments.setdefault(place, assignment)
            task_ids[place].add(task_id)
    with store.write() as connection:
        before_writing()
        for place in sorted(assignments):
            mark_rewritten(connection, assignments[place], task_ids[place])


def _assignments(store: Store, instance: Any, gates: list[Any]) -> Iterator[tuple[str, Assignment]]:
    """What each gate will check, and what it has checked in this DAG run, which needs no XCom to work out."""
    with store.read() as connection:
        earlier = assignments_in_run(connection, instance.dag_id, instance.run_id)
    group = instance.task.dag.get_task(instance.task_id).get_closest_mapped_task_group()
    with Warehouses(LineageSources()) as warehouses:
        run_gates = RunGates(instance.get_template_context(), warehouses)
        for task in gates:
            members = [] if _pulls_xcom(task) else run_gates.members(task)
            found = [(member.map_index, member.assignment) for member in members]
            found += [(gate.map_index, assignment) for gate, assignment in earlier if gate.task_id == task.task_id]
            # In a mapped group, the other indexes' gates do not wait for this task, and would never report again.
            is_paired = group is not None and task.get_closest_mapped_task_group() is group
            others = {
                (one.table, one.partition.key) for index, one in found if is_paired and index != instance.map_index
            }
            yield from ((task.task_id, one) for _, one in found if (one.table, one.partition.key) not in others)


def _pulls_xcom(task: Any) -> bool:
    """Jinja prints an XCom that is not there yet as None, which would name a partition that no gate ever checks."""
    arguments = task.partial_kwargs if task.is_mapped else vars(task)
    values = [arguments.get(key) for key in ("conn_id", "table", "partition", "at")]
    return any(isinstance(value, str) and "xcom_pull" in value for value in values)
