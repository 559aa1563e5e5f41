"""Running a released partition's gates again. Needs Airflow's own database, so it cannot be used in a task."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from airflow_dq_provider.integration.known_dags import AirflowDatabaseError, database_fault
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.gate_state import PartitionState
from airflow_dq_provider.model.report import Gate


@dataclass(frozen=True)
class Resumed:
    dag_id: str
    run_id: str
    task_ids: tuple[str, ...]  # the gates that were cleared, each with all that follows it
    problem: str | None = None


def resume(state: PartitionState) -> list[Resumed]:
    """Clear the gates that stopped their runs, and the tasks downstream. Gates that have yet to end are left alone.

    `airflow tasks clear` cannot do this: it finds runs by logical date, which many runs lack.
    """
    from airflow.utils.session import create_session
    from sqlalchemy.exc import SQLAlchemyError

    if state.release is None:
        raise UsageError(f"{state} has no release in force: give --reason to release it")
    by_run: dict[tuple[str, str], list[Gate]] = defaultdict(list)
    for stopped in state.stopped:
        by_run[stopped.gate.dag_id, stopped.run_id].append(stopped.gate)
    try:
        with create_session() as session:
            return [_clear(session, dag_id, run_id, gates) for (dag_id, run_id), gates in by_run.items()]
    except SQLAlchemyError as error:
        message = f"the release stands, but Airflow's database cannot be used to resume: {database_fault(error)}"
        raise AirflowDatabaseError(message) from None


def _clear(session: Any, dag_id: str, run_id: str, gates: list[Gate]) -> Resumed:
    from airflow.models.dagbag import DBDagBag
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import clear_task_instances
    from airflow.utils.state import State
    from sqlalchemy import select

    run = session.scalar(select(DagRun).filter_by(dag_id=dag_id, run_id=run_id))
    dag = run and DBDagBag().get_dag_for_run(run, session=session)
    if not dag:
        return Resumed(dag_id, run_id, (), "Airflow no longer has this run")
    instances = run.get_task_instances(session=session)
    wanted = {(gate.task_id, gate.map_index) for gate in gates}
    ended = [
        instance
        for instance in instances
        if wanted & {(instance.task_id, instance.map_index), (instance.task_id, -1)}
        and instance.state in State.finished - {State.SKIPPED}
        and instance.task_id in dag.task_dict
    ]
    if not ended:
        return Resumed(dag_id, run_id, (), "its gates have yet to end, were skipped, or are no longer in the DAG")
    clear_task_instances(_with_downstream(dag, ended, instances), session=session)
    return Resumed(dag_id, run_id, tuple(sorted({instance.task_id for instance in ended})))


def _with_downstream(dag: Any, gates: list[Any], instances: list[Any]) -> list[Any]:
    """In a mapped group, other indexes do not follow the gate, and must not do their work twice."""
    places: set[tuple[str, int | None]] = {(gate.task_id, gate.map_index) for gate in gates}
    for gate in gates:
        task = dag.get_task(gate.task_id)
        group = task.get_closest_mapped_task_group()
        paired = {member.task_id for member in group.iter_tasks()} if group and gate.map_index >= 0 else set()
        later = task.get_flat_relative_ids(upstream=False)
        places |= {(task_id, None) for task_id in later - paired}
        # One that is not yet expanded has no index.
        places |= {(task_id, index) for task_id in later & paired for index in (gate.map_index, -1)}
    return [one for one in instances if not places.isdisjoint({(one.task_id, one.map_index), (one.task_id, None)})]
