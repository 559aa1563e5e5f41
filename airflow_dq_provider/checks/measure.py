"""From rules to metrics, and from the metrics' values to each group's reading."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.metrics import Aggregate, ByGroup, Metric
from airflow_dq_provider.checks.plan import Outcomes, Step, plan
from airflow_dq_provider.checks.scope import Scope
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.measurement import Group


@dataclass(frozen=True)
class Request:
    """What one rule needs measured in one scope."""

    rule: Check
    scope: Scope
    metrics: Mapping[str, Metric]

    @classmethod
    def of(cls, rule: Check, monitor_scope: Scope) -> "Request":
        """Raises CheckError."""
        scope = monitor_scope.narrowed(rule.where, rule.group_by, rule.flags)
        counts = {"total": scope.count_all, "rows": scope.count()} if rule.needs_rows else {}
        return cls(rule, scope, counts | rule.metrics(scope))

    @property
    def is_one_scan(self) -> bool:
        return all(isinstance(metric, Aggregate) for metric in self.metrics.values())


@dataclass(frozen=True)
class Observation:
    """One rule's readings in one cycle. Without `group_by`, or without rows, the one group is ()."""

    readings: Mapping[Group, Reading | CheckError]
    has_rows: bool  # before the rule's own `where`


def plan_requests(requests: Iterable[Request]) -> list[Step]:
    return plan(metric for request in requests for metric in request.metrics.values())


def observe(request: Request, outcomes: Outcomes) -> Observation:
    """Raises the CheckError of any metric that failed."""
    return _observe(request, _values(request, outcomes))


def observe_each(request: Request, outcomes: Outcomes, times: Sequence[datetime]) -> list[Observation]:
    """For a scope of several partitions, whose first group is the partition's position. Each has a scheduled time."""
    if len(times) == 1:
        return [observe(request, outcomes)]
    split: list[dict[str, ByGroup]] = [{name: {} for name in request.metrics} for _ in times]
    for name, by_group in _values(request, outcomes).items():
        for group, value in by_group.items():
            split[int(group[0] or 0)][name][group[1:]] = value
    each = (replace(request, scope=replace(request.scope, at=at)) for at in times)
    return list(map(_observe, each, split))


def found_no_rows(request: Request, outcomes: Outcomes) -> bool:
    """Whether the scope is known to be empty, whatever became of the other metrics."""
    total = outcomes[request.metrics["total"]] if request.rule.needs_rows else None
    return isinstance(total, dict) and not any(total.values())


def _values(request: Request, outcomes: Outcomes) -> dict[str, ByGroup]:
    values = {}
    for name, metric in request.metrics.items():
        if isinstance(outcome := outcomes[metric], CheckError):
            raise outcome
        values[name] = outcome
    return values


def _observe(request: Request, values: Mapping[str, ByGroup]) -> Observation:
    rule = request.rule
    readings = {}
    for group in _groups_with_rows(values) or [()]:
        its_values: dict[str, Any] = {name: by_group.get(group) for name, by_group in values.items()}
        its_values["rows"] = int(its_values.get("rows") or 0)
        readings[group] = _read(request, its_values)
    has_rows = not rule.needs_rows or any(values["total"].values())
    return Observation(readings, has_rows)


def _groups_with_rows(values: Mapping[str, ByGroup]) -> Sequence[Group]:
    """A group that only another query saw, as when a collation spells it in two ways, is kept too."""
    counted = values.get("total", {})
    kept = (group for name in ("rows", "other_rows") for group, rows in values.get(name, {}).items() if rows)
    strays = (group for by_group in values.values() for group in by_group if group not in counted)
    return list(dict.fromkeys((*kept, *strays)))


def _read(request: Request, values: Mapping[str, Any]) -> Reading | CheckError:
    try:
        return request.rule.read(values, request.scope)
    except CheckError as error:
        return error
