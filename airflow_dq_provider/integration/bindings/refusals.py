"""Where a gate would change what a DAG means, or would not hold."""

from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter
from typing import Any

from airflow.sdk import AssetAlias, TriggerRule

from airflow_dq_provider.integration.bindings.wiring import gate_id, has_gate
from airflow_dq_provider.integration.gates.asset import listed
from airflow_dq_provider.model.errors import nearest_spelling

_FAIL_WITH_ANY = {TriggerRule.ALL_SUCCESS, TriggerRule.NONE_FAILED, TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS}
_NEED_ONE_SUCCESS = {TriggerRule.ONE_SUCCESS, TriggerRule.ALL_DONE_MIN_ONE_SUCCESS}


def why_no_task(dag: Any, task_id: str) -> str:
    if task_id in dag.task_group.get_task_group_dict():
        hint = ", which is a task group: name the task in it that writes the table"
    else:
        hint = nearest_spelling(task_id, dag.task_dict)
    return f"the DAG '{dag.dag_id}' has no task '{task_id}'{hint}"


def why_no_gate(task: Any) -> str | None:
    # By name, since providers have copies of the class. `inherits_from_skipmixin` misses mapped and SQL branches.
    if any(base.__name__ == "SkipMixin" for base in getattr(task.operator_class, "__mro__", ())):
        return (
            "a branch or short-circuit task chooses among the tasks right after it, and a gate would come between: "
            "bind the task that writes the table"
        )
    if task.is_teardown:
        return "a teardown also runs after a failure, so a gate after it could turn a failed run into a successful one"
    if any(isinstance(outlet, AssetAlias) for outlet in listed(task.outlets)):
        return (
            "the task emits events through an asset alias, which cannot be moved to a gate: "
            "emit them from a later task, or name the assets as outlets"
        )
    if _is_in_a_loop(task):
        return "the task is in a loop, which a gate cannot join: bind a task after the loop"
    if gate_id(task) in task.dag.task_group.used_group_ids and not has_gate(task):
        return f"the gate's id, '{gate_id(task)}', is taken: rename that task"
    return None


def _is_in_a_loop(task: Any) -> bool:
    group = task.task_group
    while group is not None and group.__class__.__name__ != "LoopTaskGroup":  # which older Airflow lacks
        group = group.parent_group
    return group is not None


class Bypasses:
    """Plays a gate's failure through the trigger rules of a DAG."""

    def __init__(self, dag: Any) -> None:
        self._tasks = dag.task_dict
        self._order: list[str] = []
        if any(task.trigger_rule not in _FAIL_WITH_ANY for task in dag.tasks):
            graph = {task.task_id: task.upstream_task_ids for task in dag.tasks}
            self._order = list(TopologicalSorter(graph).static_order())

    def around(self, gate: Any, allowed: Collection[str]) -> Iterator[str]:
        """Name the first task on each path that may run although the gate has blocked."""
        failed, stopped, teardowns = {gate.task_id}, {gate.task_id}, set[str]()
        mapped = gate.get_closest_mapped_task_group()
        for task_id in self._order:
            task = self._tasks[task_id]
            before, rule = task.upstream_task_ids, task.trigger_rule
            if before.isdisjoint(stopped) and before.isdisjoint(teardowns):
                continue
            if rule in _NEED_ONE_SUCCESS and mapped and not mapped.has_task(task):
                rule = TriggerRule.ALL_DONE  # another instance of the gate may pass
            if task.is_teardown:  # it cleans up, and uses no data
                teardowns.add(task_id)
            elif (rule in _FAIL_WITH_ANY and before & failed) or (rule in _NEED_ONE_SUCCESS and before <= failed):
                failed.add(task_id)
                stopped.add(task_id)
            elif _is_skipped(before, rule, gate, failed, stopped):
                stopped.add(task_id)
            elif task_id not in allowed:
                cause = (
                    f"it follows the teardown '{min(before & teardowns)}'"
                    if before.isdisjoint(stopped)
                    else f"its trigger rule is {TriggerRule(task.trigger_rule).value}"
                )
                yield (
                    f"'{task_id}' would run although the gate blocks, because {cause}: "
                    "change that, or list it under allow_bypass"
                )


def _is_skipped(before: set[str], rule: str, gate: Any, failed: set[str], stopped: set[str]) -> bool:
    """Whether a task cannot run, although it may not count as failed."""
    if rule == TriggerRule.ALL_SUCCESS:
        return not before.isdisjoint(stopped)
    if rule in _NEED_ONE_SUCCESS or rule == TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS:
        return before <= stopped
    if rule == TriggerRule.ALL_FAILED:  # the gate ran, so its producer has succeeded
        return not before.isdisjoint(gate.upstream_task_ids)
    return rule == TriggerRule.ALL_SKIPPED and not before.isdisjoint(failed)
