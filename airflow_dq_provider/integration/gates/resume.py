"""Running a released partition's gates again. Needs Airflow's own database, so it cannot be used in a task."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from airflow_dq_provider.model.errors import DataQualityError, UsageError
from airflow_dq_provider.model.gate_state import PartitionState
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.secrets import hide_secrets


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
        cause = hide_secrets(str(getattr(error, "orig", None) or error)).splitlines()[0]
        raise DataQualityError(
            f"the release stands, but Airflow's database cannot be used to resume: {cause}"
        ) from None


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
    task_ids = sorted({instance.task_id for instance in ended})
    later = {later for task_id in task_ids for later in dag.get_task(task_id).get_flat_relative_ids(upstream=False)}
    following = [instance for instance in instances if instance.task_id in later and instance not in ended]
    if not ended:
        return Resumed(dag_id, run_id, (), "its gates have yet to end, were skipped, or are no longer in the DAG")
    clear_task_instances([*ended, *following], session=session)
    return Resumed(dag_id, run_id, tuple(task_ids))
