"""The task that lineage shows writing each monitored table, which is where its gate belongs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import sqlalchemy as sa

from airflow_dq_provider.integration.bindings.survey import Attachment
from airflow_dq_provider.integration.bindings.wiring import GATE_SUFFIX
from airflow_dq_provider.integration.connections import source_for
from airflow_dq_provider.integration.schedules import file_of
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.lineage import Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.flows import tasks_writing
from airflow_dq_provider.store.result_tables import reports
from airflow_dq_provider.warehouses.source import Source


@dataclass(frozen=True)
class Writer:
    table: Table
    rules: str
    task: Job
    is_bound: bool  # to rules for this table
    has_gate_in_dag: bool

    @property
    def is_recommended(self) -> bool:
        return not (self.is_bound or self.has_gate_in_dag)


def find_writers(
    connection: sa.Connection, folder: Path, monitors: Iterable[Monitor], bindings: list[Attachment]
) -> Iterator[Writer]:
    @cache
    def source(conn_id: str | None) -> Source | None:
        try:
            return source_for(conn_id) if conn_id else None
        except UsageError:  # `dq doctor` reports it
            return None

    def table_of(monitor: Monitor) -> Table | None:
        return found.identify(monitor.table) if (found := source(monitor.conn_id)) else None

    bound = {(binding.name, table_of(monitor)) for binding in bindings for monitor in binding.monitors}
    places = {
        (table, file_of(monitor)) for monitor in monitors if monitor.enabled_rules and (table := table_of(monitor))
    }
    for table, file in sorted(places):
        if not (tasks := tasks_writing(connection, table)):
            continue
        checkers = sa.select(reports.c.dag_id, reports.c.task_id).where(reports.c.table_id == table.id).distinct()
        # A bound gate guards its own producer alone.
        gated = {dag for dag, gate in connection.execute(checkers) if gate and not gate.endswith(GATE_SUFFIX)}
        for task in tasks:
            rules = file.relative_to(folder).as_posix()
            yield Writer(table, rules, task, (str(task), table) in bound, task.dag_id in gated)
