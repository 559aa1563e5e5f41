import pytest

from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.cli import main
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.files import may_publish
from airflow_dq_provider.rules.sql_text import clean_condition

CLEAN = """\
table: ods.订单
partition: dt=$[yyyymmdd-1]
rules:
  - name: 金额不为空
    check: null_count
    column: 金额
    strength: weak
    red: value > 5%
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n"),
        CLEAN.replace(": ", ":\t"),
        f"---\n---\n# nothing\n---\n{CLEAN}---\n",
        CLEAN.replace("table", "Table").replace("check: null", "CHECK: NULL").replace("weak", "Weak"),
        CLEAN.replace("column: 金额", "Columns: [金额]"),
        CLEAN.replace("> 5%", "＞ ５％"),
        CLEAN.replace("strength: weak", "<<: {strength: weak, red: value > 9%}"),
    ],
    ids=range(11),
)
def test_a_file_as_people_save_it_gives_the_same_monitor(folder, saved):
    assert folder.monitor(saved).model_dump() == folder.monitor(CLEAN).model_dump()


@pytest.mark.parametrize(
    ("saved", "line", "cause"),
    [
        (CLEAN.encode("gbk"), 1, "save the file as UTF-8"),
        (CLEAN.replace("    check", "\tcheck"), 5, "not tabs"),
        (CLEAN.replace("check: ", "check："), 5, "full-width or curly '：'"),
        (CLEAN.replace("table: ", "table："), 2, "full-width or curly '：'"),
        (CLEAN.replace("    red", "　　red"), 8, "full-width or no-break space"),
        (CLEAN.replace("column: 金额", "columns: [a，b]"), 6, "full-width"),
        (CLEAN.replace("value > 5%", "> 5%"), 8, "put the value in quotes"),
        (CLEAN.replace("dt=$[yyyymmdd-1]", "{{ ds }}"), 2, "in quotes"),
        (CLEAN.replace("dt=$[yyyymmdd-1]", ""), 2, "partition: has no value"),
        (CLEAN.replace("value > 5%", ""), 8, "red: the condition ends"),
        (CLEAN.replace("weak", "!!python/name:os.getcwd"), 7, "tags"),
        (CLEAN.replace("weak", "*weak"), 7, "no anchor"),
        (CLEAN + "    red: value > 9%\n", 9, "'red' is repeated"),
        (CLEAN + "    RED: value > 9%\n", 9, "repeats the key 'red'"),
        (CLEAN + "    columns: b\n", 9, "repeats the key 'columns'"),
        (CLEAN + "Rules: []\n", 9, "'Rules' is repeated"),
        (CLEAN + "  - {name: 金额不为空, check: row_count}\n", 9, "two rules are named"),
        (f"```yaml\n{CLEAN}```", 1, "Markdown"),
        ("just some text", 1, "a monitor has keys"),
    ],
    ids=range(19),
)
def test_or_a_message_that_names_the_cause(folder, saved, line, cause):
    (problem,) = folder.problems(saved)
    assert problem.startswith(f"a.yaml:{line}: ")
    assert cause in problem


def test_scalars_mean_what_was_typed(folder):
    monitor = folder.monitor("""
        table: t
        timezone: utc
        ready_by: 06:00
        rules:
          - {check: invalid_count, column: no, values: [NO, on, 01, 1.10, null, 2026-01-02, ""], enabled: Yes}
    """)
    assert monitor.rules[0].values == ("NO", "on", "01", "1.10", "null", "2026-01-02", "")
    assert (monitor.rules[0].columns, str(monitor.ready_by), monitor.timezone) == (("no",), "06:00:00", "UTC")


def test_every_problem_is_told_at_once_with_its_line(folder):
    folder.write("b.yml", "tabel: t\n")
    folder.write(
        "a.yaml",
        """
        table: t
        timezone: Asia/Shanghia
        block_on:
          - strong_red
          - strong_eror
        rules:
          - check: nul_count
          - check: null_count
            colum: a
            strength: week
          - check: sum
            column: a
          - check: orphan_count
            column: a
            other:
              table: u
              were: a = 1
          - chek: row_count
        """,
    )
    expected = [
        ("a.yaml:2", "'Asia/Shanghai'?"),
        ("a.yaml:5", "'strong_error'?"),
        ("a.yaml:7", "'null_count'?"),
        ("a.yaml:8", "'columns' is missing"),
        ("a.yaml:9", "unknown key 'colum' (did you mean 'column'?)"),
        ("a.yaml:10", "'weak'?"),
        ("a.yaml:11", "sum needs a condition"),
        ("a.yaml:17", "other: unknown key 'were' (did you mean 'where'?)"),
        ("a.yaml:18", "not 'chek'"),
        ("b.yml:1", "'table'"),
        ("b.yml:1", "'table'"),
    ]
    for problem, (place, text) in zip(folder.problems(), expected, strict=True):
        assert problem.startswith(f"{place}: ")
        assert text in problem


def test_a_folder_gives_each_document_of_each_rule_file_once(folder):
    first = folder.write("a.yaml", "table: a\n---\ntable: b\n")
    folder.write("sub/c.YML", "table: c")
    for other in ("bindings.yaml", ".hidden/d.yaml", ".#a.yaml", "notes.txt"):
        folder.write(other, "not: rules")
    (folder.path / "sub" / "loop").symlink_to(folder.path)
    monitors = load_monitors([folder.path, first])
    assert [monitor.table for monitor in monitors] == ["a", "b", "c"]
    assert str(monitors[1].origin) == f"{first}:3"


@pytest.mark.parametrize("files", [{}, {"a.yaml": "# soon\n---\n"}, {"dq.yaml": "defaults: {conn_id: w}"}])
def test_a_folder_with_no_rules_is_an_error(folder, files):
    for name, content in files.items():
        folder.write(name, content)
    assert folder.problems() == [f"{folder.path}: no rules were found here"]


@pytest.mark.parametrize("truncated", ["b.yaml", "dq.yaml"])
def test_a_truncated_file_is_an_error_beside_a_good_one(folder, truncated):
    for name, content in {"a.yaml": CLEAN, truncated: "", "c.yaml": "# soon"}.items():
        folder.write(name, content)
    assert folder.problems() == [f"{truncated}: the file is empty: delete it, or write a comment in it"]


def test_a_shell_pattern_may_take_in_the_files_that_hold_no_rules(folder):
    settings = [folder.write("dq.yaml", "defaults: {timeout: 5s}"), folder.write("bindings.yaml", "a.b: a.yaml")]
    (monitor,) = load_monitors([*settings, folder.write("a.yaml", CLEAN)])
    assert monitor.timeout.seconds == 5
    with pytest.raises(UsageError, match=r"dq\.yaml: no rules were found here"):
        load_monitors(settings)


def test_a_misspelt_check_does_not_hide_a_misspelt_key(folder):
    assert folder.problems("table: t\nrules:\n- check: nullcount\n  Column: a\n  strenght: weak") == [
        "a.yaml:3: unknown check 'nullcount' (did you mean 'null_count'?)",
        "a.yaml:5: unknown key 'strenght' (did you mean 'strength'?)",
    ]


def test_a_missing_file_is_an_error_beside_a_good_one(folder):
    with pytest.raises(UsageError, match=r"order\.yaml: no such file or folder \(did you mean 'orders.yaml'"):
        load_monitors([folder.write("orders.yaml", CLEAN), folder.path / "order.yaml"])


@pytest.mark.parametrize(
    "sql",
    [
        ">\n      a > 0 -- positive\n      AND b > 0",
        ">-\n      a > 0 # positive\n      AND b > 0\n",
        "a > 0 -- isn't negative\n      AND b > 0\n",
        '"a > 0 -- positive\n      AND b > 0"\n',
    ],
)
@pytest.mark.parametrize("rule", ["check: invalid_count\n    condition", "template: valid\n    test"])
def test_a_comment_cannot_swallow_the_lines_that_yaml_joins_to_it(folder, rule, sql):
    folder.write("dq.yaml", "templates: {valid: {check: invalid_count, condition: 'c = 1 AND ${test}'}}")
    (problem,) = folder.problems(f"table: t\nrules:\n  - {rule}: {sql}")
    assert problem.startswith("a.yaml:4: condition: YAML joins these lines")


@pytest.mark.parametrize(
    "sql", ["|\n  a > 0 -- positive\n  AND b > 0\n", ">\n  a > 0 AND b > 0 -- both\n", ">\n  a <> '--'\n  AND b > 0\n"]
)
def test_comments_that_hide_nothing_are_fine(folder, sql):
    assert "AND b > 0" in clean_condition(folder.monitor(f"table: t\nwhere: {sql}").where)


def test_the_command_line_reads_rules_as_a_gate_does(folder, monkeypatch, capsys):
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(folder.path))
    folder.write("common/daily.yaml", "rules: [{check: row_count}]")
    assert main(["validate", str(folder.write("dwd/a.yaml", "table: t\ninclude: common/daily.yaml"))]) == 0
    assert "1 enabled rule" in capsys.readouterr().out


def test_publishing_is_found_in_a_shared_file_of_any_letter_case(folder):
    folder.write("DQ.YAML", "defaults: {publish: true}")
    assert may_publish(folder.write("a.yaml", "table: t"), folder.path)
