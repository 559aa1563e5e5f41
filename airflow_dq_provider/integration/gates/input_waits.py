"""What `QualityGateSensor(inputs_of=...)` waits for."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from airflow_dq_provider import settings
from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.integration.gates.monitors import monitor_like
from airflow_dq_provider.integration.gates.scheduled_time import dag_zone, scheduled_times
from airflow_dq_provider.integration.gates.store import open_shared_store
from airflow_dq_provider.integration.gates.task_inputs import find_inputs
from airflow_dq_provider.integration.gates.wait import Wait
from airflow_dq_provider.integration.lineage_sources import LineageSources
from airflow_dq_provider.lineage.graph import LineageGraph
from airflow_dq_provider.lineage.ranges import is_known_to_read, later_partitions
from airflow_dq_provider.lineage.result import Read
from airflow_dq_provider.model.assignment import Assignment
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.gate_state import Standing
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.deadlines import cycle_starts
from airflow_dq_provider.rules.files import rule_files
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Problems
from airflow_dq_provider.store.gate_states import held_partitions
from airflow_dq_provider.store.run_gates import latest_assignments
from airflow_dq_provider.store.subgraphs import load_subgraph
from airflow_dq_provider.warehouses.source import split_name

log = logging.getLogger(__name__)


def input_waits(sensor: Any, context: Mapping[str, Any], since: Callable[[datetime], datetime | None]) -> list[Wait]:
    """`since` gives the sensor's own, if it has one, for a scheduled time. Raises UsageError and StoreError."""
    sources = LineageSources()
    with closing(open_shared_store()) as store:
        inputs = find_inputs(sensor.inputs_of, context, store, sources)
        with store.read() as connection:
            ancestors = LineageGraph(load_subgraph(connection, inputs, "upstream", with_columns=False)).ancestors(
                inputs
            )
            reported = latest_assignments(connection, ancestors.union(inputs))
            held = held_partitions(connection, inputs)

    zone = ZoneInfo(sensor.timezone) if sensor.timezone else dag_zone(sensor)
    monitors = _monitors_in_files(ancestors.union(inputs), sources)
    monitors = _monitors_like(reported, zone) | monitors
    if not monitors:
        reason = f"none of {', '.join(map(str, inputs))}, nor anything upstream, has a rule file or a gate that has run"
        raise UsageError(f"inputs_of='{sensor.inputs_of}': {reason if inputs else 'it reads no table that is known'}")
    if unmonitored := inputs.keys() - monitors.keys():
        log.info("Not waited for, having no rules: %s", ", ".join(map(str, sorted(unmonitored))))

    waits = [
        wait
        for table, its_monitors in sorted(monitors.items())
        for monitor in its_monitors
        for at in scheduled_times(context, sensor.at)
        for wait in _waits(table, monitor, monitor.local_time(at, zone), since, inputs.get(table))
    ]
    waits += [
        Wait(state.table, state.partition, only_blocks=True)
        for state in held
        if state.standing() is Standing.BLOCKED
        and any(is_known_to_read(read, state.partition) for read in inputs[state.table])
    ]
    return list(dict.fromkeys(waits))


def _waits(
    table: Table,
    monitor: Monitor,
    at: datetime,
    since: Callable[[datetime], datetime | None],
    reads: Sequence[Read] | None,
) -> Iterator[Wait]:
    """`reads` is None for a table further upstream."""
    partition = monitor.partition.resolve(at)
    if reads is None:
        yield Wait(table, partition, only_blocks=True)
    elif monitor.partition.has_dates:
        # SQL that asks for a newer partition than this cycle's must not get it unchecked.
        newer = [later for read in reads for later in later_partitions(read, partition)]
        yield from (Wait(table, each) for each in (partition, *newer))
    else:
        yield Wait(table, partition, since(at) or next(cycle_starts(monitor, at)))


def _monitors_in_files(among: Collection[Table], sources: LineageSources) -> dict[Table, list[Monitor]]:
    found = defaultdict(list)
    names = {table.name for table in among}
    folder = settings.rules_folder()
    # A folder may hold nothing but dq.yaml. One that is missing is an error.
    if folder and (not folder.is_dir() or any(rule_files(folder, Problems()))):
        for monitor in load_monitors([folder], rules_folder=folder):
            if monitor.enabled_rules and monitor.conn_id and split_name(monitor.table)[-1].lower() in names:
                found[sources(monitor.conn_id).identify(monitor.table)].append(monitor)
    return {table: monitors for table, monitors in found.items() if table in among}


def _monitors_like(reported: Sequence[Assignment], zone: Any) -> dict[Table, list[Monitor]]:
    """Rules in operators are in other DAG files."""
    found = defaultdict(list)
    for assignment in reported:
        found[assignment.table].append(monitor_like(assignment, zone))
    return found
