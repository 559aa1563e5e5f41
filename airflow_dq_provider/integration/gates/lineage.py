"""Refuses a gate that would check old data, because its producer wrote other partitions."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from airflow_dq_provider import settings
from airflow_dq_provider.integration.listener.hooks import patience_seconds
from airflow_dq_provider.integration.producers import producers_before
from airflow_dq_provider.lineage.written import missed_partition
from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.model.lineage import Job, Run
from airflow_dq_provider.runner import GateWork
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.runs import load_runs

_POLL_SECONDS = 0.1


def refuse_unwritten(works: Sequence[GateWork], gate: Any, run_id: str, store: Store) -> list[GateWork]:
    """Give a refusal to each work whose partition lineage shows to have been missed in this DAG run."""
    producers = {Job(gate.dag_id, task.task_id) for task in producers_before(gate)}
    if producers and settings.lineage_listener() and any(work.assignment.partition for work in works):
        ancestors = gate.dag.get_task(gate.task_id).get_flat_relative_ids(upstream=True)
        # The gate itself reports a store that is down.
        with suppress(StoreError):
            runs = _ended_runs(store, [Job(gate.dag_id, task_id) for task_id in ancestors], producers, run_id)
            return [
                replace(
                    work, refusal=missed_partition(work.assignment.table, work.assignment.partition, runs, producers)
                )
                for work in works
            ]
    return list(works)


def _ended_runs(store: Store, jobs: list[Job], awaited: set[Job], run_id: str) -> list[Run]:
    """Return each task instance's last try. Airflow reports a success before its listener has stored it, so wait."""
    deadline = time.monotonic() + patience_seconds()
    while True:
        with store.read() as connection:
            last = {(run.job, run.map_index): run for run in load_runs(connection, jobs, run_id=run_id)}.values()
        if time.monotonic() > deadline or not any(run.outcome == "running" and run.job in awaited for run in last):
            return [run for run in last if run.outcome == "success"]
        time.sleep(_POLL_SECONDS)
