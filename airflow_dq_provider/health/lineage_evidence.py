"""What the listener and imported queries show of tables."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.batches import batches
from airflow_dq_provider.model.lineage import Job, Run
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import Windows
from airflow_dq_provider.store import health_evidence
from airflow_dq_provider.store.flows import load_problems
from airflow_dq_provider.store.runs import load_runs, observed_since
from airflow_dq_provider.store.subgraphs import load_graph

# After so long without any run, the listener is off or the imported log has ended, and silence proves nothing.
_LONGEST_SILENCE = timedelta(days=8)


class LineageEvidence:
    """Loads the graph once, and runs and reads for a batch of tables at a time."""

    def __init__(self, connection: sa.Connection, at: datetime, windows: Windows) -> None:
        self._connection, self._at, self._windows = connection, at, windows
        graph = load_graph(connection, with_columns=False)
        self._jobs = graph.jobs
        self._sources, self._writers = defaultdict(set), defaultdict(set)
        for edge in graph.edges:
            if edge.source_id != edge.target_id:
                self._sources[edge.target_id].add(graph.tables[edge.source_id])
        for job_id, table_id in graph.writes:
            self._writers[table_id].add(job_id)
        self._misunderstood = {job.id for job in load_problems(connection)}
        self._run_periods = health_evidence.job_periods(connection, at)
        self._read_periods = health_evidence.read_periods(connection, at)
        active = {
            graph.tables[table_id].warehouse
            for job_id, table_id in (*graph.reads, *graph.writes)
            if job_id in self._run_periods and at - self._run_periods[job_id][1] <= _LONGEST_SILENCE
        }
        self._watched = {name: since for name, since in observed_since(connection).items() if name in active}
        # A task that has never succeeded has no flow, so only its failed runs show what it is meant to write.
        since = at - timedelta(days=windows.runs_cleanly_days + 1)
        failing = [self._jobs[key] for key in health_evidence.failed_jobs(connection, since) if key in self._jobs]
        for run in self._runs(failing, since):
            for written in run.written if run.outcome == "failed" else ():
                self._writers[written.table.id].add(run.job.id)

    def of(self, tables: Mapping[str, Table]) -> dict[str, dict[str, Any]]:
        """Return each table's part of its `Facts`, by its id."""
        windows, at = self._windows, self._at
        jobs = [self._jobs[job_id] for job_id in {job_id for key in tables for job_id in self._writers.get(key, ())}]
        runs = defaultdict(list)
        run_days = max(windows.produces_data_days, windows.runs_cleanly_days, windows.timeliness_days) + 1
        for run in self._runs(jobs, at - timedelta(days=run_days)):
            # A mapped task, or an imported log, may write another table in each run.
            for table in {written.table for written in run.written} or [None]:
                runs[run.job.id, table].append(run)
        since = at - timedelta(days=max(windows.lifecycle_days, windows.is_read_days))
        reads = health_evidence.load_distinct_reads(self._connection, tables, self._jobs, (since, at))
        statements = health_evidence.load_statements(self._connection, tables)

        found = {}
        for key, table in tables.items():
            writers = self._writers.get(key, set())
            its_runs = [run for job_id in writers for run in runs.get((job_id, table), ())]
            # A task can fail before it shows any SQL.
            its_runs += [run for job_id in writers for run in runs.get((job_id, None), ()) if run.outcome == "failed"]
            tasks = (job_id for job_id in writers if self._jobs[job_id].dag_id)
            periods = filter(None, [self._read_periods.get(key), *map(self._run_periods.get, tasks)])
            uses = [*(first for first, _ in periods), *(run.started_at for run in its_runs)]
            found[key] = {
                "watched_since": self._watched.get(table.warehouse),
                "first_used_at": min(uses, default=None),
                "producers": sorted(self._jobs[job_id] for job_id in writers),
                "runs": sorted(its_runs, key=lambda run: (run.started_at, run.try_number)),
                "reads": reads.get(key, ()),
                "sources": sorted(self._sources.get(key, ())),
                "statements": statements.get(key, ()),
                "sql_is_understood": self._misunderstood.isdisjoint(writers),
            }
        return found

    def _runs(self, jobs: list[Job], since: datetime) -> list[Run]:
        found = (run for batch in batches(jobs) for run in load_runs(self._connection, batch, since=since))
        return [run for run in found if run.started_at <= self._at]
