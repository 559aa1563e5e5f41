"""Where a partition's gates stand, and whether it is clear."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.table import Table


class Verdict(StrEnum):
    PENDING = "pending"
    PASSED = "passed"
    BLOCKED = "blocked"


class Standing(StrEnum):
    """A partition's, from all its gates. `clear` and `released` let consumers go."""

    CLEAR = "clear"
    RELEASED = "released"
    BLOCKED = "blocked"
    PENDING = "pending"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, kw_only=True)
class GateState:
    """One gate on one partition."""

    gate: Gate
    verdict: Verdict
    cycle: str
    scheduled_at: datetime
    run_id: str  # the DAG run that reported, or that is expected to
    run_after: datetime  # of the newest run that has asked for this gate
    updated_at: datetime
    target: str | None = None  # see `Roster.targets`
    ticket: str | None = None  # held by the one attempt that may complete
    report_id: str | None = None
    rules: tuple[str, ...] = ()  # those that blocked when it last checked this data
    withheld: bool = False  # its task failed: it blocked with no release, or could not publish


@dataclass(frozen=True, kw_only=True)
class Release:
    """A person's acceptance of a partition. Ended releases are kept, as the audit trail."""

    id: str
    table: Table
    partition: Partition
    released_by: str
    released_at: datetime
    reason: str
    scheduled_at: datetime  # the latest scheduled time that it speaks for
    accepted: Mapping[Gate, tuple[str, ...]]  # each gate's blocking rules; none for a gate that had not reported
    report_ids: tuple[str, ...] = ()
    ended_at: datetime | None = None
    ended_by: str | None = None  # None unless a person ended it
    end_reason: str | None = None

    def accepts(self, state: GateState) -> bool:
        return state.gate in self.accepted and set(state.rules) <= set(self.accepted[state.gate])

    def to_dict(self) -> dict[str, Any]:
        return {
            **_place(self.table, self.partition),
            "released_by": self.released_by,
            "released_at": self.released_at.isoformat(),
            "reason": self.reason,
            "accepted": [{"gate": str(gate), "rules": list(rules)} for gate, rules in sorted(self.accepted.items())],
            "ended_at": self.ended_at and self.ended_at.isoformat(),
            "ended_by": self.ended_by,
            "end_reason": self.end_reason,
        }


@dataclass(frozen=True)
class PartitionState:
    table: Table
    partition: Partition
    gates: tuple[GateState, ...] = ()
    release: Release | None = None  # the one in force

    def __str__(self) -> str:
        return f"{self.table} {self.partition}".rstrip()

    @property
    def holding(self) -> list[GateState]:
        """The gates that block or have not reported, less those that the release accepts."""
        return [
            state
            for state in self.gates
            if state.verdict is not Verdict.PASSED and not (self.release and self.release.accepts(state))
        ]

    @property
    def stopped(self) -> list[GateState]:
        """The gates whose tasks have to run again after a release, for their DAGs to go on."""
        return [state for state in self.gates if state.verdict is Verdict.PENDING or state.withheld]

    def standing(self, since: datetime | None = None) -> Standing:
        """With `since`, what was scheduled earlier cannot clear the partition, but still holds it."""
        if holding := self.holding:
            return Standing.BLOCKED if any(state.verdict is Verdict.BLOCKED for state in holding) else Standing.PENDING
        checked = bool(self.gates) if since is None else self._is_checked_since(since)
        if checked and all(state.verdict is Verdict.PASSED for state in self.gates):
            return Standing.CLEAR
        if self.release and (checked or since is None or self.release.scheduled_at >= since):
            return Standing.RELEASED
        return Standing.UNCHECKED

    def _is_checked_since(self, since: datetime) -> bool:
        """A run does not count once an earlier cycle's run has replaced the verdict of one of its gates."""
        earlier = [state for state in self.gates if state.scheduled_at < since]
        return any(
            not any(
                old.gate.dag_id == state.gate.dag_id and old.run_id != state.run_id and old.run_after >= state.run_after
                for old in earlier
            )
            for state in self.gates
            if state.scheduled_at >= since
        )

    def is_clear(self, since: datetime | None = None) -> bool:
        return self.standing(since) in {Standing.CLEAR, Standing.RELEASED}

    def explain(self, since: datetime | None = None) -> str:
        """One sentence on why consumers may go or must wait."""
        standing = self.standing(since)
        if standing is Standing.UNCHECKED:
            return f"{self} has not been checked" + (f" since {since.isoformat()}" if since else "")
        if standing is Standing.RELEASED and self.release:
            return f"{self} was released by {self.release.released_by}: {self.release.reason}"
        reasons = [
            f"{state.gate} blocks on {', '.join(map(repr, state.rules))}"
            if state.verdict is Verdict.BLOCKED
            else f"{state.gate} has not reported"
            for state in self.holding
        ]
        return f"{self} is {standing}" + (f": {'; '.join(reasons)}" if reasons else "")

    def to_dict(self) -> dict[str, Any]:
        holding = {state.gate for state in self.holding}
        gates = [
            {
                "gate": str(state.gate),
                **vars(state.gate),
                "state": state.verdict.value,
                "holds": state.gate in holding,
                "rules": list(state.rules),
                "run_id": state.run_id,
                "report_id": state.report_id,
                "scheduled_at": state.scheduled_at.isoformat(),
                "updated_at": state.updated_at.isoformat(),
            }
            for state in self.gates
        ]
        return {
            **_place(self.table, self.partition),
            "state": self.standing().value,
            "gates": gates,
            "release": self.release and self.release.to_dict(),
        }


def _place(table: Table, partition: Partition) -> dict[str, str | None]:
    return {"warehouse": table.warehouse, "table": str(table), "partition": str(partition) or None}
