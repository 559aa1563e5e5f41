import pytest

from airflow_dq_provider.lineage.result import Predicate

ONE_DAY = (Predicate("dt", "in", ("1",)),)


def names(columns):
    return set(map(str, columns))


@pytest.mark.parametrize(
    ("sql", "predicates", "is_opaque"),
    [
        ("select a from s", (), False),
        ("select a from s where dt = '1'", ONE_DAY, False),
        ("select a from s where '1' < dt", (Predicate("dt", ">", ("1",)),), False),
        ("select a from s where dt = 1 or dt in (2, 3)", (Predicate("dt", "in", ("1", "2", "3")),), False),
        (
            "select a from s where dt between 1 and 2",
            (Predicate("dt", ">=", ("1",)), Predicate("dt", "<=", ("2",))),
            False,
        ),
        ("select a from (select a, dt as day from s) z where day = '1'", ONE_DAY, False),
        ("select c from u left join s on s.dt = '1'", ONE_DAY, False),
        ("select c from s left join u on s.dt = '1'", (), True),
        ("select a from s where dt = current_date", (), True),
        ("select a from s where dt = '1' or b = 2", (), True),
        ("select a from s where not exists (select 1 from u where s.dt = '1')", (), True),
        ("select a from (select * from s limit 5) z where dt = '1'", (), True),
        ("with z as (select * from s) select i.a from z i, z j where i.dt = '1'", (), True),
        ("create temporary table z as select * from s; select a from z where dt = '1'", (), True),
    ],
)
def test_predicates_never_describe_fewer_rows_than_were_read(parse, sql, predicates, is_opaque):
    [read] = [read for statement in parse(sql).statements for read in statement.reads if read.table == "s"]
    assert (read.predicates, "dt" in read.opaque) == (predicates, is_opaque)


@pytest.mark.parametrize(
    ("joined", "kind", "keys"),
    [
        ("left join u on s.a = u.a and s.b + 1 = u.c", "left", [("s.a", "u.a")]),
        ("join (select c as k from u) z on b = k", "inner", [("s.b", "u.c")]),
        ("join u using (a)", "inner", [("s.a", "u.a")]),
        (", u where b = c", "inner", [("s.b", "u.c")]),
        ("join u on cast(b as string) = c", "inner", []),
        ("cross join u", "cross", []),
    ],
)
def test_joins(parse, joined, kind, keys):
    [join] = parse(f"select m from s {joined}").statements[0].joins
    assert (join.kind, [(str(left), str(right)) for left, right in join.keys]) == (kind, keys)


def test_columns_that_decide_rows(parse):
    found = parse("insert into t select m, 1 from s join u on s.a = u.a where c > 1 group by 1, b")
    assert {(str(source), clause) for source, _, clause in found.indirect_edges} == {
        ("s.a", "join"),
        ("u.a", "join"),
        ("u.c", "filter"),
        ("s.m", "group"),
        ("s.b", "group"),
    }


def test_columns_read_in_vain(parse):
    [statement] = parse("insert into t select a, a from (select * from s) z where dt = '1'").statements
    assert (names(statement.selected - statement.used), names(statement.filters)) == ({"s.b", "s.m"}, {"s.dt"})


@pytest.mark.parametrize(
    ("query", "is_plain", "is_grouped"),
    [
        ("a, b from s where dt = '1'", True, False),
        ("a, b + 1 from s", False, False),
        ("distinct a, b from s", False, True),
        ("1, count(*) from s", False, True),
        ("a, sum(b) over () from s", False, False),
        ("b, c from s, u", False, False),
    ],
)
def test_plain_copies_and_grouping(parse, query, is_plain, is_grouped):
    [statement] = parse(f"insert into t select {query}").statements
    assert (statement.plain_copy, statement.grouped) == (is_plain, is_grouped)
