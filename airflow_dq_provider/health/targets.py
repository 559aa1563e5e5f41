"""Which tables a run scores, database by database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from airflow_dq_provider.health.check_evidence import GATE_MEMORY
from airflow_dq_provider.health.collectors import collector_for
from airflow_dq_provider.model.errors import CheckError, UsageError
from airflow_dq_provider.model.health import Problem
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import EVERY_DATABASE, HealthSettings
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.streams import StreamMonitor
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.health_evidence import checked_tables
from airflow_dq_provider.store.subgraphs import load_graph
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.pool import Warehouses


@dataclass(kw_only=True)
class Target:
    """One database. Names are lower case."""

    warehouse: str
    database: str
    conn_id: str | None
    dialect: str | None = None
    is_listed: bool = False  # all its tables are scored
    monitored: set[str] = field(default_factory=set)  # it is a problem if one of these is missing
    seen: set[str] = field(default_factory=set)  # written or checked by a task, and perhaps dropped since
    sources: set[str] = field(default_factory=set)  # not scored: read only for their columns' types

    def __str__(self) -> str:
        return f"{self.database} in {self.warehouse}"

    @property
    def is_scored(self) -> bool:
        return bool(self.is_listed or self.monitored or self.seen)

    def table(self, name: str) -> Table:
        return Table(self.warehouse, self.database, name)


def find_targets(
    monitors: Sequence[Monitor], settings: HealthSettings, warehouses: Warehouses, store: Store, at: datetime
) -> tuple[list[Target], list[Problem]]:
    finder = _Finder(warehouses)
    for monitor in table_monitors(monitors):
        with finder.reporting(monitor.conn_id, monitor.table):
            table = finder.open(monitor.conn_id, monitor.dialect).source.identify(monitor.table)
            finder.target(table).monitored.add(table.name)
    for entry in settings.databases:
        with finder.reporting(entry.conn_id):
            warehouse = finder.open(entry.conn_id, entry.dialect)
            names = entry.names or (warehouse.source.database,)
            with warehouses.time_limit(settings.timeout):
                databases = collector_for(warehouse).databases() if EVERY_DATABASE in names else names
            for database in databases:
                finder.target(warehouse.source.identify(f"{database}.table")).is_listed = True

    with store.read() as connection:
        graph = load_graph(connection, with_columns=False)
        checked = checked_tables(connection, (at - GATE_MEMORY, at))
    in_tasks = {graph.tables[key] for job, key in graph.writes if graph.jobs[job].dag_id}.union(checked)
    # Gates come first, since their reports name a connection.
    for table in (*sorted(checked), *sorted({graph.tables[key] for _, key in graph.writes})):
        # What has no database is a topic, and imported SQL may be of a warehouse that Airflow cannot reach.
        if table.database and finder.reaches(table.warehouse, checked.get(table), should=table in in_tasks):
            finder.target(table).seen.add(table.name)
    for table in {graph.tables[edge.source_id] for edge in graph.edges}:
        if table.warehouse in finder.routes:
            finder.target(table).sources.add(table.name)
    return [target for _, target in sorted(finder.targets.items())], finder.problems


def table_monitors(monitors: Sequence[Monitor]) -> list[Monitor]:
    return [monitor for monitor in monitors if not isinstance(monitor, StreamMonitor)]


def monitors_by_table(monitors: Sequence[Monitor], warehouses: Warehouses) -> dict[Table, list[Monitor]]:
    found: dict[Table, list[Monitor]] = {}
    for monitor in table_monitors(monitors):
        with suppress(UsageError, CheckError):  # `find_targets` has reported it
            table = warehouses.own(monitor.conn_id, monitor.dialect).source.identify(monitor.table)
            found.setdefault(table, []).append(monitor)
    return found


class _Finder:
    def __init__(self, warehouses: Warehouses) -> None:
        self._warehouses = warehouses
        self._tried: set[tuple[str, str | None, bool]] = set()
        self.routes: dict[str, tuple[str | None, str | None]] = {}  # a connection and a dialect, by warehouse
        self.targets: dict[tuple[str, str], Target] = {}
        self._lost: dict[str, str] = {}
        self._problems: list[Problem] = []

    @property
    def problems(self) -> list[Problem]:
        lost = [Problem(name, "", "", why) for name, why in self._lost.items() if name not in self.routes]
        return list(dict.fromkeys(self._problems + lost))

    def open(self, conn_id: str | None, dialect: str | None) -> Warehouse:
        warehouse = self._warehouses.own(conn_id, dialect)
        self.routes.setdefault(warehouse.source.name, (conn_id, dialect))
        return warehouse

    def reaches(self, warehouse: str, conn_id: str | None, *, should: bool) -> bool:
        """Whether a warehouse that only the store knows of has a connection. A URL stands for one warehouse only."""
        if warehouse in self.routes or (warehouse, conn_id, should) in self._tried or self._warehouses.is_replaced:
            return warehouse in self.routes
        self._tried.add((warehouse, conn_id, should))
        try:
            self.open(conn_id or warehouse, None)
        except (UsageError, CheckError) as error:
            if should and "://" in warehouse:
                self._lost[warehouse] = "only outlets' URIs name it: give those assets the extras conn_id and table"
            elif should:
                self._lost[warehouse] = f"tasks use it, but {error}: name its connection under health.databases"
        return warehouse in self.routes

    def target(self, table: Table) -> Target:
        if (key := (table.warehouse, table.database)) not in self.targets:
            conn_id, dialect = self.routes[table.warehouse]
            self.targets[key] = Target(warehouse=key[0], database=key[1], conn_id=conn_id, dialect=dialect)
        return self.targets[key]

    @contextmanager
    def reporting(self, conn_id: str | None, table: str = "") -> Iterator[None]:
        try:
            yield
        except (UsageError, CheckError) as error:
            self._problems.append(Problem(conn_id or "the warehouse", "", table, str(error)))
