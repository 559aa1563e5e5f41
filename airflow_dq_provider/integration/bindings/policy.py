"""The cluster policy for bindings.yaml. Every Airflow process imports this, so the work is imported when needed."""

from typing import Any

from pluggy import HookimplMarker

from airflow_dq_provider import settings
from airflow_dq_provider.model.errors import UsageError

# Not Airflow's own marker: importing Airflow from here would make it load this module half-made, and miss the policy.
hookimpl = HookimplMarker("airflow.policy")


# Last, to see the tasks and trigger rules that other DAG policies leave.
@hookimpl(trylast=True)
def dag_policy(dag: Any) -> None:
    # The watchdog has to go on reporting late data while a bad file holds up every other DAG.
    if all(map(_is_our_own, dag.tasks)):
        return
    from airflow.exceptions import AirflowClusterPolicyViolation
    from airflow.sdk import get_parsing_context

    about_to_run = get_parsing_context()
    task = dag.task_dict.get(about_to_run.task_id) if dag.dag_id == about_to_run.dag_id else None
    has_outlets = task is not None and bool(task.outlets)
    if folder := settings.rules_folder():
        from airflow_dq_provider.integration.bindings.attach import attach_gates

        try:
            attach_gates(dag, folder, on_worker=about_to_run.task_id is not None)
        except UsageError as error:
            raise AirflowClusterPolicyViolation(f"the DAG '{dag.dag_id}' cannot be given its gates: {error}") from None
    if has_outlets:
        from airflow_dq_provider.integration.bindings.worker import require_same_gate

        require_same_gate(task)


def _is_our_own(task: Any) -> bool:
    """A task of the watchdog, of the nightly health DAG or of a monitor's own DAG."""
    module = getattr(getattr(task, "python_callable", type(task)), "__module__", None) or ""
    return module.startswith("airflow_dq_provider.integration.")
