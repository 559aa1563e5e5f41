"""Puts a gate between a task and what follows it."""

from typing import Any

from airflow.sdk import Asset, TriggerRule
from airflow.sdk.definitions.asset import AssetRef

from airflow_dq_provider.integration.bindings.events import hand_over_events
from airflow_dq_provider.integration.bindings.gate import BoundGate
from airflow_dq_provider.integration.gates.asset import listed
from airflow_dq_provider.integration.gates.mapping import is_expanded

GATE_SUFFIX = "_quality_gate"
# They tell a task that failed from one whose upstream did, or the producer's failure from the gate's.
_RULES_ABOUT_THE_PRODUCER = {TriggerRule.ALL_FAILED, TriggerRule.ONE_DONE}


def gate_id(task: Any) -> str:
    return str(_group_for_gate(task).child_id(_label(task)))


def has_gate(task: Any) -> bool:
    """A DAG that is imported from a shared module meets the policy once for each file that imports it."""
    return isinstance(task.dag.task_dict.get(gate_id(task)), BoundGate)


def assets_of(task: Any) -> list[Any]:
    return [outlet for outlet in listed(task.outlets) if isinstance(outlet, Asset | AssetRef)]


def insert_gate(task: Any, rules: str) -> Any:
    if has_gate(task):
        return task.dag.get_task(gate_id(task))
    followers, group, assets = task.downstream_list, _group_for_gate(task), assets_of(task)
    joins_instances = task.is_mapped or group is not task.task_group
    gate = BoundGate(
        task_id=_label(task),
        dag=task.dag,
        task_group=group,
        rules=rules,
        moved_assets=assets,
        # What some instances wrote has to be checked although others were skipped.
        trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if joins_instances else TriggerRule.ALL_SUCCESS,
        owner=task.owner,
        start_date=task.start_date,
        end_date=task.end_date,
    )
    if assets:
        task.outlets = [outlet for outlet in listed(task.outlets) if outlet not in assets]
        hand_over_events(task, assets)
    task >> gate >> followers
    if not (joins_instances or _needs_direct_edges(task, followers)):
        _remove_direct_edges(task, gate, followers)
    return gate


def _label(task: Any) -> str:
    return str(task.task_id).removeprefix(_group_for_gate(task).child_id("")) + GATE_SUFFIX


def _group_for_gate(task: Any) -> Any:
    """Every instance of a mapped group would check the same partition, so one gate follows them all where it can."""
    mapped = task.get_closest_mapped_task_group()
    if mapped is None or any(mapped.has_task(follower) for follower in task.downstream_list):
        return task.task_group
    return mapped.parent_group


def _needs_direct_edges(task: Any, followers: list[Any]) -> bool:
    """Airflow reads them to pair a setup with its teardown, to wait for the last run, and to expand over an output."""
    feeds_mapping = any(map(is_expanded, followers)) and next(task.iter_mapped_dependants(), None) is not None
    return bool(task.is_setup or task.wait_for_downstream or feeds_mapping)


def _remove_direct_edges(task: Any, gate: Any, followers: list[Any]) -> None:
    groups = {}
    for follower in followers:
        if follower.trigger_rule not in _RULES_ABOUT_THE_PRODUCER:
            task.downstream_task_ids.remove(follower.task_id)
            follower.upstream_task_ids.remove(task.task_id)
        group = follower.task_group
        while group is not None:
            groups[group.group_id], group = group, group.parent_group
    # The graph view draws these.
    for group in groups.values():
        if task.task_id in group.upstream_task_ids:
            group.upstream_task_ids ^= {task.task_id, gate.task_id}
    if labels := task.dag.edge_info.get(task.task_id):
        task.dag.edge_info[gate.task_id] = dict(labels)
