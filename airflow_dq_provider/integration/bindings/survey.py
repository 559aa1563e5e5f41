"""Compares what the rules folder asks for with what Airflow has."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from airflow_dq_provider.integration.bindings.gate import BoundGate
from airflow_dq_provider.integration.bindings.refusals import why_no_task
from airflow_dq_provider.integration.gates.monitors import monitors_of
from airflow_dq_provider.integration.known_dags import KnownDags, dags_in_database, dags_in_files
from airflow_dq_provider.integration.schedules import scheduled_monitors
from airflow_dq_provider.model.errors import UsageError, nearest_spelling
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.bindings import Bindings
from airflow_dq_provider.rules.files import BINDINGS, files_named
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Problems

_REFUSAL = re.compile(r":\d+: ([\w.-]+): (.+)")
_MOST_HINTS = 20  # each compares a name with every DAG's


class State(StrEnum):
    ATTACHED = "attached"
    PAUSED = "paused"
    BROKEN_RULES = "broken rules"
    NOT_ATTACHED = "not attached"
    NO_TASK = "no task"
    REFUSED = "refused"


@dataclass(frozen=True)
class Attachment:
    """A binding or a schedule."""

    name: str  # the binding's key, or the id of the monitor's DAG
    origin: str
    state: State
    rules: str | None = None
    schedule: str | None = None
    gate: str | None = None
    detail: str | None = None
    monitors: tuple[Monitor, ...] = ()

    @property
    def is_fault(self) -> bool:
        return self.state not in {State.ATTACHED, State.PAUSED}


@dataclass(frozen=True)
class Survey:
    bindings: list[Attachment]
    schedules: list[Attachment]


def survey(folder: Path, monitors: list[Monitor], dag_files: Path | None = None) -> Survey:
    """`monitors` are the folder's. Raises UsageError for a bindings.yaml that cannot be read."""
    bindings, scheduled = Bindings(folder), scheduled_monitors(monitors, folder)
    misplaced = list(_misplaced(folder))
    if not (bindings.keys or scheduled):
        return Survey(misplaced, [])
    wanted = {dag_id for key in bindings.keys for dag_id, _ in _readings(key)}
    dags = dags_in_files(dag_files) if dag_files else dags_in_database(wanted)
    matcher = _Matcher(bindings, dags)
    return Survey(
        [*map(matcher.attachment, bindings.keys), *misplaced],
        [_schedule(dag_id, monitor, dags) for dag_id, monitor in scheduled.items()],
    )


class _Matcher:
    def __init__(self, bindings: Bindings, dags: KnownDags) -> None:
        self._bindings, self._dags = bindings, dags
        self._monitors: Callable[[str], list[Monitor]] = cache(lambda rules: monitors_of({}, rules, None))
        self._hints = 0
        self._refusals = defaultdict(list)
        self._refused_dags = set()
        for error in dags.import_errors:
            if refused := re.search(r"the DAG '([\w.-]+)' cannot be given its gates", error):
                self._refused_dags.add(refused[1])
                for key, reason in _REFUSAL.findall(error):
                    self._refusals[key].append(reason)

    def attachment(self, key: Any) -> Attachment:
        problems, origin = Problems(), str(key.place)
        if (binding := self._bindings.find(key, problems)) is None:
            faults = "; ".join(problem.message.removeprefix(f"{key}: ") for problem in problems.found)
            return Attachment(str(key), origin, State.REFUSED, detail=faults)
        state, gate, detail = self._in_airflow(key, binding.rules)
        try:
            monitors = tuple(self._monitors(binding.rules))
        except UsageError as error:
            monitors = ()
            if gate:
                state, detail = State.BROKEN_RULES, "the gate will fail: " + " ".join(hide_secrets(str(error)).split())
        return Attachment(str(key), origin, state, binding.rules, gate=gate, detail=detail, monitors=monitors)

    def _in_airflow(self, key: str, rules: str) -> tuple[State, str | None, str | None]:
        """The state, the gate's id and what is wrong."""
        if key in self._refusals:
            reasons = "; ".join(self._refusals[key])
            return State.NO_TASK if " has no task '" in reasons else State.REFUSED, None, reasons
        readings = [(self._dags.loaded[one], task_id) for one, task_id in _readings(key) if one in self._dags.loaded]
        for dag, task_id in readings:
            if task := dag.task_dict.get(task_id):
                for gate in task.downstream_list:
                    if gate.task_type == BoundGate.__name__ and gate.rules == rules:
                        return State.PAUSED if dag.dag_id in self._dags.paused else State.ATTACHED, gate.task_id, None
                advice = "wait for the DAG's next parse, or give the DAG processor the same [data_quality] rules_folder"
                return State.NOT_ATTACHED, None, advice
        if refused := self._refused_dags.intersection(dag_id for dag_id, _ in _readings(key)):
            return State.NOT_ATTACHED, None, f"another binding of the DAG '{min(refused)}' is refused"
        return State.NO_TASK, None, self._why_no_task(key, readings)

    def _why_no_task(self, key: str, readings: list[tuple[Any, str]]) -> str:
        if readings:
            return why_no_task(*readings[-1])
        dag_id = key.partition(".")[0]
        self._hints += 1
        hint = nearest_spelling(dag_id, self._dags.ids) if self._hints <= _MOST_HINTS else ""
        if broken := len(self._dags.import_errors):
            hint += f"; {counted(broken, 'DAG file')} cannot be imported"
        return f"there is no DAG '{dag_id}'{hint}"


def _readings(key: str) -> list[tuple[str, str]]:
    """Each way to divide a key into a DAG and a task."""
    return [(key[:position], key[position + 1 :]) for position, sign in enumerate(key) if sign == "."]


def _schedule(dag_id: str, monitor: Monitor, dags: KnownDags) -> Attachment:
    state, detail = State.PAUSED if dag_id in dags.paused else State.ATTACHED, None
    if dag_id not in dags.ids:
        state, detail = State.NOT_ATTACHED, "add a DAG file that calls monitor_dags(), or wait for its next parse"
    schedule = f"{monitor.schedule} {monitor.timezone}"
    return Attachment(dag_id, str(monitor.origin), state, schedule=schedule, detail=detail, monitors=(monitor,))


def _misplaced(folder: Path) -> Iterator[Attachment]:
    for parent, folders, _ in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in files_named(Path(parent), BINDINGS, Problems()) if Path(parent) != folder else ():
            detail = "only the one at the top of the rules folder is read: move these entries there"
            yield Attachment(str(path.relative_to(folder)), str(path), State.NOT_ATTACHED, detail=detail)
