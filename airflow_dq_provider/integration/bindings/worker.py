"""A worker parses the DAG again and emits the outlets that it finds, so it has to have the scheduler's gates."""

from typing import Any

from airflow.sdk.exceptions import AirflowException

from airflow_dq_provider.integration.bindings.events import add_hook
from airflow_dq_provider.integration.bindings.wiring import assets_of, gate_id, has_gate


def require_same_gate(task: Any) -> None:
    """Make a task with assets fail before it begins, unless this worker and its DAG run agree on its gate."""
    if not assets_of(task) and not (has_gate(task) and task.dag.get_task(gate_id(task)).moved_assets):
        return
    gate = gate_id(task)
    is_here = gate in task.dag.task_dict

    def compare(context: Any) -> None:
        instance = context["ti"]
        runs = instance.get_task_states(dag_id=instance.dag_id, task_ids=[gate], run_ids=[instance.run_id])
        if is_here != any(state != "removed" for state in runs.get(instance.run_id, {}).values()):
            cause = (
                f"this worker has the gate '{gate}' and this DAG run lacks it, so the task's assets would be lost"
                if is_here
                else f"this DAG run has the gate '{gate}' and this worker lacks it, so the task's assets would be "
                "emitted unchecked"
            )
            raise AirflowException(
                f"{cause}: give workers and the DAG processor the same [data_quality] rules_folder and bindings.yaml"
            )

    add_hook(task, "pre_execute", compare)
