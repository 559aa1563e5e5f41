import pytest

COPY = "t.x<s.a t.y<s.b"

QUERIES = {
    "hive": [
        ("a, b from s where m > 1 sort by dt", COPY),
        ("a，b　from s", COPY),
        ("z.a, z.b.inner[0].leaf from s z", COPY),
        ("a, b.inner from s", COPY),
        ("a, concat(b, _utf8 0x41) from s ('skip.rows'='1') z", COPY),
        ("case when m > 1 then a end, count(*) from s", "t.x<s.a+s.m"),
        ("`(dt|m)?+.+` from s", COPY),
        ("a, grouping__id from s group by a with rollup", "t.x<s.a"),
        ("transform(a) using 'f' as a, b from s", "t.x<s.a t.y<s.a"),
        ("transform(m) using 'f' as k int, v map<int,int> row format delimited from s", "t.x<s.m t.y<s.m"),
        ("key, e.value from s lateral view explode(m) e", "t.x<s.m t.y<s.m"),
        ("k, c from s lateral view explode(m) e as k join u on k = u.a", "t.x<s.m t.y<u.c"),
        ("posexplode(m) as (i, v) from s", "t.x<s.m t.y<s.m"),
        ("explode(m) from s", "t.x<s.m t.y<s.m"),
        ("stack(2, a, b, m, dt) as (k, v) from s", "t.x<s.a+s.m t.y<s.b+s.dt"),
        ("a, b from s left semi join u on s.a = u.a", COPY),
        ("a, b from s except select a, c from u", COPY),
        ("a, b from s union all select c, a from u", "t.x<s.a+u.c t.y<s.b+u.a"),
        ("a, b + '1 2:3:4' day to second from s", COPY),
        ("a, b from noop(on noopwithmap(on s partition by a) order by b)", COPY),
        ("* from (select b as a, a as b from s) z", "t.x<s.b t.y<s.a"),
        ("`_c0`, z.`_c1` from (select a + 1, max(b) from s group by a) z", COPY),
        ("z.`[ab]` from s z", COPY),
        ("a, `..` from s", "t.x<s.a t.y<s.dt"),
        ("s.input__file__name, s.row__id.rowid from s", ""),
        ("a, rank() over (cluster by b) from s", COPY),
        ("a, sum(b) over v from s window v as (w order by b), w as (partition by m)", "t.x<s.a t.y<s.b+s.m"),
        ("trunc(a, m), datediff(b, day) from s, (select c as day from u) z", "t.x<s.a+s.m t.y<s.b+u.c"),
        ("a, b from s for system_version as of 7 where m > timestamplocaltz '2026-01-01 00:00:00 UTC'", COPY),
        ("a, b from s except select a, c from u intersect select a, c from u", "t.x<s.a+u.a t.y<s.b+u.c"),
    ],
    "spark": [
        ("/*+ broadcast(u) */ sum(b) over w, c from s, u window w as (partition by m)", "t.x<s.b+s.m t.y<u.c"),
        ("transform(m, a -> a + b), hash(*) from (select m, b from s)", "t.x<s.b+s.m t.y<s.b+s.m"),
        ("a + 1 as n, n + b from s", "t.x<s.a t.y<s.a+s.b"),
        ("b as a, a from s", "t.x<s.b t.y<s.a"),
        ("* except (m, dt) from s", COPY),
        ("a, hot from s pivot (sum(b) for m in ('h' as hot))", "t.x<s.a t.y<s.b+s.m"),
        ("k, v from s unpivot (v for k in (b, m))", "t.y<s.b+s.m"),
        ("a, (select max(c) from u where u.a = s.a) from s", "t.x<s.a t.y<u.c"),
        ("a, b from (select * from s join u using (a))", "t.x<s.a+u.a t.y<s.b"),
        ("k, v from (select * from unlisted) z", "t.x<unlisted.k t.y<unlisted.v"),
        ("a, max(b) from s group by a, window(dt, '1 hour')", COPY),
        ("a, b from s left semi join u using (a)", COPY),
        ("a, b from s except select a, c from u intersect select a, c from u", COPY),
        ("date_trunc(m, a), timestampadd(hour, 1, b) from s with (`split-size` = 5)", "t.x<s.a+s.m t.y<s.b"),
    ],
    "duckdb": [("[e + 1 for e in a if e > 0], b.upper() from s", COPY)],
    "trino": [
        ("date_diff(m, a, a), date_add('day', 1, b) from s", "t.x<s.a+s.m t.y<s.b"),
        ("i, j from s cross join unnest(a, b) e(i, j)", COPY),
        ("v, n from s cross join unnest(m) with ordinality e(v, n)", "t.x<s.m t.y<s.m"),
    ],
    "postgres": [
        ("row_to_json(z), e from (select a from s) z, generate_series(1, a) e", "t.x<s.a t.y<s.a"),
        ("a, n from s, lateral (select b + 1 as n) l where m = %s", COPY),
        ("z.a, c from (s z join u on z.a = u.a)", "t.x<s.a t.y<u.c"),
    ],
    "mysql": [("a, v from s, json_table(b, '$[*]' columns (v int path '$')) j # it's", COPY)],
    None: [
        ("`a`, b from s", COPY),
        ("top 5 [a], b from [s]", COPY),
        ("datediff(day, a, m), dateadd(dd, 1, b) from s", "t.x<s.a+s.m t.y<s.b"),
        ("date_part(year, a), date_diff(b, b, day) from s", COPY),
        ("cast(a as national character varying(3)), cast(b as binary large object) from s", COPY),
    ],
}


@pytest.mark.parametrize(
    ("dialect", "query", "expected"), [(dialect, *case) for dialect, cases in QUERIES.items() for case in cases]
)
def test_columns(parse, edges, dialect, query, expected):
    found = parse(f"insert into t select {query}", dialect)
    assert (edges(found), found.problems) == (expected, ())


@pytest.mark.parametrize(
    "sql",
    [
        "select a from s order by (select max(c) from u)",
        "select a from s limit (select max(c) from u)",
        "select a from s union select b from s order by (select max(c) from u)",
        "select a from s where exists (select (select max(c) from u))",
        "update t set x = a from s returning (select max(c) from u)",
        "insert into t select a, b from s returning (select max(c) from u)",
        "insert into t select a, b from s on conflict (x) do update set y = 0 where x in (select c from u)",
    ],
)
def test_a_subquery_is_read_even_where_its_value_goes_nowhere(parse, sql):
    found = parse(sql, "postgres")
    assert (found.reads, found.problems) == ({"s", "u"}, ())


def test_a_recursive_cte_passes_sources_round(parse, edges):
    sql = """with recursive r(i, j) as (select a, b from s union all select j, c from r join u on i = a)
             insert into t select * from r"""
    assert edges(parse(sql, "postgres")) == "t.x<s.a+s.b+u.c t.y<s.b+u.c"


def test_a_cte_hides_a_table_only_after_its_definition(parse, edges):
    found = parse("with s as (select b as a, a as b from s) insert into t select * from s")
    assert edges(found) == "t.x<s.b t.y<s.a"


@pytest.mark.parametrize(
    ("query", "kind", "expected"),
    [
        ("a, b from s join u on s.dt = u.dt", "ambiguous", "t.y<s.b"),
        ("k, one.v from one join two on one.id = two.id", "ambiguous", "t.y<one.v"),
        ("a, missing from s", "unknown_column", "t.x<s.a"),
        ("one.*, b from one, s", "unknown_schema", "t.y<s.b"),
        ("a, b, m from s", "unknown_schema", ""),
        ("`(a|a)*+(b+)+.+` from s", "unsupported", ""),
    ],
)
def test_doubt_is_reported_and_the_table_edge_stays(parse, edges, query, kind, expected):
    found = parse(f"insert into t select {query}")
    assert ([problem.kind for problem in found.problems], edges(found)) == ([kind], expected)
    assert found.table_edges == {(table, "t") for table in found.reads} != set()


def test_the_schema_is_asked_once_and_only_when_needed(parse):
    class Catalog(dict):
        def get(self, table):
            asked.append(table)

    asked = []
    parse("insert into t (x) select s.a from s; select * from u; select c from u", schema=Catalog())
    assert asked == ["u"]


def test_a_bare_query_has_outputs(parse):
    outputs = parse("select a as n, b + 1 from s").statements[0].outputs
    assert [(each.name, set(map(str, each.sources))) for each in outputs] == [("n", {"s.a"}), ("", {"s.b"})]
