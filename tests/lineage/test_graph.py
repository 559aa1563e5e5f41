import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.lineage.answers import Node
from airflow_dq_provider.lineage.graph import LineageGraph
from airflow_dq_provider.model.lineage import Edge, Flow, Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.jobs import forget_jobs, load_jobs, save_jobs
from airflow_dq_provider.store.subgraphs import load_graph, load_subgraph

RAW, CLEAN, DAILY, NAMES, COPY = (Table("wh", "db", name) for name in ("raw", "clean", "daily", "names", "copy"))
CLEANING, SUMMING = Job("ods", "clean", "ingest"), Job("dws", "sum", "finance, ingest")
NAMING, COPYING, REPORT = Job("dim", "names"), Job("", "copy.sql"), Job("bi", "report", "analysts")


def flow(*edges):
    return Flow(frozenset(edge.source for edge in edges), frozenset(edge.target for edge in edges), edges)


def graph_of(store, flows):
    with store.write() as connection:
        forget_jobs(connection, load_jobs(connection).values())
        save_jobs(connection, flows)
        for job, its_flow in flows.items():
            save_flow(connection, job, its_flow)
        return LineageGraph(load_graph(connection))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(f"sqlite:///{tmp_path_factory.mktemp('graph') / 'store.db'}")


@pytest.fixture
def graph(store):
    flows = {
        CLEANING: flow(Edge(RAW, CLEAN, {"amount": ["cents"], "name": ["name"]}, {"state": ["filter"]})),
        SUMMING: flow(Edge(CLEAN, DAILY, {"cents": ["total"]}), Edge(DAILY, DAILY, {"total": ["running"]})),
        NAMING: flow(Edge(CLEAN, NAMES, {"name": ["label"]})),
        COPYING: flow(Edge(DAILY, COPY, complete=False)),
        REPORT: Flow(reads=frozenset({DAILY})),
    }
    return graph_of(store, flows)


def summary(impact):
    return [(table.name, depth, columns, rows) for table, depth, columns, rows in impact.tables]


def test_tables_come_nearest_first_and_within_the_depth(graph):
    assert graph.trace(Node(RAW), "downstream").tables == [CLEAN, DAILY, NAMES, COPY]
    assert graph.trace(Node(RAW), "downstream", 1).tables == [CLEAN]
    assert graph.upstream(COPY).tables == [DAILY, CLEAN, RAW]


def test_a_column_is_traced_through_values_filters_and_self_reads(graph):
    links = {(str(link.source), str(link.target), link.kind) for link in graph.upstream(DAILY, "running").links}
    assert links == {
        ("db.daily.total", "db.daily.running", "column"),
        ("db.clean.cents", "db.daily.total", "column"),
        ("db.raw.amount", "db.clean.cents", "column"),
        ("db.raw.state", "db.clean.cents", "filter"),
    }
    assert graph.trace(Node(RAW, "state"), "downstream", 1).depths == {Node(RAW, "state"): 0, Node(CLEAN): 1}


def test_a_table_reaches_columns_tasks_dags_and_owners(graph):
    impact = graph.impact(RAW)
    assert summary(impact) == [
        ("clean", 1, ["cents", "name"], True),
        ("daily", 2, ["running", "total"], True),
        ("names", 2, ["label"], True),
        ("copy", 3, [], True),
    ]
    assert impact.jobs == [CLEANING, NAMING, SUMMING, COPYING, REPORT]
    assert (impact.dags, impact.owners) == (["ods", "dim", "dws", "bi"], ["ingest", "finance", "analysts"])


def test_a_column_spares_what_does_not_use_it_but_not_what_may(graph):
    impact = graph.impact(RAW, ["amount"])
    assert summary(impact) == [
        ("clean", 1, ["cents"], False),
        ("daily", 2, ["running", "total"], False),
        ("copy", 3, [], True),
    ]
    assert impact.jobs == [CLEANING, SUMMING, COPYING, REPORT]


def test_a_filter_column_reaches_every_row_downstream(graph):
    assert [(reached.columns, reached.rows) for reached in graph.impact(RAW, ["state"]).tables] == [([], True)] * 4


def test_a_job_reaches_what_it_writes(graph):
    impact = graph.impact_of_job(SUMMING, [DAILY])
    assert summary(impact) == [("daily", 0, ["running", "total"], True), ("copy", 1, [], True)]
    assert impact.jobs == [COPYING, REPORT]
    assert graph.impact_of_job(REPORT, []).tables == []


def test_an_unknown_table_reaches_nothing(graph):
    stranger = Table("wh", "db", "stranger")
    assert graph.impact(stranger).tables == graph.impact(stranger, ["a"]).tables == graph.upstream(stranger).links == []


COLUMNS = st.tuples(st.integers(0, 4), st.sampled_from("abc"))


@given(st.sets(st.tuples(COLUMNS, COLUMNS), max_size=25))
def test_column_impact_is_reachability_in_any_graph(store, pairs):
    tables = [Table("wh", "db", f"t{number}") for number in range(5)]
    flows = {
        Job("dag", str(number)): flow(Edge(tables[source], tables[target], {column: [derived]}))
        for number, ((source, column), (target, derived)) in enumerate(pairs)
    }
    plain = nx.DiGraph(list(pairs))
    plain.add_node((0, "a"))
    expected = {(tables[number], column) for number, column in nx.descendants(plain, (0, "a")) if number}
    graph = graph_of(store, flows)
    reached = graph.impact(tables[0], ["a"]).tables
    assert {(entry.table, column) for entry in reached for column in entry.columns} == expected
    with store.read() as connection:
        assert LineageGraph(load_subgraph(connection, tables[:1], "downstream")).impact(tables[0]) == graph.impact(
            tables[0]
        )
        near = LineageGraph(load_subgraph(connection, tables[:1], "upstream", depth=2))
        assert near.upstream(tables[0], "a", depth=2) == graph.upstream(tables[0], "a", depth=2)
    assert {
        node for node in graph.trace(Node(tables[0], "a"), "downstream").depths if node.table != tables[0]
    } == expected
