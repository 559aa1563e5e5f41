import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider.model.assignment import Assignment
from airflow_dq_provider.model.lineage import CachedTable, Edge, Evidence, Flow, Job, PartitionRange, Run, Scan, Written
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store import flows, runs
from airflow_dq_provider.store.catalog import load_cached_table, save_catalog
from airflow_dq_provider.store.gates import mark_rewritten
from airflow_dq_provider.store.health_evidence import load_statements
from airflow_dq_provider.store.jobs import forget_jobs, load_jobs, save_jobs
from airflow_dq_provider.store.run_gates import assignments_in_run, latest_assignments
from airflow_dq_provider.store.subgraphs import load_graph, load_subgraph
from tests.lineage.stored import readers_of, reads_of

NOW = datetime(2026, 1, 2, 3, 4, 5, 678, tzinfo=UTC)


class Lab:
    """A job and tables that no other test has."""

    def __init__(self, store):
        self.store, self.name = store, uuid.uuid4().hex
        self.job = Job(self.name, "加载", "data-eng", has_deadline=True)
        self.a, self.b, self.target = (Table(self.name, "db", name) for name in ("a", "b", "订单"))

    def save(self, *sources, job=None, problems=(), evidence=(), **options):
        edges = tuple(Edge(source, self.target, {"x": ["y"]}) for source in sources)
        with self.store.write() as connection:
            save_jobs(connection, [job or self.job])
            flow = Flow(frozenset(sources), frozenset({self.target}), edges, evidence, problems)
            flows.save_flow(connection, job or self.job, flow, **options)

    def save_runs(self, *found):
        with self.store.write() as connection:
            save_jobs(connection, [self.job])
            runs.save_runs(connection, found)

    def ask(self, question, *arguments, **options):
        with self.store.read() as connection:
            return question(connection, *arguments, **options)

    @property
    def sources(self):
        return self.ask(flows.sources_of, self.target)


@pytest.fixture
def lab(any_store):
    return Lab(any_store)


def test_changed_sql_replaces_only_its_own_jobs_edges(lab):
    lab.save(lab.a, problems=("line 1: unclear",))
    assert lab.ask(flows.load_problems)[lab.job] == ["line 1: unclear"]
    lab.save(lab.b)
    assert lab.sources == [lab.b]
    assert lab.ask(readers_of, lab.a) == []
    assert lab.job not in lab.ask(flows.load_problems)

    file = Job("", lab.name)
    lab.save(lab.a, job=file)
    assert lab.sources == [lab.a, lab.b]
    assert lab.ask(flows.tasks_writing, lab.target) == [lab.job]


def test_a_mapped_task_keeps_each_instances_edges_until_it_shrinks(lab):
    lab.save(lab.a, map_index=0, instances=3)
    lab.save(lab.a, map_index=1, instances=3)
    lab.save(lab.b, map_index=2, instances=3)
    assert lab.sources == [lab.a, lab.b]
    lab.save(lab.a, map_index=0, instances=2)
    assert lab.sources == [lab.a]
    lab.save(lab.b)
    assert lab.sources == [lab.b]


def test_instances_may_save_at_once(lab):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: lab.save([lab.a, lab.b][index % 2], map_index=index), range(8)))
    assert len([edge for edge in lab.ask(load_graph).edges if edge.job_id == lab.job.id]) == 2


def test_evidence_and_the_catalog_come_back_as_saved(lab):
    evidence = Evidence(lab.target, joins=1, join_keys=(((lab.a, "k"), (lab.b, "k")),), used=((lab.a, "x"),))
    lab.save(lab.a, lab.b, evidence=(evidence,))
    assert lab.ask(load_statements, {lab.target.id: lab.target}) == {lab.target.id: [evidence]}

    cached = CachedTable(("x", "dt"), ("dt",), NOW)
    with lab.store.write() as connection:
        save_catalog(connection, {lab.a: cached})
    assert (lab.ask(load_cached_table, lab.a), lab.ask(load_cached_table, lab.b)) == (cached, None)


def test_runs_replace_themselves_and_only_successes_are_reads(lab):
    scan = Scan(lab.a, (PartitionRange("dt", "1", "2", ("1", "2")),))
    written = (Written(lab.target, "overwrite", Partition.parse("dt=2026/01/02"), 5),)
    failed = Run(job=lab.job, run_id="r", outcome="failed", started_at=NOW, will_retry=True, scans=(scan,))
    second = Run(job=lab.job, run_id="r", try_number=2, outcome="running", started_at=NOW + timedelta(hours=1))
    lab.save_runs(failed, second)
    second = replace(second, outcome="success", ended_at=NOW + timedelta(hours=2), scans=(scan,), written=written)
    lab.save_runs(second)

    assert lab.ask(runs.load_runs, [lab.job]) == [replace(failed, scans=()), replace(second, scans=())]
    assert lab.ask(reads_of, lab.a) == [(lab.a, second.started_at, lab.job, scan.ranges, False)]
    assert lab.ask(runs.observed_since)[lab.name] == NOW

    with lab.store.write() as connection:
        runs.forget_old_runs(connection, lab.job, NOW + runs.KEPT_FOR + timedelta(minutes=1))
    assert [run.try_number for run in lab.ask(runs.load_runs, [lab.job])] == [2]


@pytest.mark.parametrize("with_columns", [True, False])
def test_a_subgraph_holds_what_a_table_reaches(lab, with_columns):
    lab.save(lab.a, lab.b)
    graph = lab.ask(load_subgraph, [lab.a], "downstream", with_columns=with_columns)
    assert (set(graph.tables.values()), list(graph.jobs.values())) == ({lab.a, lab.target}, [lab.job])
    assert [("y" in edge.columns().targets, edge.complete) for edge in graph.edges] == [(with_columns, with_columns)]
    assert (lab.ask(flows.tables_read_by, lab.job), lab.ask(flows.tables_written_by, lab.job)) == (
        {lab.a, lab.b},
        {lab.target},
    )


def test_assignments_are_found_by_run_and_by_being_the_latest(lab):
    old, new = (
        Assignment(
            table=lab.a,
            partition=Partition.parse(f"dt={day}"),
            cycle=f"dt={day}",
            scheduled_at=NOW,
            dag_id=lab.name,
            run_id=str(day),
            run_after=NOW + timedelta(days=day),
        )
        for day in (1, 2)
    )
    with lab.store.write() as connection:
        for assignment in (new, old):
            mark_rewritten(connection, assignment, ["gate"])
    assert [assignment for _, assignment in lab.ask(assignments_in_run, lab.name, "1")] == [old]
    assert lab.ask(latest_assignments, [lab.a, lab.b]) == [new]


def test_a_forgotten_job_leaves_nothing(lab):
    lab.save(lab.a)
    lab.save_runs(Run(job=lab.job, run_id="r", outcome="success", started_at=NOW, scans=(Scan(lab.a),)))
    assert vars(lab.ask(load_jobs, lab.name)[lab.job.id]) == vars(lab.job)
    with lab.store.write() as connection:
        forget_jobs(connection, [lab.job])
    assert lab.sources == lab.ask(flows.tasks_writing, lab.target) == lab.ask(reads_of, lab.a) == []
