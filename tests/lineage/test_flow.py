from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.lineage.flow import examine, parse
from airflow_dq_provider.lineage.ranges import is_known_to_read, later_partitions
from airflow_dq_provider.lineage.work import Destination, Piece, Script, Work
from airflow_dq_provider.lineage.written import missed_partition
from airflow_dq_provider.model.lineage import CachedTable, Job, PartitionRange, Run, Written
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.table import Table

NOW = datetime(2026, 1, 2, tzinfo=UTC)
A, B, C = (Table("wh", "db", name) for name in "abc")


class Catalog:
    def dialect(self, conn_id):
        return "hive"

    def identify(self, conn_id, name):
        return Table(conn_id, "db", name.rpartition(".")[2])

    def describe(self, conn_id, name):
        columns = {"a": ("x", "y", "dt"), "b": ("p", "q", "dt")}.get(name)
        return columns and CachedTable(columns, ("dt",), NOW)


def findings(*pieces, inlets=(), outlets=(), **options):
    script = Script(
        "wh", tuple(Piece(*piece) if isinstance(piece, tuple) else Piece(piece) for piece in pieces), **options
    )
    return examine(Work((script,), inlets, outlets), Catalog())


def edges(found):
    return [(edge.source, edge.target, edge.direct, edge.indirect, edge.complete) for edge in found.flow.edges]


def test_a_flow_is_the_same_every_day_and_holds_no_literal():
    first, second = (
        findings(f"INSERT OVERWRITE TABLE b PARTITION (dt='{day}') SELECT x, y FROM a WHERE dt='{day}' AND y='secret'")
        for day in ("20260101", "20260102")
    )
    assert first.flow == second.flow
    assert edges(first) == [(A, B, {"x": ["p"], "y": ["q"]}, {"dt": ["filter"], "y": ["filter"]}, True)]
    assert first.written == (Written(B, "overwrite", Partition.parse("dt=20260101")),)
    assert first.scans[0].ranges == (PartitionRange("dt", "20260101", "20260101", ("20260101",)),)
    assert "secret" not in repr(first)


@pytest.mark.parametrize("dialect", ["hive", "mysql", "postgres", "trino"])
def test_bound_parameters_parse_and_fix_no_range(dialect):
    found = findings("INSERT INTO c (z) SELECT x FROM a WHERE dt = %(day)s AND y LIKE '%s' AND x > %s", dialect=dialect)
    assert found.flow.problems == ()
    assert found.scans[0].ranges == (PartitionRange("dt", opaque=True),)


def test_a_partition_that_is_a_variable_or_a_parameter_is_not_fixed():
    for value in ("'${day}'", "%s"):
        found = findings(f"INSERT INTO b PARTITION (dt={value}) SELECT x, y FROM a")
        assert [written.partition for written in found.written] == [Partition()]


def test_row_counts_go_to_statements_that_were_sent_alone():
    found = findings(
        ("DELETE FROM b -- old rows", 9),
        ("-- new rows\n\nINSERT INTO c (z)\nSELECT x FROM a;", 0),
        ("INSERT INTO d (z) SELECT 1; INSERT INTO e (z) SELECT 1", 1),
        ("INSERT INTO f (z) VALUES (%s)", 7),
    )
    assert {written.table.name: written.rows for written in found.written} == {
        "b": None,
        "c": 0,
        "d": None,
        "e": None,
        "f": 7,
    }


def test_an_unresolved_star_keeps_the_edge_open():
    assert edges(findings("INSERT INTO b SELECT * FROM c")) == [(C, B, {}, {}, False)]


def test_a_transfer_maps_by_position_and_keeps_its_filters():
    into = Destination("mart", "b", partition=(("dt", "1"),))
    found = findings("SELECT y, x + 1 FROM a WHERE dt = '1'", destination=into)
    assert edges(found) == [(A, Table("mart", "db", "b"), {"x": ["q"], "y": ["p"]}, {"dt": ["filter"]}, True)]
    assert edges(findings("SELECT y FROM a", destination=into)) == [(A, Table("mart", "db", "b"), {}, {}, False)]


def test_declarations_add_only_what_the_sql_does_not_show():
    found = findings("INSERT INTO b (p) SELECT x FROM a", inlets=(A, C), outlets=(B,))
    assert edges(found) == [(A, B, {"x": ["p"]}, {}, True), (C, B, {}, {}, False)]
    assert [written.mode for written in found.written] == ["append"]


def read_of(condition):
    return parse(Script("wh", (Piece(f"SELECT x FROM a WHERE {condition}"),)), Catalog()).statements[0].reads[0]


@given(
    st.lists(st.tuples(st.sampled_from(["=", "<=", ">="]), st.integers(0, 12)), min_size=1, max_size=3),
    st.integers(0, 12),
)
def test_a_partition_is_read_exactly_when_it_meets_the_conditions(conditions, day):
    read = read_of(" AND ".join(f"dt {operator} {value}" for operator, value in conditions))
    meets = all({"=": day == value, "<=": day <= value, ">=": day >= value}[sign] for sign, value in conditions)
    assert is_known_to_read(read, Partition.parse(f"dt={day:02}")) == meets


def test_later_partitions_are_those_listed_after_this_one():
    later = later_partitions(read_of("dt IN ('1', '2', '3')"), Partition.parse("dt=2/hh=00..23"))
    assert later == [Partition.parse("dt=3/hh=00..23")]


@pytest.mark.parametrize(
    ("checked", "writes", "is_missed"),
    [
        ("dt=2", [("load", "overwrite", "dt=3")], True),
        ("dt=2", [("load", "create", ""), ("load", "delete", "dt=2"), ("load", "append", "dt=3")], True),
        ("dt=2/hh=00..11", [("load", "overwrite", "dt=2/hh=12")], True),
        ("dt=2/hh=00..11", [("load", "overwrite", "dt=2/hh=9")], False),
        ("dt=2/hh=*", [("load", "overwrite", "dt=2/hh=12")], False),
        ("dt=2", [("load", "overwrite", "dt=3"), ("load", "append", "")], False),
        ("dt=2", [("load", "overwrite", "dt=3"), ("earlier", "overwrite", "dt=2")], False),
        ("dt=2", [("earlier", "overwrite", "dt=3")], False),
        ("", [("load", "overwrite", "dt=3")], False),
    ],
)
def test_a_partition_is_missed_only_if_nothing_can_have_written_it(checked, writes, is_missed):
    runs = [
        Run(
            job=Job("d", task),
            run_id="r",
            outcome="success",
            started_at=NOW,
            written=(Written(A, mode, Partition.parse(at)),),
        )
        for task, mode, at in writes
    ]
    assert bool(missed_partition(A, Partition.parse(checked), runs, {Job("d", "load")})) == is_missed
    assert missed_partition(B, Partition.parse(checked), runs, {Job("d", "load")}) is None
