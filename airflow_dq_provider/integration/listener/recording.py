"""What the listener writes to the store."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib import import_module
from typing import Any

from airflow.sdk.lineage import MAX_COLLECTED_EXTRA

from airflow_dq_provider.integration.gates.store import open_shared_store
from airflow_dq_provider.integration.lineage_catalog import StoredCatalog
from airflow_dq_provider.integration.lineage_sources import LineageSources
from airflow_dq_provider.integration.listener.work import scripts_of
from airflow_dq_provider.lineage import parse_lineage
from airflow_dq_provider.lineage.work import Work
from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.model.lineage import Job, Outcome, Run
from airflow_dq_provider.store.flows import save_flow, tables_written_by
from airflow_dq_provider.store.jobs import is_known, save_jobs
from airflow_dq_provider.store.runs import forget_old_runs, forget_run, save_runs
from airflow_dq_provider.warehouses import DRIVERS


def preload() -> None:
    """Import what recording needs. It opens no connection and starts no thread, so the process can still fork."""
    import_module("airflow_dq_provider.warehouses.pool")
    import_module("airflow_dq_provider.warehouses.engine")
    for dialect in DRIVERS:
        parse_lineage("INSERT INTO a SELECT b FROM c", dialect=dialect)


def record_start(instance: Any, deadline: float) -> None:
    """For a task that gates follow: they become pending, and can tell that its lineage is still to come."""
    from airflow_dq_provider.integration.listener.gates import mark_gates_pending

    run = _run(instance, "running")
    with closing(open_shared_store()) as store:
        with store.read() as connection:
            written = tables_written_by(connection, run.job)
        mark_gates_pending(store, instance, written, lambda: _require_time(deadline))
        with store.write() as connection:
            _require_time(deadline)
            save_jobs(connection, [run.job])
            save_runs(connection, [run])


def record_skip(instance: Any) -> None:
    with closing(open_shared_store()) as store, store.write() as connection:
        forget_run(connection, _run(instance, "running"))


def record_end(
    instance: Any,
    outcome: Outcome,
    reported: Sequence[Any],
    inlets: Sequence[Any],
    outlets: Sequence[Any],
    *,
    deadline: float,
) -> None:
    """`reported` holds the statements that hooks reported, and the assets are those that name tables."""
    run, sources = _run(instance, outcome), LineageSources()
    succeeded = outcome == "success"
    scripts = scripts_of(instance.task, reported, all_reported=succeeded and len(reported) < MAX_COLLECTED_EXTRA)
    work = Work(tuple(scripts), sources.tables_of(inlets, scripts), sources.tables_of(outlets, scripts))
    # Airflow learns of a failure only when the process ends, so no warehouse is waited for then.
    patience = timedelta(seconds=(deadline - time.monotonic()) / 2) if succeeded else None
    with closing(open_shared_store()) as store, StoredCatalog(store, sources, patience) as catalog:
        findings = catalog.examine(work)
        with store.write() as connection:
            if not work and not is_known(connection, run.job):
                return
            save_jobs(connection, [run.job])
            # A run without SQL says nothing of what the task does when it has some.
            if work and succeeded:
                instances = getattr(instance, "expanded_ti_count", None)
                save_flow(connection, run.job, findings.flow, map_index=run.map_index, instances=instances)
            save_runs(connection, [replace(run, scans=findings.scans, written=findings.written)])
            forget_old_runs(connection, run.job, run.started_at)
            catalog.save(connection)


def _run(instance: Any, outcome: Outcome) -> Run:
    task = instance.task
    return Run(
        job=Job(instance.dag_id, instance.task_id, task.owner or "", bool(getattr(task.dag, "deadline", None))),
        run_id=instance.run_id,
        map_index=-1 if instance.map_index is None else instance.map_index,
        try_number=instance.try_number,
        outcome=outcome,
        started_at=instance.start_date,
        ended_at=None if outcome == "running" else instance.end_date or datetime.now(UTC),
        will_retry=instance.state == "up_for_retry",
    )


def _require_time(deadline: float) -> None:
    """Once the task has gone on, a late write could undo what its gates have reported since."""
    if time.monotonic() > deadline:
        raise StoreError("the store answered too late")
