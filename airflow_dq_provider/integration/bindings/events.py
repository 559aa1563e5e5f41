"""Carries what a task put into its asset events to the gate that now emits them."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

_XCOM_KEY = "data_quality_events"


def add_hook(task: Any, name: Literal["pre_execute", "post_execute"], step: Callable[[Any], None]) -> None:
    """Call `step` with the context, after the task's own hook."""
    own_hook = task.partial_kwargs.get(name) if task.is_mapped else getattr(task, f"_{name}_hook")

    def hook(context: Any, *result: Any) -> Iterator[Any]:
        if own_hook and inspect.isgenerator(metadata := own_hook(context, *result)):
            yield from metadata
        step(context)

    if task.is_mapped:
        task.partial_kwargs[name] = hook
    else:
        setattr(task, f"_{name}_hook", hook)


def hand_over_events(task: Any, assets: Sequence[Any]) -> None:
    """Make the task leave each event's extra and partition keys in XCom."""

    def leave(context: Any) -> None:
        events = {}
        for asset in assets:
            event = context["outlet_events"][asset]
            keys = sorted(getattr(event, "partition_keys", ()))
            if event.extra or keys:
                events[_name(asset)] = {"extra": event.extra, "partition_keys": keys}
        if events:
            context["ti"].xcom_push(key=_XCOM_KEY, value=events)

    add_hook(task, "post_execute", leave)


def take_over_events(context: Any, producers: Iterable[str], assets: Sequence[Any]) -> None:
    """A gate emits one event for all instances of a mapped task, so their extras are merged."""
    instance = context["ti"]
    own_index = {"map_indexes": instance.map_index} if instance.map_index not in {None, -1} else {}
    for events in filter(None, instance.xcom_pull(task_ids=sorted(producers), key=_XCOM_KEY, **own_index) or ()):
        for asset in assets:
            if left := events.get(_name(asset)):
                event = context["outlet_events"][asset]
                event.extra = left["extra"] | event.extra
                if left["partition_keys"]:
                    event.add_partitions(left["partition_keys"])


def _name(asset: Any) -> str:
    """A reference has a name or a URI."""
    return str(getattr(asset, "name", None) or asset.uri)
