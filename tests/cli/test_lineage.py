import csv
import json
from contextlib import closing
from datetime import UTC, datetime

import pytest

from airflow_dq_provider.api import open_store
from airflow_dq_provider.cli import main
from airflow_dq_provider.model.lineage import Edge, Flow, Job
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.jobs import save_jobs
from airflow_dq_provider.store.runs import observed_since
from tests.gates import run_sql
from tests.lineage.stored import reads_of

SCRIPTS = {
    "clean.sql": "CREATE TABLE dwd.orders AS SELECT id, amount * 100 AS cents FROM ods.orders WHERE state = 'paid'",
    "daily/sum.hql": "INSERT INTO dws.sales (total) SELECT sum(cents) FROM dwd.orders;\n"
    "INSERT INTO dws.sales (total) SELECT -total FROM dws.sales",
}


@pytest.fixture
def dq(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


@pytest.fixture
def folder(tmp_path, dq):
    folder = tmp_path / "etl"
    (folder / "daily").mkdir(parents=True)
    for name, sql in SCRIPTS.items():
        (folder / name).write_text(sql)
    assert (
        dq("lineage", "import", folder, "--warehouse", "wh")
        == "files: 2, queries: 0, tables: 3, edges: 3, problems: 0\n"
    )
    return folder


@pytest.mark.parametrize("options", [[], ["--warehouse", "wh"]])
def test_an_import_into_no_warehouse_says_that_it_joins_none(folder, capsys, options):
    assert main(["lineage", "import", str(folder), *options]) == 0
    assert ("import with --conn-id" in capsys.readouterr().err) == (not options)


def test_a_tree_shows_each_table_once(dq, folder):
    assert dq("lineage", "downstream", "ods.orders").splitlines() == [
        "ods.orders in wh",
        "└─ dwd.orders  [wh:etl/clean.sql]",
        "   └─ dws.sales  [wh:etl/daily/sum.hql]",
        "      └─ dws.sales  [wh:etl/daily/sum.hql] (shown elsewhere)",
    ]
    assert dq("lineage", "upstream", "ods.orders") == "Lineage knows nothing upstream of ods.orders.\n"


def test_a_column_as_json_and_as_mermaid(dq, folder):
    found = json.loads(dq("lineage", "upstream", "DWD.orders.cents", "--depth", 1, "--json"))
    assert [(edge["source"]["column"], edge["kind"]) for edge in found["edges"]] == [
        ("amount", "column"),
        ("state", "filter"),
    ]
    assert dq("lineage", "upstream", "dwd.orders.cents", "--format", "mermaid").splitlines()[-2:] == [
        '    n1 -->|"wh:etl/clean.sql"| n0',
        '    n2 -.->|"filter in wh:etl/clean.sql"| n0',
    ]


def test_impact_of_a_table_and_of_a_column(dq, folder):
    assert dq("impact", "ods.orders").splitlines()[2:5] == [
        "Depth  Table       Rows  Columns",
        "1      dwd.orders  yes   cents, id",
        "2      dws.sales   yes   total",
    ]
    assert json.loads(dq("impact", "ods.orders.id", "--json"))["tables"] == [
        {"warehouse": "wh", "table": "dwd.orders", "depth": 1, "columns": ["id"], "rows": False}
    ]


def test_impact_of_a_task_until_its_dag_is_forgotten(dq, folder):
    job, source, target = (
        Job("ingest", "group.load", "platform"),
        Table("crm", "", "deals"),
        Table("wh", "ods", "orders"),
    )
    with closing(open_store()) as store, store.write() as connection:
        save_jobs(connection, [job])
        save_flow(connection, job, Flow(frozenset({source}), frozenset({target}), (Edge(source, target),)))
    found = json.loads(dq("impact", "ingest.group.load", "--json"))
    assert [entry["table"] for entry in found["tables"]] == ["ods.orders", "dwd.orders", "dws.sales"]
    assert "Owners (1): platform" in dq("impact", "deals")
    assert "the recorded tasks of ingest are group.load" in dq("impact", "ingest.lod", status=2)

    assert dq("lineage", "forget", "ingest") == "Forgot ingest.group.load\n"
    assert dq("impact", "deals") == "Lineage knows nothing that deals reaches.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["impact", "ods.order"], "did you mean 'ods.orders'?"),
        (["impact", "ods.orders.amont"], "did you mean 'amount'?"),
        (["lineage", "upstream", "orders"], "give its database"),
        (["lineage", "forget", ""], "knows no DAG"),
        (["lineage", "export", "--format", "neo4j"], "--output"),
        (["lineage", "export", "--output", "/"], "cannot be written"),
        (["lineage", "import", "no/such/folder"], "does not exist"),
    ],
)
def test_a_bad_name_is_explained(dq, folder, arguments, message):
    assert message in dq(*arguments, status=2)


def test_importing_again_drops_what_is_gone_and_reports_what_is_unclear(dq, folder):
    (folder / "daily" / "sum.hql").unlink()
    (folder / "bad.sql").write_text("\nINSERT INTO (((")
    (folder / "empty.jsonl").write_text("")
    output = dq("lineage", "import", folder, "--warehouse", "wh", "--dialect", "maxcompute")
    assert all(text in output for text in ("bad.sql: line 2", "Forgot wh:etl/daily/sum.hql", "holds no query"))
    assert "dws.sales" not in dq("impact", "ods.orders")
    assert [entry["job"] for entry in json.loads(dq("lineage", "problems", "--json"))["problems"]] == ["wh:etl/bad.sql"]


def test_a_warehouse_resolves_stars(dq, tmp_path):
    run_sql(tmp_path / "w.db", "CREATE TABLE a (x, y); CREATE TABLE b (p, q)")
    (tmp_path / "copy.sql").write_text("INSERT INTO b SELECT * FROM a")
    dq("lineage", "import", tmp_path / "copy.sql", "--url", f"sqlite:///{tmp_path / 'w.db'}")
    assert "main.b.q" in dq("lineage", "downstream", "a.y")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", '\ufeffTime,User,SQL\r\n2026-01-02 08:00+08:00,bi,"SELECT a, b\r\nFROM db.t"\r\n'),
        ("log.csv", "user; time; sql\n;;\n \nbi ; 2026-01-02 00:00:00.000 UTC; SELECT a, b FROM db.t"),
        ("log.csv", "sql,time,user\n,,bi\nSELECT a FROM db.t,2026/01/02 00:00:00,bi"),
        (
            "log.jsonl",
            '{"sql": null}\n{"query": "SELECT a FROM db.t", "start_time": "2026-01-02T00:00", "user": "bi"}\n\n',
        ),
    ],
)
def test_a_query_log_gives_reads_once(dq, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    for _ in range(2):
        dq("lineage", "import", tmp_path / name)
    time = datetime(2026, 1, 2, tzinfo=UTC)
    with closing(open_store()) as store, store.read() as connection:
        [read] = reads_of(connection, Table("imported", "db", "t"))
        assert (read.at, read.job.owner, observed_since(connection)) == (time, "bi", {"imported": time})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sql", "SELECT 1".encode("utf-16"), "not UTF-8"),
        ("a.csv", b"sql,time\nSELECT a, b FROM t,2026-01-02", "a.csv:2 has more fields"),
        ("a.csv", b"sql,time\nSELECT 1,yesterday", "a.csv:2: its time"),
        ("a.csv", b"sep=;\nsql;time\nSELECT 1;2026-01-02", "its first line must be the header"),
        ("a.jsonl", b"[]", "a.jsonl:1 needs"),
        ("a.jsonl", b"{", "a.jsonl:1 is not JSON"),
        ("a.txt", b"", "found no file"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(dq, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in dq("lineage", "import", tmp_path / name, status=2)


def test_openlineage_events_carry_columns(dq, folder):
    event = json.loads(dq("lineage", "export").splitlines()[0])
    assert (event["job"]["name"], event["inputs"]) == ("wh:etl/clean.sql", [{"namespace": "wh", "name": "ods.orders"}])
    facet = event["outputs"][0]["facets"]["columnLineage"]
    assert [source["field"] for source in facet["fields"]["cents"]["inputFields"]] == ["amount"]
    assert facet["dataset"][0]["transformations"] == [{"type": "INDIRECT", "subtype": "FILTER"}]


def test_names_stay_text_in_neo4j_files_and_in_mermaid(dq, folder, tmp_path):
    (folder / "odd.sql").write_text('CREATE TABLE `=1+1"]` AS SELECT id FROM ods.orders')
    dq("lineage", "import", folder, "--warehouse", "wh", "--dialect", "hive")
    assert '["#61;1#43;1#34;#93;"]' in dq("lineage", "downstream", "ods.orders", "--format", "mermaid")

    dq("lineage", "export", "--format", "neo4j", "--output", tmp_path / "out")
    nodes, links = (
        list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))
        for name in ("nodes.csv", "relationships.csv")
    )
    names = {node["id:ID"]: node["name"] for node in nodes}
    found = {(names[link[":START_ID"]], link[":TYPE"], names[link[":END_ID"]]) for link in links}
    assert len(names) == len(nodes)
    assert {("ods.orders.amount", "COMPUTES", "dwd.orders.cents"), ("ods.orders", "FEEDS", "'=1+1\"]")} <= found
