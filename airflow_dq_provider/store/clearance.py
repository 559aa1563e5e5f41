"""Whether a consumer may read a partition, which may be a range of them."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from airflow_dq_provider.model.gate_state import Standing
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.partition_range import members
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.gate_states import load_states

_MOST_NAMED = 3


@dataclass(frozen=True)
class Clearance:
    is_clear: bool
    is_blocked: bool  # and not merely pending or unchecked
    reason: str


def load_clearance(
    connection: sa.Connection, table: Table, partition: Partition, since: datetime | None = None
) -> Clearance:
    """A range is clear when it was checked as a whole or in all its parts, and no gate on either holds it."""
    whole, *parts = load_states(connection, table, [partition, *members(partition)])
    waiting = [state for state in (whole, *parts) if state.holding]
    if not whole.is_clear(since):
        waiting += [state for state in parts or [whole] if not state.holding and not state.is_clear(since)]
    if not waiting:
        return Clearance(True, False, whole.explain(since) if whole.is_clear(since) else f"all of {whole} is clear")
    waiting.sort(key=lambda state: state.standing() is not Standing.BLOCKED)
    reasons = [state.explain(since) for state in waiting[:_MOST_NAMED]]
    if more := len(waiting) - len(reasons):
        reasons.append(f"{more} more are not clear")
    return Clearance(False, waiting[0].standing() is Standing.BLOCKED, ". ".join(reasons))
