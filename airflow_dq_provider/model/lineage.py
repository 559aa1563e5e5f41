"""Lineage as it is remembered: between identified tables, and tied to the jobs and runs that made it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic_core import from_json

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table, digest

Direction = Literal["upstream", "downstream"]
Outcome = Literal["running", "success", "failed"]
TableColumn = tuple[Table, str]


@dataclass(frozen=True, order=True)
class Job:
    """A task or, with an empty `dag_id`, an imported file."""

    dag_id: str
    task_id: str
    owner: str = field(default="", compare=False)  # as Airflow has it: several are joined by commas
    has_deadline: bool = field(default=False, compare=False)  # whether its DAG has one

    def __str__(self) -> str:
        return f"{self.dag_id}.{self.task_id}" if self.dag_id else self.task_id

    @property
    def id(self) -> str:
        return digest(self.dag_id, self.task_id)

    @property
    def owners(self) -> list[str]:
        return [name for part in self.owner.split(",") if (name := part.strip())]


@dataclass(frozen=True)
class Edge:
    """Data moves from one table to another."""

    source: Table
    target: Table
    # A source column, to the target columns that are computed from it.
    direct: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # A source column, to the clauses (filter, join, group) in which it decides the target's rows.
    indirect: Mapping[str, Sequence[str]] = field(default_factory=dict)
    complete: bool = True  # False when other columns may matter too: a declared edge, or SQL understood only in part


class EdgeColumns(NamedTuple):
    """Each of `targets` is computed from the source at the same place. Flat lists are quick to decode."""

    sources: Sequence[str]
    targets: Sequence[str]
    indirect: Mapping[str, Sequence[str]]

    @property
    def pairs(self) -> Iterator[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)


class StoredEdge(NamedTuple):
    """An edge as it is loaded in bulk: ids, and its columns as JSON that is decoded only where needed."""

    source_id: str
    target_id: str
    job_id: str
    complete: bool
    columns_json: str

    def columns(self) -> EdgeColumns:
        # Unlike the json module, this makes one string of a name that recurs in table after table.
        return EdgeColumns._make(from_json(self.columns_json))


@dataclass(frozen=True)
class Evidence:
    """What one statement that fills `table` does, for the health score. See `lineage.result.Statement`."""

    table: Table
    plain_copy: bool = False
    grouped: bool = False
    joins: int = 0
    join_keys: tuple[tuple[TableColumn, TableColumn], ...] = ()
    filters: tuple[TableColumn, ...] = ()
    selected: tuple[TableColumn, ...] = ()
    used: tuple[TableColumn, ...] = ()


@dataclass(frozen=True)
class Flow:
    """What a job does, whichever partitions a run is for."""

    reads: frozenset[Table] = frozenset()
    writes: frozenset[Table] = frozenset()
    edges: tuple[Edge, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    problems: tuple[str, ...] = ()


class PartitionRange(NamedTuple):
    """What a scan read of one partition column. With nothing but `column` set, it read every partition."""

    column: str
    first: str | None = None  # None: no lower bound
    last: str | None = None
    values: tuple[str, ...] | None = None  # where the SQL lists them; `first` and `last` are then the extremes
    opaque: bool = False  # a condition such as `dt = current_date` may narrow it: the true range is unknown


class Scan(NamedTuple):
    """`ranges` has an entry for each partition column: none if the table has none, or its catalog was not at hand."""

    table: Table
    ranges: tuple[PartitionRange, ...] = ()


class Written(NamedTuple):
    """`partition` holds the levels that the SQL fixed. Any partition that agrees with those may have been written."""

    table: Table
    mode: str  # a `lineage.result.WriteMode`, or `declared` for an outlet
    partition: Partition = Partition()
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """One try of a task instance, or one query of an imported log."""

    job: Job
    run_id: str
    map_index: int = -1
    try_number: int = 1
    outcome: Outcome
    started_at: datetime
    ended_at: datetime | None = None
    will_retry: bool = False
    scans: tuple[Scan, ...] = ()
    written: tuple[Written, ...] = ()  # of a failed run, what it set out to write

    @property
    def id(self) -> str:
        return digest(self.job.id, self.run_id, str(self.map_index), str(self.try_number))


class TableRead(NamedTuple):
    """A scan by a successful run. `by_writer` is set when that run also wrote the table."""

    table: Table
    at: datetime
    job: Job
    ranges: tuple[PartitionRange, ...]
    by_writer: bool


class CachedTable(NamedTuple):
    """A table's lower-case columns as its warehouse last gave them, in order, with partition columns last."""

    columns: tuple[str, ...]
    partition_columns: tuple[str, ...]
    fetched_at: datetime


class StoredGraph(NamedTuple):
    """All lineage, with tables and jobs by their ids. `reads` and `writes` are pairs of job id and table id."""

    tables: Mapping[str, Table]
    jobs: Mapping[str, Job]
    edges: Sequence[StoredEdge]
    reads: Sequence[tuple[str, str]]
    writes: Sequence[tuple[str, str]]
