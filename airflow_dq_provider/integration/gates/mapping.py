"""The instances of a task that is mapped, or that is in a mapped task group."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any

from airflow.sdk import XComArg
from airflow.sdk.definitions._internal.expandinput import MappedArgument


def expansions(task: Any, context: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The mapped arguments for each map index, or None while a task that gives them has not run."""
    group = task.get_closest_mapped_task_group()
    inputs = (task.expand_input if task.is_mapped else group._expand_input).value
    if not isinstance(inputs, Mapping):  # expand_kwargs
        rows = _resolved(inputs, context)
        each = [_resolved(row, context) for row in rows or ()]
        return None if rows is None or None in each else [dict(row) for row in each]
    columns = [_resolved(values, context) for values in inputs.values()]
    if any(values is None for values in columns):
        return None
    lists = [values.items() if isinstance(values, Mapping) else values for values in columns]
    return [dict(zip(inputs, row, strict=True)) for row in itertools.product(*lists)]


def mapped_keys(task: Any) -> set[str] | None:
    """The names of the arguments that differ between map indexes, or None if any may."""
    if not task.is_mapped:
        return {field for field in task.template_fields if isinstance(getattr(task, field), MappedArgument)}
    inputs = task.expand_input.value
    return set(inputs) if isinstance(inputs, Mapping) else None


def is_expanded(task: Any) -> bool:
    return bool(task.is_mapped or task.get_closest_mapped_task_group())


def instance(task: Any, row: Mapping[str, Any]) -> Any:
    """The operator for one row of `expansions`, not yet rendered."""
    if task.is_mapped:
        return task.unmap(row)
    operator = copy.copy(task)
    for field in task.template_fields:
        if isinstance(value := getattr(task, field), MappedArgument):
            vars(operator)[field] = row[value._key]
    return operator


def values_from_xcom(task: Any, row: Mapping[str, Any]) -> set[int]:
    """The ids of the values that Airflow does not render, because a task gave them."""
    inputs = task.expand_input.value if task.is_mapped else None
    if isinstance(inputs, list):
        return set()
    literal = (
        {key for key, values in inputs.items() if not isinstance(values, XComArg)}
        if isinstance(inputs, Mapping)
        else ()
    )
    return {id(value) for key, value in row.items() if key not in literal}


def _resolved(value: Any, context: Mapping[str, Any]) -> Any:
    if not isinstance(value, XComArg):
        return value
    sources = {operator.task_id for operator, _ in value.iter_references()}
    # Only what has run before this task is complete. The output of a mapped task grows as its instances end.
    earlier = context["dag"].get_task(context["ti"].task_id).get_flat_relative_ids(upstream=True)
    return value.resolve(context) if sources <= earlier else None
