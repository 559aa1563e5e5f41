"""What a gate has to check in a DAG run, and which other gates of its DAG check the same."""

import copy
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from airflow.sdk.definitions.param import process_params

from airflow_dq_provider.checks.cycles import current_cycle
from airflow_dq_provider.integration.gates import mapping as gate_mapping
from airflow_dq_provider.integration.gates.base_operator import GateOperator, is_gate
from airflow_dq_provider.integration.gates.monitors import is_path, monitors_of, place_of
from airflow_dq_provider.integration.gates.scheduled_time import dag_zone, scheduled_times
from airflow_dq_provider.integration.gates.templates import is_templated
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.runner import GateWork
from airflow_dq_provider.store.tables import require_storable
from airflow_dq_provider.warehouses.pool import Warehouses

log = logging.getLogger(__name__)

Place = tuple[Table, str]  # with a partition's key
_PLACE_KEYS = ("conn_id", "table", "partition", "timezone", "publish")


class Member(NamedTuple):
    """A gate on one partition."""

    task_id: str
    map_index: int | None  # None until its task is expanded
    assignment: Assignment
    monitor: Monitor


class RunGates:
    """The gates of a DAG run, as seen from the task whose context this is. Connects to no warehouse."""

    def __init__(self, context: Mapping[str, Any], warehouses: Warehouses) -> None:
        self._context, self._warehouses = context, warehouses
        self._dag, self._run = context["dag"], context["dag_run"]
        self._unreadable: set[str] = set()
        self._unreadable_indexes: set[Gate] = set()

    def works(self, operator: GateOperator, gate: Gate) -> list[GateWork]:
        """One for each partition of the running gate, whose arguments are rendered. Raises UsageError."""
        assignments: dict[Place, Assignment] = {}
        monitors: dict[Place, list[Monitor]] = defaultdict(list)
        for monitor in operator.monitors():
            for place, assignment in self._assignments(monitor, operator, operator.at).items():
                assignments.setdefault(place, assignment)
                monitors[place].append(monitor)

        tasks = list(filter(is_gate, self._dag.tasks))
        members = {task.task_id: self.members(task) for task in tasks}
        common = replace(
            _order(self._dag.get_task(gate.task_id)),
            targets={task.task_id: _target(task, members[task.task_id]) for task in tasks},
            unreadable=frozenset(self._unreadable),
            unreadable_indexes=frozenset(self._unreadable_indexes),
        )
        by_place = defaultdict(list)
        for member in chain.from_iterable(members.values()):
            by_place[member.assignment.table, member.assignment.partition.key].append(member)
        works = [
            GateWork(assignment, tuple(monitors[place]), _roster(common, gate, by_place[place]))
            for place, assignment in assignments.items()
        ]
        for work in works:
            if work.publishes:
                _require_last(gate, work.assignment, work.roster)
        return works

    def members(self, task: Any) -> list[Member]:
        """The partitions that any gate task of the DAG checks in this run, as far as they can be told by now."""
        found = []
        with self._tolerating(task):
            for index, operator, literal in self._instances(task):
                with self._tolerating(task, index, operator):
                    render = partial(self._rendered, operator, index, literal)
                    for monitor in _monitors(operator, render):
                        assignments = self._assignments(monitor, operator, render(operator.at)).values()
                        found += [Member(task.task_id, index, assignment, monitor) for assignment in assignments]
        return found

    @contextmanager
    def _tolerating(self, task: Any, index: int | None = None, operator: Any = None) -> Iterator[None]:
        """Another gate's fault, which may come from any Jinja or XCom, is for that gate to report."""
        try:
            yield
        except Exception as error:
            log.debug("The partition of %s is not known: %s", task.task_id, error)
            if is_path(task.partial_kwargs.get("rules") if task.is_mapped else task.rules):
                self._unreadable.add(task.task_id)
            elif index is not None and index >= 0 and is_path(operator.rules):
                self._unreadable_indexes.add(Gate(task.dag_id, task.task_id, index))

    def _instances(self, task: Any) -> Iterator[tuple[int | None, GateOperator, set[int]]]:
        if not gate_mapping.is_expanded(task):
            yield -1, task, set()
        elif (rows := gate_mapping.expansions(task, self._context)) is not None:
            for index, row in enumerate(rows):
                yield index, gate_mapping.instance(task, row), gate_mapping.values_from_xcom(task, row)
        elif (keys := gate_mapping.mapped_keys(task)) is not None and keys.isdisjoint({*_PLACE_KEYS, "at"}):
            yield None, _unexpanded(task) if task.is_mapped else task, set()

    def _rendered(self, operator: GateOperator, index: int | None, literal: set[int], value: Any) -> Any:
        if not is_templated(value):
            return value
        instance = copy.copy(self._context["ti"])
        instance.task_id, instance.map_index = operator.task_id, -1 if index is None else index
        context: Any = {
            **self._context,
            "task": operator,
            "ti": instance,
            "task_instance": instance,
            "params": process_params(self._dag, operator, self._run.conf, suppress_exception=True),
        }
        if (rendered := operator.render_template(value, context, self._dag.get_template_env(), set(literal))) is None:
            raise UsageError("a task that it depends on has not run")
        return rendered

    def _assignments(self, monitor: Monitor, operator: GateOperator, at: object) -> dict[Place, Assignment]:
        """Where several scheduled times name one partition, the latest stands."""
        table = self._warehouses.own(monitor.conn_id, monitor.dialect).source.identify(monitor.table)
        found = {}
        for moment in scheduled_times(self._context, at):
            local = monitor.local_time(moment, dag_zone(operator))
            cycle = current_cycle(monitor, local)
            require_storable(table, cycle.partition)
            found[table, cycle.partition.key] = Assignment(
                table=table,
                partition=cycle.partition,
                cycle=cycle.key,
                scheduled_at=local,
                dag_id=self._dag.dag_id,
                run_id=self._run.run_id,
                run_after=self._run.run_after,
            )
        return found


def _monitors(operator: GateOperator, render: Callable[[Any], Any]) -> list[Monitor]:
    keys = {key: render(value) for key, value in operator.monitor_keys().items() if key in _PLACE_KEYS}
    if "table" in keys and not is_path(operator.rules):
        return [place_of(keys)]
    try:
        return operator.own(monitors_of(keys, render(operator.rules), operator.dag_folder))
    except UsageError:
        if {"conn_id", "table", "partition"} <= keys.keys():  # its arguments tell, although its file is broken
            return [place_of(keys)]
        raise


def _order(task: Any) -> Roster:
    group = task.get_closest_mapped_task_group()
    return Roster(
        downstream=frozenset(task.get_flat_relative_ids(upstream=False)),
        same_index=frozenset(member.task_id for member in group.iter_tasks()) if group else frozenset(),
        upstream=frozenset(other.task_id for other in task.get_flat_relatives(upstream=True) if not is_gate(other)),
    )


def _roster(common: Roster, gate: Gate, members: list[Member]) -> Roster:
    known = [
        (Gate(gate.dag_id, member.task_id, member.map_index), member.monitor.publish)
        for member in members
        if member.map_index is not None
    ]
    gates = frozenset(other for other, _ in known)
    unexpanded = {member.task_id for member in members if member.map_index is None}
    if gate.map_index >= 0 and gate not in gates:
        # The task's other instances could not be told either, and must not be taken to have left.
        unexpanded.add(gate.task_id)
    publishers = frozenset(other for other, publishes in known if publishes)
    return replace(common, gates=gates, publishers=publishers, unexpanded=frozenset(unexpanded))


def _unexpanded(task: Any) -> GateOperator:
    """A mapped task before its expansion, with the arguments that all its instances will share."""
    shared = {**task.dag.default_args, **task.partial_kwargs}
    keys = {key: shared[key] for key in (*_PLACE_KEYS, "at") if key in shared}
    rules = shared.get("rules", [])
    return GateOperator(
        task_id=task.task_id, dag=task.dag, params=task.params, rules=rules, **keys, _airflow_from_mapped=True
    )


def _target(task: Any, members: list[Member]) -> str | None:
    """A digest of the table and partition as written, which is the same in every run."""
    if not members or gate_mapping.is_expanded(task):
        return None
    written = task.monitor_keys()
    places = {
        (str(written.get("table", monitor.table)).lower(), str(written.get("partition", monitor.partition.text)))
        for _, _, _, monitor in members
    }
    return digest(*(part for place in sorted(places) for part in place))


def _require_last(gate: Gate, assignment: Assignment, roster: Roster) -> None:
    place = f"{assignment.table} {assignment.partition}".rstrip()
    if others := sorted(roster.publishers - {gate}):
        raise UsageError(f"{others[0]} also publishes {place}: keep publish on the last gate alone")
    later = {other.task_id for other in roster.gates if roster.runs_after(gate, other)}
    if later := later | (roster.unexpanded & roster.downstream):
        raise UsageError(f"{min(later)} checks {place} after this gate: move publish to the last gate")
