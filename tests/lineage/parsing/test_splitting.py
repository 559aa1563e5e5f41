import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import Dialect

from airflow_dq_provider.lineage import parse_lineage
from airflow_dq_provider.lineage.parsing.splitting import split_script

AWKWARD = st.text(";'\"`-/*\\$# \na订，；", max_size=8)
ESCAPES = {
    "hive": lambda text: text.replace("\\", "\\\\").replace("'", "\\'"),
    "mysql": lambda text: text.replace("\\", "\\\\").replace("'", "''"),
    "postgres": lambda text: text.replace("'", "''"),
}
WORDS = (
    "select from where insert into table s t a b * , ( ) ; ' \" ` . = as with join on using union merge update set "
    "create lateral view explode partition values case end ${v} -- /* \n 1 rename to alter drop temporary"
)


@given(st.sampled_from(sorted(ESCAPES)), st.lists(st.tuples(AWKWARD, AWKWARD), max_size=4), st.booleans())
def test_statements_come_back_whole_with_their_lines(dialect, parts, is_crlf):
    script, expected = "", []
    for literal, comment in parts:
        script += f"-- {comment.replace(chr(10), '')}\n/* {comment.replace('*', '')} */ "
        statement = f"select '{ESCAPES[dialect](literal)}' from s"
        expected.append((script.count("\n") + 1, statement))
        script += f"{statement};\n"
    script = script.replace("\n", "\r\n") if is_crlf else script
    assert list(split_script(script, type(Dialect.get_or_raise(dialect)))) == expected


@given(st.sampled_from([None, *sorted(ESCAPES)]), st.lists(st.sampled_from(WORDS.split(" ")), max_size=25))
def test_no_text_raises_or_loses_the_statement_before_it(dialect, words):
    assert "first" in parse_lineage("select k from first;\n" + " ".join(words), dialect=dialect).reads


@pytest.mark.parametrize(
    "sql",
    [
        "\ufeff-- 每日订单\r\nINSERT INTO 汇总\r\nSELECT\t金额 FROM 订单;\r\n",
        "insert into 汇总（金额） select sum（金额）\u3000from 订单 where 备注＝'甲；乙'；select 1",
        "/* reads /logs/* */ insert into `汇总` select `金额` from `订单`;;",
    ],
)
def test_files_as_people_save_them(sql):
    found = parse_lineage(sql, dialect="hive")
    assert (found.columns, found.problems) == ({("订单.金额", "汇总.金额")}, ())


def test_curly_quotes_are_named_as_the_cause():
    assert "curly" in parse_lineage("select a from s where b = ‘x’").problems[0].message


def test_a_dollar_quoted_body_is_one_statement():
    found = parse_lineage("do $b$ begin delete from t; end $b$; select a from s", dialect="postgres")
    assert (found.reads, found.writes, len(found.problems)) == ({"s"}, set(), 1)
