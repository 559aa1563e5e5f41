"""Putting together each collected table's facts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.health.check_evidence import GATE_MEMORY, CheckEvidence
from airflow_dq_provider.health.collecting import Collected
from airflow_dq_provider.health.entry import Entry
from airflow_dq_provider.health.facts import Facts, Parallel, Shape
from airflow_dq_provider.health.features.design import FEWEST_COMPARED_COLUMNS
from airflow_dq_provider.health.layers import layer_of
from airflow_dq_provider.health.lineage_evidence import LineageEvidence
from airflow_dq_provider.health.similarity import find_twins
from airflow_dq_provider.health.snapshots import Snapshot
from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.health import Problem
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import KEPT_ROWS_PREFIX, Table
from airflow_dq_provider.rules.asset import Asset, asset_from_properties
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.health_evidence import gated_partitions
from airflow_dq_provider.store.health_runs import load_snapshots


class Gatherer:
    """Keeps every table's shape in memory, and the rest of the evidence for one batch at a time."""

    def __init__(
        self,
        connection: sa.Connection,
        monitors: Mapping[Table, Sequence[Monitor]],
        settings: HealthSettings,
        at: datetime,
    ) -> None:
        self._connection, self._monitors, self._settings, self._at = connection, monitors, settings, at
        self._gated = gated_partitions(connection, (at - GATE_MEMORY, at))
        self._bodies: dict[Table, str] = {}
        self._shapes: dict[Table, Shape] = {}
        self._compared: set[Table] = set()
        self.problems: list[Problem] = []

    def add(self, collected: Collected) -> None:
        target = collected.target
        for table, body in load_snapshots(self._connection, (target.warehouse, target.database)):
            entry = Snapshot.from_json(body).entry
            columns = {column.name: column for column in entry.columns}
            self._shapes[table] = Shape(columns, frozenset(entry.partition_columns or self._monitored_partition(table)))
            is_named = table.name in target.monitored or table.name in target.seen
            if not (is_named or (target.is_listed and not entry.is_view)) or self._is_exempt(table):
                continue
            # One that could not be read gets no score, but its twin is still a duplicate.
            if not entry.is_view:
                self._compared.add(table)
            if collected.is_reached and table.name not in collected.unread:
                self._bodies[table] = body

    def facts(self, spark_stages: Mapping[Table, Sequence[Parallel]]) -> Iterator[Facts]:
        lineage = LineageEvidence(self._connection, self._at, self._settings.windows)
        checks = CheckEvidence(self._connection, self._at, self._settings.windows)
        comparisons = self._comparisons()
        for batch in batches(sorted(self._bodies)):
            by_id = {table.id: table for table in batch}
            from_lineage = lineage.of(by_id)
            from_checks = checks.of({table: self._monitors.get(table, ()) for table in batch})
            for key, table in by_id.items():
                snapshot = Snapshot.from_json(self._bodies[table])
                yield Facts(
                    table=table,
                    at=self._at,
                    settings=self._settings,
                    snapshot=snapshot,
                    asset=self._asset(table, snapshot.entry),
                    monitored_partition=self._monitored_partition(table),
                    spark_stages=spark_stages.get(table, ()),
                    shapes=self._shapes,
                    **comparisons.get(table, {}),
                    **from_lineage[key],
                    **from_checks[table],
                )

    def _is_exempt(self, table: Table) -> bool:
        if table.name.startswith(KEPT_ROWS_PREFIX):
            return True
        return any(not it.features and it.covers(table.database, table.name) for it in self._settings.exemptions)

    def _monitored_partition(self, table: Table) -> tuple[str, ...]:
        if names := [name for it in self._monitors.get(table, ()) for name in it.partition.columns]:
            return tuple(dict.fromkeys(names))
        # An operator's partition is known by its reports alone.
        key = self._gated.get(table.id)
        return tuple(level.column for level in Partition.parse(key).levels) if key else ()

    def _asset(self, table: Table, entry: Entry) -> Asset:
        asset, faults = asset_from_properties(entry.properties)
        self.problems += [Problem(table.warehouse, table.database, table.name, fault) for fault in faults]
        for monitor in reversed(self._monitors.get(table, ())):
            asset = monitor.asset.over(asset)
        return asset

    def _comparisons(self) -> dict[Table, dict[str, Any]]:
        @cache
        def is_audit(name: str) -> bool:
            return any(fnmatchcase(name, pattern.lower()) for pattern in self._settings.audit_columns)

        layers: dict[object, dict[Table, list[str]]] = defaultdict(dict)
        for table in sorted(self._compared):
            columns, partition_columns = self._shapes[table]
            compared = [
                f"{name} {column.family}"
                for name, column in columns.items()
                if name not in partition_columns and not is_audit(name)
            ]
            if len(compared) >= FEWEST_COMPARED_COLUMNS:
                layers[table.warehouse, layer_of(table, self._settings.layers)][table] = compared
        found: dict[Table, dict[str, Any]] = {}
        for members in layers.values():
            twins = find_twins(members, self._settings.limits.similarity)
            found |= {table: {"compared_with": len(members) - 1, "twin": twins.get(table)} for table in members}
        return found
