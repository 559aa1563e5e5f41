import pytest

DOUBLING = ", ".join(f"c{n + 1} as (select * from c{n} i, c{n} j)" for n in range(40))
TOO_MUCH = {
    "long statement": "select " + "a, " * 400_000 + "a from s",
    "subqueries": "select a from (" * 5000 + "select a from s" + ") z" * 5000,
    "calls": "select " + "array(" * 20_000 + "a" + ")" * 20_000,
    "cases": "select " + "case when a then " * 200 + "1" + " end" * 200,
    "types": "select cast(a as " + "array<" * 5000 + "int" + ">" * 5000 + ")",
    "subscripts": "select a" + "[0]" * 5000,
    "dotted name": "select 1 from " + "a." * 5000 + "s",
    "froms": "from " * 30_000 + "s",
    "negations": "select " + "not " * 5000 + "a",
    "doubling stars": f"with c0 as (select * from s), {DOUBLING} select * from c40",
    "doubling variables": "set v0=xx;" + "".join(f"set v{n + 1}=${{v{n}}}${{v{n}}};" for n in range(19)),
}
LARGE = {
    "subqueries": "select a from (" * 95 + "select a from s" + ") z" * 95,
    "structs": "select " + "struct(" * 40 + "a" + ")" * 40 + " as a from s",
    "joins with no ON": "select s.a from s " + " ".join(f"join u u{n}" for n in range(40)),
    "sum": "select " + "a + " * 3000 + "a as a from s",
    "union": "select a from s union all " * 1200 + "select a from s",
    "reused CTEs": "with c0 as (select a from s), "
    + ", ".join(f"c{n + 1} as (select i.a + j.a as a from c{n} i, c{n} j)" for n in range(500))
    + " select a from c500",
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit_only_that_statement_is_refused(parse, name):
    found = parse(f"{TOO_MUCH[name]};\nselect c from u", "spark")
    assert ({problem.kind for problem in found.problems}, found.reads) == ({"limit"}, {"u"})


@pytest.mark.parametrize("name", LARGE)
def test_large_sql_below_the_limits_is_understood(parse, name):
    found = parse(f"create table n as {LARGE[name]}", "spark")
    assert (found.columns, found.problems) == ({("s.a", "n.a")}, ())


def test_recursion_that_no_limit_counts_does_not_end_the_process(parse):
    assert parse("select interval " + "'1' day " * 50_000 + "from s", "spark").reads == {"s"}


@pytest.mark.parametrize("statements", [20_001, 400_000])
def test_a_script_past_a_limit_is_refused_whole(parse, statements):
    found = parse("select a from s;" * statements)
    assert (found.statements, [problem[:3] for problem in found.problems]) == ((), [(0, 1, "limit")])
