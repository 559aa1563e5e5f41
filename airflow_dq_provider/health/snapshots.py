"""A catalog entry, with what has been learnt by comparing it with earlier ones."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from pydantic import TypeAdapter

from airflow_dq_provider.health.entry import Counters, Entry


@dataclass(frozen=True, kw_only=True, slots=True)
class Snapshot:
    """Its times are those of collections, whichever day was being scored."""

    entry: Entry
    seen_at: datetime
    first_seen_at: datetime
    is_listed: bool = False  # its whole database was listed, so a table that joins it later is new
    appeared: bool = False  # it was created shortly before `first_seen_at`
    # From the engine's counters, which show only that something happened between two collections. `read_at` and
    # `written_at` are the earlier of the two, and the others the later.
    read_at: datetime | None = None
    unread_since: datetime | None = None
    written_at: datetime | None = None
    unwritten_since: datetime | None = None

    @classmethod
    def first(cls, entry: Entry, now: datetime, *, appeared: bool = False) -> Self:
        since = now if entry.counters else None
        return cls(
            entry=entry, seen_at=now, first_seen_at=now, appeared=appeared, unread_since=since, unwritten_since=since
        )

    def followed_by(self, entry: Entry, now: datetime, own_reads: int) -> Self:
        """`own_reads` is how often this product's checks have read the table in between."""
        before, after = self.entry.counters, entry.counters
        later = replace(self, entry=entry, seen_at=now)
        if not (before and after) or _were_reset(before, after):
            since = now if after else None
            return replace(later, unread_since=since, unwritten_since=since)
        if after.rows_added > before.rows_added:
            later = replace(later, written_at=self.seen_at, unwritten_since=now)
        scans = after.scans - before.scans
        if scans > own_reads:
            later = replace(later, unread_since=now)
        # Between the two bounds a scan may be ours or the writer's, so it proves neither a read nor its absence.
        writers_reads = after.rows_changed > before.rows_changed
        if scans > (own_reads + writers_reads) * after.scans_per_read:
            later = replace(later, read_at=self.seen_at)
        return later

    def to_json(self) -> str:
        return _JSON.dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> "Snapshot":
        return _JSON.validate_json(text)


_JSON = TypeAdapter(Snapshot)


def _were_reset(before: Counters, after: Counters) -> bool:
    return after.scans < before.scans or after.rows_added < before.rows_added
