import pytest

from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.model.errors import UsageError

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
    assert monitors[1].origin == f"{first}:3"


@pytest.mark.parametrize("files", [{}, {"a.yaml": "# soon\n---\n"}, {"dq.yaml": "defaults: {conn_id: w}"}])
def test_a_folder_with_no_rules_is_an_error(folder, files):
    for name, content in files.items():
        folder.write(name, content)
    assert folder.problems() == [f"{folder.path}: no rules were found here"]


def test_a_missing_file_is_an_error_beside_a_good_one(folder):
    with pytest.raises(UsageError, match=r"order\.yaml: no such file or folder \(did you mean 'orders.yaml'"):
        load_monitors([folder.write("orders.yaml", CLEAN), folder.path / "order.yaml"])


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("#" * (5 * 1024**2 + 1), "larger than 5 MB"),
        ("[" * 1_000_000, "more than 30 levels"),
        (DEEP_ALIASES, "more than 30 levels"),
        (ALIASES, "more than 250,000 values"),
        (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 30}]", "or 20 MB"),
        ("a: &a [*a]", "no anchor"),
        (f"table: t\nrules: [&r {{check: row_count}}, {'*r, ' * 10_000}]", "at most 10,000 rules"),
        ("table: t\n" + "".join(f"key{n}: 1\n" for n in range(300)), "stopped after 200 problems"),
    ],
    ids=range(8),
)
def test_a_file_past_a_limit_is_refused(folder, content, limit):
    assert limit in folder.problems(content.encode())[-1]
