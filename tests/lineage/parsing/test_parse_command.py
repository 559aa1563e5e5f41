import json

import pytest

from airflow_dq_provider.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "load.sql").write_text("insert into t select * from ${source} where a > 1;\ncall f()", "utf-8-sig")
    (tmp_path / "schema.json").write_text('{"S": ["a"], "t": ["x"]}')
    (tmp_path / "list.json").write_text('["s"]')


def test_json(capsys):
    assert not main(["lineage", "parse", "load.sql", "--schema", "schema.json", "--var", "source=s", "--json"])
    document = json.loads(capsys.readouterr().out)
    assert [(each["file"], each["line"]) for each in document.pop("problems")] == [("load.sql", 2)]
    assert document == {
        "reads": ["s"],
        "writes": ["t"],
        "columns": [["s.a", "t.x"]],
        "indirect": [["s.a", "t", "filter"]],
    }


def test_strict_fails_on_a_problem(capsys):
    assert main(["lineage", "parse", "load.sql", "--strict"]) == 1
    assert "load.sql:1: the variable ${source} has no value" in capsys.readouterr().out


def test_a_file_past_the_limit_is_refused_and_not_cut_short(capsys, tmp_path):
    (tmp_path / "long.sql").write_text("select a from s;" + " " * 6_000_000)
    assert main(["lineage", "parse", "long.sql", "--strict"]) == 1
    assert capsys.readouterr().out == "Problems\n  long.sql:1: the script is longer than 5,000,000 characters\n"


@pytest.mark.parametrize(
    ("option", "message"),
    [("--schema=list.json", "must give each table"), ("--schema=load.sql", "not JSON"), ("--var=x", "NAME=VALUE")],
)
def test_bad_options(capsys, option, message):
    assert main(["lineage", "parse", "load.sql", option])
    assert message in capsys.readouterr().err
