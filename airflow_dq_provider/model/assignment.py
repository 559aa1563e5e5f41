"""What a DAG run has to check, and with which gates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.table import Table


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One partition in one DAG run."""

    table: Table
    partition: Partition
    cycle: str
    scheduled_at: datetime
    dag_id: str
    run_id: str
    run_after: datetime  # orders the DAG's runs


@dataclass(frozen=True, kw_only=True)
class Roster:
    """A DAG's gates on one partition, as one of them sees the DAG."""

    gates: frozenset[Gate] = frozenset()
    # Mapped tasks on this partition, whose map indexes are not all known.
    unexpanded: frozenset[str] = frozenset()
    # Tasks that run after this gate.
    downstream: frozenset[str] = frozenset()
    # Tasks in this gate's mapped task group, of which it precedes only the instances with its own map index.
    same_index: frozenset[str] = frozenset()
    # Tasks and map indexes whose partition cannot be told, as with a broken rule file. Awaited if they have checked
    # this table before.
    unreadable: frozenset[str] = frozenset()
    unreadable_indexes: frozenset[Gate] = frozenset()
    publishers: frozenset[Gate] = frozenset()
    # Every gate task of the DAG, with a digest of its table and partition as written (None if it has none).
    # A gate that is not on the roster keeps its state for as long as the DAG has it with the same target.
    targets: Mapping[str, str | None] = field(default_factory=dict)
    # Tasks before this gate that are not gates. With any, a new run of the DAG means that the data was written again.
    upstream: frozenset[str] = frozenset()

    def runs_after(self, gate: Gate, other: Gate) -> bool:
        """Whether `other` is downstream of `gate`, whose roster this is."""
        is_apart = other.task_id in self.same_index and other.map_index != gate.map_index
        return other.task_id in self.downstream and not is_apart
