import pytest

from airflow_dq_provider.lineage.result import Write
from airflow_dq_provider.model.errors import UsageError

COPY = "t.x<s.a t.y<s.b"

SCRIPTS = {
    "hive": [
        ("insert into t (y, x) select b, a from s", COPY),
        ("insert overwrite table p partition (dt='1') if not exists select a, b from s", "p.x<s.a p.y<s.b"),
        ("insert into p partition (dt) select a, b, m from s", "p.dt<s.m p.x<s.a p.y<s.b"),
        ("insert into n partition (dt) select a, m from s", "n.a<s.a n.dt<s.m"),
        ("from s join u on s.a = u.a insert into t select b, 1 insert into n select c", "n.c<u.c t.x<s.b"),
        ("from (from s map a using 'f' as k) z insert into t reduce k using 'g' as i, j", "t.x<s.a t.y<s.a"),
        ("create table n lifecycle 7 as select a, b + 1 from s", "n._c1<s.b n.a<s.a"),
        ("create table n (k uniontype<int,string>) skewed by (k) on (1); insert into n select a from s", "n.k<s.a"),
        ("create table n like t; insert into n select a, b from s", "n.x<s.a n.y<s.b"),
        ("create table n stored as orc tblproperties ('k'='v') as select a from s", "n.a<s.a"),
        ("create table n stored by 'a.B' with serdeproperties ('k'='v') as select a from s", "n.a<s.a"),
        ("create table n as select json_tuple(m, 'i', 'j') from s", "n.c0<s.m n.c1<s.m"),
        ("create table n as select stack(1, a, b) from s", "n.col0<s.a n.col1<s.b"),
        ("create view v (k) as select a from s", "v.k<s.a"),
        ("merge into t using s on x = a when not matched then insert values (a, b)", COPY),
        ("alter table t exchange partition (x='1') with table n", "t.x<n.x t.y<n.y"),
        ("set mapred.job.name=ops' job; add jar /a/*.jar; msck repair table s; insert into t select a, b from s", COPY),
        ("create temporary macro f(i int) i + 1; set hivevar:n=s; insert into t select a, b from ${hivevar:n}", COPY),
        (
            "use dw; insert into n select k from o; use ods; insert into dw.n select j from o",
            "dw.n.j<ods.o.j dw.n.k<dw.o.k",
        ),
    ],
    "spark": [
        ("insert into t by name select b as y, a as x from s", COPY),
        ("merge into t using (select b y, a x from s) z on t.x = z.x when matched then update set *", COPY),
        ("create temp view v as select a, b from s; cache table w select * from v; insert into t table w", COPY),
        ("create table n as table t", "n.x<t.x n.y<t.y"),
        ("replace table n using delta as select a from s", "n.a<s.a"),
    ],
    "postgres": [
        ("with gone as (delete from s returning a, b) insert into t select * from gone", COPY),
        ("insert into t (x) select a from s on conflict (x) do update set y = excluded.x", "t.x<s.a t.y<s.a"),
        ("update t set (x, y) = (select a, b from s)", COPY),
        ("select a into n from s", "n.a<s.a"),
        ("create recursive view v (k) as select a from s union all select k + 1 from v", "v.k<s.a"),
        ("explain analyze insert into t select a, b from s", COPY),
        ("explain insert into t select a, b from s", ""),
        ("set search_path to dw, public; create table n as select k from o", "dw.n.k<dw.o.k"),
    ],
    "mysql": [
        ("replace into t select a, b from s", COPY),
        ("insert into t (x) select a from s on duplicate key update y = values(x) + b", "t.x<s.a t.y<s.a+s.b"),
        ("update t join s on x = a set y = b, s.m = x", "s.m<t.x t.y<s.b"),
    ],
}


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"), [(dialect, *case) for dialect, cases in SCRIPTS.items() for case in cases]
)
def test_columns(parse, edges, dialect, sql, expected):
    found = parse(sql, dialect)
    assert (edges(found), found.problems) == (expected, ())


@pytest.mark.parametrize(
    ("sql", "reads", "write"),
    [
        (
            "insert overwrite table n partition (d=1, h) select a, b from s",
            {"s"},
            Write("n", "overwrite", (("d", "1"),), ("h",)),
        ),
        ("load data inpath '/f' into table p partition (dt='1')", set(), Write("p", "append", (("dt", "1"),))),
        ("alter table p drop partition (dt='1')", set(), Write("p", "delete", (("dt", "1"),))),
        ("alter table s rename to n", {"s"}, Write("n", "move")),
        ("import table t from '/f'", set(), Write("t", "append")),
        ("truncate table t", set(), Write("t", "truncate")),
        ("delete from t where x in (select a from s)", {"s"}, Write("t", "delete")),
        ("update t set x = y", {"t"}, Write("t", "update")),
        ("export table s to '/f'", {"s"}, None),
        ("insert overwrite directory '/f' using parquet select a from s", {"s"}, None),
        ("create temporary table z as select a from s", {"s"}, None),
    ],
)
def test_reads_and_writes(parse, sql, reads, write):
    found = parse(sql)
    assert (found.reads, found.statements[0].writes, found.problems) == (reads, (write,) if write else (), ())


@pytest.mark.parametrize(
    "sql",
    [
        "create temporary table z (i int, j int); insert into z select a, b from s; insert into t select * from z",
        "create table z as select a x, b y from s; alter table t swap with z; drop table z",
        "drop table if exists z; create table z as select a, b from s; insert into t select * from z; drop table z",
        """create table z as select a x, b y from s;
           alter table t rename to old; alter table z rename to t; drop table old""",
    ],
)
def test_tables_that_live_inside_the_script_are_not_named(parse, edges, sql):
    found = parse(sql)
    assert (found.reads, found.writes, found.table_edges, edges(found)) == ({"s"}, {"t"}, {("s", "t")}, COPY)


def test_the_branches_of_a_multi_insert_keep_their_own_filters(parse):
    found = parse("from s insert into t select a, a where b > 1 insert into n select a")
    assert {(str(source), target) for source, target, _ in found.indirect_edges} == {("s.b", "t")}


@pytest.mark.parametrize("name", ["s_${day}", "${hiveconf:db}.s", "s_{{ ds_nodash }}"])
def test_a_table_named_by_an_unset_variable_is_not_guessed(parse, name):
    found = parse(f"insert into t select a, b from {name}")
    assert (found.statements, {problem.kind for problem in found.problems}) == ((), {"variable"})


def test_an_unset_variable_elsewhere_loses_only_its_value(parse, edges):
    found = parse("insert into p partition (dt='${day}') select a, b from ${source}", variables={"source": "s"})
    assert edges(found) == "p.x<s.a p.y<s.b"
    assert found.statements[0].writes == (Write("p", "append", (), ("dt",)),)
    assert [problem.kind for problem in found.problems] == ["variable"]


def test_a_bad_statement_loses_no_other_and_no_literal_is_shown(parse, caplog):
    found = parse("select a from s;\n-- note\nselect a\nfrom s where ) 'hunter2';\ncall f('hunter2');\nselect a from u")
    assert found.reads == {"s", "u"}
    assert [problem[:3] for problem in found.problems] == [(2, 4, "syntax"), (3, 5, "unsupported")]
    assert "hunter2" not in str(found.problems) + caplog.text


@pytest.mark.parametrize(
    ("dialect", "source"), [("postgres", "execute plan(1)"), ("duckdb", "unpivot s on a, b into name k value v")]
)
def test_a_table_made_from_what_is_not_understood_is_not_taken_for_an_empty_one(parse, dialect, source):
    found = parse(f"create table n as {source}", dialect)
    assert [problem.kind for problem in found.problems] == ["unsupported"]


def test_a_stored_routine_is_not_run(parse):
    body = "begin if 1 then delete from u; end if; delete from t; end"
    found = parse(f"create trigger g after insert on s for each row {body}; select a from s", "mysql")
    assert (found.reads, found.writes, len(found.problems)) == ({"s"}, set(), 1)


def test_an_unknown_dialect_is_refused(parse):
    with pytest.raises(UsageError, match="did you mean 'hive'"):
        parse("select 1", "hiv")
