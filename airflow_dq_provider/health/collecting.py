"""Reading one database's catalog into the store."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from sqlglot import exp

from airflow_dq_provider.health.collectors import collector_for
from airflow_dq_provider.health.entry import Entry
from airflow_dq_provider.health.snapshots import Snapshot
from airflow_dq_provider.health.targets import Target
from airflow_dq_provider.lineage.parsing.limits import Refusal
from airflow_dq_provider.lineage.parsing.syntax import find_dialect, parse_statement
from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.errors import CheckError, UsageError, nearest_spelling
from airflow_dq_provider.model.health import Problem
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.health_evidence import own_queries
from airflow_dq_provider.store.health_runs import forget_snapshots, load_snapshots, save_snapshots
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.pool import Warehouses

# A table that was missing from a listing at most this long ago has a known age.
_RECENT_LISTING = timedelta(days=7)


@dataclass
class Collected:
    target: Target
    is_reached: bool = True
    problems: list[Problem] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)  # tables that exist, but whose entries could not be read

    @classmethod
    def failed(cls, target: Target, message: str) -> "Collected":
        problems = [Problem(target.warehouse, target.database, "", message)] if target.is_scored else []
        return cls(target, is_reached=False, problems=problems)


def collect(
    target: Target, settings: HealthSettings, warehouses: Warehouses, store: Store, now: datetime | None = None
) -> Collected:
    """A fault of the warehouse is reported, not raised."""
    now, named = now or datetime.now(UTC), target.monitored | target.seen | target.sources
    try:
        warehouse = warehouses.own(target.conn_id, target.dialect)
        with warehouses.time_limit(settings.timeout):
            found = collector_for(warehouse).collect(target.database, named, everything=target.is_listed)
    except (CheckError, UsageError) as error:
        return Collected.failed(target, str(error))
    if found is None and (target.is_listed or target.monitored):
        return Collected.failed(target, "there is no such database")
    found = found or {}
    faults = {name: str(fault) for name, fault in found.items() if isinstance(fault, CheckError)}
    missing = {name: f"there is no such table{nearest_spelling(name, found)}" for name in target.monitored - set(found)}
    entries = {target.table(name): entry for name, entry in found.items() if isinstance(entry, Entry)}

    with store.read() as connection:
        stored = load_snapshots(connection, (target.warehouse, target.database))
        before = {table: Snapshot.from_json(body) for table, body in stored}
    listings = [snapshot.seen_at for snapshot in before.values() if snapshot.is_listed]
    are_new = bool(listings) and target.is_listed and now - max(listings) <= _RECENT_LISTING
    own_reads = _own_reads(warehouse, store, {table: before[table] for table in entries if table in before})
    with store.write() as connection:
        gone = [table for table in before if table.name not in found and (target.is_listed or table.name in named)]
        forget_snapshots(connection, gone)
        for batch in batches(list(entries.items())):
            bodies = {}
            for table, entry in batch:
                snapshot = (
                    before[table].followed_by(entry, now, own_reads[table])
                    if table in before
                    else Snapshot.first(entry, now, appeared=are_new)
                )
                bodies[table] = replace(snapshot, is_listed=target.is_listed).to_json()
            save_snapshots(connection, bodies)
    problems = [
        Problem(target.warehouse, target.database, name, message)
        for name, message in sorted((faults | missing).items())
        if target.is_listed or name in target.monitored or name in target.seen
    ]
    return Collected(target, problems=problems, unread=set(faults))


def _own_reads(warehouse: Warehouse, store: Store, before: dict[Table, Snapshot]) -> Counter[Table]:
    """How often the queries of stored reports have named each table since the last collection."""
    reads: Counter[Table] = Counter()
    if not (times := [snapshot.seen_at for snapshot in before.values() if snapshot.entry.counters]):
        return reads
    with store.read() as connection:
        queries = Counter(own_queries(connection, warehouse.source.name, min(times)))
    for sql, count in queries.items():
        try:
            named = parse_statement(sql, find_dialect(warehouse.dialect)).find_all(exp.Table)
        except Refusal:
            continue
        for node in named:
            reads[warehouse.source.identify(".".join(part.sql() for part in node.parts))] += count
    return reads
