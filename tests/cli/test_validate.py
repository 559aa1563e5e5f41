import io
import json

import pytest

from airflow_dq_provider.cli import main

NOTIFY = "notify: [{channel: slack, conn_id: robot}]"


@pytest.fixture
def validate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *options):
        (tmp_path / "a.yaml").write_text(content)
        return main(["validate", "a.yaml", *options]), *capsys.readouterr()

    return run


def test_a_good_file(validate):
    found = validate(f"table: t\n{NOTIFY}\nrules: [{{check: row_count}}]")
    assert found == (0, "Valid: 1 monitor, 1 enabled rule, 0 warnings.\n", "")


def test_a_bad_file_exits_with_2_and_lists_every_problem(validate):
    content = "table: t\nwere: a = 1\nrules: [{check: rowcount}]"
    status, output, errors = validate(content)
    assert (status, output) == (2, "")
    assert errors.splitlines() == [
        "dq: 2 problems:",
        "  a.yaml:2: unknown key 'were' (did you mean 'where'?)",
        "  a.yaml:3: unknown check 'rowcount' (did you mean 'row_count'?)",
    ]
    status, output, _ = validate(content, "--json")
    document = json.loads(output)
    assert (status, document["valid"]) == (2, False)
    assert [(error["file"], error["line"]) for error in document["errors"]] == [("a.yaml", 2), ("a.yaml", 3)]


@pytest.mark.parametrize(
    ("block_on", "keys", "reason"),
    [
        ("strong_red", "orange: value > 1%", "block_on lacks strong_orange"),
        ("strong_error", "red: value > 1%", "block_on lacks strong_red"),
        ("strong_red", "red: value > 100%", "every possible value passes"),
        ("strong_red", "red: drop > 100% or change < 0", "every possible value passes"),
        ("strong_red", "red: value < 5 and value > 9", "every possible value passes"),
        ("strong_red", "expect: value >= 0", "every possible value passes"),
        ("strong_red", "red: value > 5 and value < 9", None),
        ("strong_red", "expect: dynamic", None),
        ("strong_orange", "orange: value > 1%", None),
        ("strong_red", "orange: value > 1%, strength: weak", None),
    ],
)
def test_a_strong_rule_that_can_never_block_is_a_warning(validate, block_on, keys, reason):
    content = f"table: t\n{NOTIFY}\nblock_on: {block_on}\nrules: [{{check: null_count, column: a, {keys}}}]"
    status, output, _ = validate(content)
    assert status == 0
    assert f"can never block, because {reason}" in output if reason else "0 warnings" in output


def test_a_mistyped_date_in_sql_is_a_warning(validate):
    where = "dt = '$[yyyymmd-1]' AND a = '$[yyyymmdd]' AND b = '$[0]'"
    _, output, _ = validate(f"table: t\n{NOTIFY}\nrules:\n- check: row_count\n  where: {where}")
    assert output.startswith("warning: a.yaml:1: t: $[yyyymmd-1] is not a date expression")
    assert output.endswith("1 warning.\n")


def test_an_ascii_terminal_gets_escapes(validate, monkeypatch):
    def printed(*options):
        monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
        validate("table: é订单", *options)
        return terminal.buffer.getvalue()

    assert rb"\u8ba2\u5355 has no enabled rule" in printed()
    assert json.loads(printed("--json"))["monitors"][0]["table"] == "é订单"


def test_json_lists_monitors_and_warnings(validate):
    status, output, _ = validate("table: t\nrules: [{check: row_count}]\n---\ntable: u", "--json")
    document = json.loads(output)
    assert (status, document["valid"], document["errors"]) == (0, True, [])
    assert document["monitors"][0] == {"table": "t", "origin": "a.yaml:1", "partition": None, "rules": ["row_count"]}
    assert [(warning["line"], warning["message"][:17]) for warning in document["warnings"]] == [
        (1, "t notifies nobody"),
        (4, "u has no enabled "),
    ]


@pytest.mark.parametrize(("options", "title"), [([], "Data quality rules"), (["--shared"], "dq.yaml")])
def test_schema_prints_json(capsys, options, title):
    assert main(["schema", *options]) == 0
    assert json.loads(capsys.readouterr().out)["title"] == title
