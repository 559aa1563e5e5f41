"""What the graph's questions return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from airflow_dq_provider.model.lineage import Direction, Job
from airflow_dq_provider.model.table import Table


class Node(NamedTuple):
    """A column or, with an empty `column`, a whole table."""

    table: Table
    column: str = ""

    def __str__(self) -> str:
        return f"{self.table}.{self.column}" if self.column else str(self.table)

    def to_dict(self) -> dict[str, Any]:
        return {"warehouse": self.table.warehouse, "table": str(self.table), "column": self.column or None}


class Link(NamedTuple):
    """`kind` is `table`, `column` (computed from), or the clause in which the source decides the target's rows."""

    source: Node
    target: Node
    kind: str
    jobs: tuple[Job, ...]


@dataclass(frozen=True)
class Trace:
    """What lies upstream or downstream of `start`. `depths` has each node's distance, nearest first."""

    start: Node
    direction: Direction
    depths: Mapping[Node, int]
    links: Sequence[Link]

    @property
    def tables(self) -> list[Table]:
        """Nearest first, without the start's own."""
        return list(dict.fromkeys(node.table for node in self.depths if node.table != self.start.table))

    def to_dict(self) -> dict[str, Any]:
        return {
            "start": self.start.to_dict(),
            "direction": self.direction,
            "nodes": [node.to_dict() | {"depth": depth} for node, depth in self.depths.items()],
            "edges": [
                {"source": source.to_dict(), "target": target.to_dict(), "kind": kind, "jobs": list(map(str, jobs))}
                for source, target, kind, jobs in self.links
            ],
        }


class Reached(NamedTuple):
    """A table that a failure reaches."""

    table: Table
    depth: int
    columns: Sequence[str]  # those computed from the failed values
    rows: bool  # whether rows may also be missing or wrong as a whole, and so any other column


@dataclass(frozen=True)
class Impact:
    """What a failure reaches, nearest first."""

    tables: Sequence[Reached]
    jobs: Sequence[Job]

    @property
    def dags(self) -> list[str]:
        return list(dict.fromkeys(job.dag_id for job in self.jobs if job.dag_id))

    @property
    def owners(self) -> list[str]:
        by_owner = {job.owner: job for job in self.jobs}
        return list(dict.fromkeys(owner for job in by_owner.values() for owner in job.owners))

    def to_dict(self) -> dict[str, Any]:
        return {
            "tables": [
                {"warehouse": table.warehouse, "table": str(table), "depth": depth, "columns": columns, "rows": rows}
                for table, depth, columns, rows in self.tables
            ],
            "tasks": [{"dag_id": job.dag_id or None, "task_id": job.task_id, "owner": job.owner} for job in self.jobs],
            "dags": self.dags,
            "owners": self.owners,
        }
