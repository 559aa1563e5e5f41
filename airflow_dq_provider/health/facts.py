"""All the evidence on one table. Each feature is a pure function of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from airflow_dq_provider.health.entry import Entry, EntryColumn
from airflow_dq_provider.health.similarity import Twin
from airflow_dq_provider.health.snapshots import Snapshot
from airflow_dq_provider.model.lineage import Evidence, Job, Run, TableRead
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.asset import Asset
from airflow_dq_provider.rules.health_settings import HealthSettings


class Shape(NamedTuple):
    """What the features of other tables need of a table."""

    columns: Mapping[str, EntryColumn]
    partition_columns: frozenset[str]


class Cycle(NamedTuple):
    """One cycle's deadline, and when from then on its data was first ready, if it has been."""

    due: datetime
    length: timedelta
    ready_at: datetime | None


class Parallel(NamedTuple):
    """The running times, in seconds, of the parallel instances of one piece of work."""

    name: str
    instances: int
    mean: float
    slowest: float


class CheckedRows(NamedTuple):
    """How many rows the checks of one dated partition found."""

    at: datetime
    rows: int


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Nothing in it happened after `at`, but for the snapshot."""

    table: Table
    at: datetime
    settings: HealthSettings
    snapshot: Snapshot
    asset: Asset = field(default_factory=Asset)
    monitored_partition: tuple[str, ...] = ()  # the columns of its monitors' `partition`
    # From lineage.
    watched_since: datetime | None = None  # since when reads in its warehouse have been recorded
    first_used_at: datetime | None = None
    producers: Sequence[Job] = ()
    runs: Sequence[Run] = ()  # its producers' recent ones, oldest first
    reads: Sequence[TableRead] = ()
    sources: Sequence[Table] = ()
    statements: Sequence[Evidence] = ()
    sql_is_understood: bool = True
    spark_stages: Sequence[Parallel] = ()
    # From other tables.
    shapes: Mapping[Table, Shape] = field(default_factory=dict)
    compared_with: int | None = None  # how many others; None if it has too few columns to compare
    twin: Twin[Table] | None = None
    # From monitors and their reports.
    ready_by: str | None = None
    table_rules: int = 0
    column_rules: int = 0
    results: Sequence[Result] = ()  # of the latest cycle
    checked_for: datetime | None = None  # that cycle's scheduled time
    checking_dags: Collection[str] = ()
    cycles: Sequence[Cycle] = ()
    checked_rows: Sequence[CheckedRows] = ()

    @property
    def entry(self) -> Entry:
        return self.snapshot.entry

    @property
    def partition_columns(self) -> tuple[str, ...]:
        return self.entry.partition_columns or self.monitored_partition

    @property
    def owners(self) -> list[str]:
        return self.people(self.asset.owner or self.entry.owner)

    @property
    def tasks(self) -> list[Job]:
        """The producers that Airflow runs."""
        return [job for job in self.producers if job.dag_id]

    @property
    def dag_ids(self) -> set[str]:
        """The DAGs whose tasks or results the evidence may quote."""
        return {*self.checking_dags, *(job.dag_id for job in (*self.producers, *(read.job for read in self.reads)))} - {
            ""
        }

    def people(self, owners: str) -> list[str]:
        """Split Airflow's list of owners, leaving out service accounts."""
        accounts = {account.lower() for account in self.settings.service_accounts}
        return [name for name in map(str.strip, owners.split(",")) if name and name.lower() not in accounts]

    def days_since(self, moment: datetime) -> int:
        return max(0, (self.at - moment).days)

    def is_within(self, moment: datetime | None, days: int) -> bool:
        return moment is not None and moment > self.at - timedelta(days=days)
