import pytest

from airflow_dq_provider.checks.monitors import build_monitor, load_monitors
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.rules.folder import load_shared

SHARED = """
    defaults:
      conn_id: warehouse
      partition: dt=$[yyyymmdd-1]
      asset: {team: orders, lifecycle_days: 30}
      notify:
        - {channel: slack, conn_id: robot}
    templates:
      has_rows: {check: row_count}
      primary_key:
        parameters: [key]
        rules:
          - {check: null_count, columns: "${key}"}
          - {check: duplicate_count, columns: "${key}", name: unique}
      total:
        parameters: {column: , floor: 0}
        check: custom_sql
        sql: SELECT sum(${column}) FROM ${tableName} WHERE dt = '${yyyymmdd}' AND a <> '${x}'
        expect: value > ${floor}
    health:
      keep_days: 30
"""


@pytest.fixture(autouse=True)
def shared(folder):
    return folder.write("dq.yaml", SHARED)


def test_defaults_fill_what_a_monitor_lacks(folder):
    monitor = folder.monitor("{table: t, Partition: NOTAPARTITIONTABLE, notify: [], asset: {permanent: source}}")
    assert (monitor.conn_id, monitor.partition.text, monitor.notify) == ("warehouse", "", ())
    assert monitor.asset.declared() == {"team": "orders", "permanent": "source"}
    assert load_shared(folder.path).health.keep_days == 30


def test_a_file_named_alone_gets_every_dq_yaml_above_it(folder):
    folder.write("ods/DQ.yml", "defaults: {conn_id: hive}")
    (monitor,) = load_monitors([folder.write("ods/deep/a.yaml", "{table: t, rules: [{template: has_rows}]}")])
    assert (monitor.conn_id, monitor.notify[0].conn_id, monitor.rules[0].check) == ("hive", "robot", "row_count")


def test_operators_and_files_elsewhere_get_the_rules_folders(folder, tmp_path):
    arguments = {"table": "t", "conn_id": None, "rules": [{"template": "has_rows"}]}
    assert build_monitor(arguments, rules_folder=folder.path).conn_id == "warehouse"
    (elsewhere := tmp_path / "a.yaml").write_text("table: t\nwhere: a = 1")
    (monitor,) = load_monitors([elsewhere], rules_folder=folder.path, overrides={"where": "b = 2"})
    assert (monitor.conn_id, monitor.where) == ("warehouse", "b = 2")


def test_a_missing_rules_folder_is_an_error(tmp_path):
    with pytest.raises(UsageError, match="the rules folder cannot be read"):
        build_monitor({"table": "t"}, rules_folder=tmp_path / "gone")


def test_templates_take_parameters_and_other_keys(folder):
    filled, unique, total = folder.monitor("""
        table: t
        rules:
          - {template: Primary_Key, key: [a, b], strength: weak, name: pk}
          - {template: total, column: fee}
    """).rules
    assert [(rule.name, rule.columns, rule.strength) for rule in (filled, unique)] == [
        ("pk: 1", ("a", "b"), "weak"),
        ("pk: unique", ("a", "b"), "weak"),
    ]
    assert total.sql == "SELECT sum(fee) FROM ${tableName} WHERE dt = '${yyyymmdd}' AND a <> '${x}'"
    assert total.expect.text == "value > 0"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("template: totl", "did you mean 'total'"),
        ("template: total", "needs 'column'"),
        ("template: total, column: a, flor: 3", "unknown key 'flor' (did you mean 'floor'?)"),
        ("template: has_rows, check: row_count", "not both"),
        ("template: total, column: 'a); DROP TABLE t; --'", "only one statement"),
        ("template: total, column: a, floor: lots", "expected a number"),
    ],
)
def test_a_bad_use_of_a_template_is_told_where_it_is(folder, use, message):
    (problem,) = folder.problems(f"table: t\nrules:\n  - {{{use}}}")
    assert problem.startswith("a.yaml:3: ")
    assert message in problem


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("default: {conn_id: a}", "did you mean 'defaults'"),
        ("defaults: {table: t}", "defaults: unknown key 'table'"),
        ("defaults: {on_empty: maybe}", "defaults.on_empty: 'maybe' is not one of error, pass"),
        ("templates: {a: text}", "must be a rule with 'check'"),
        ("templates: {a: {check: row_count, parameters: [dd]}}", "cannot be named 'dd'"),
        ("health: {keep_days: soon}", "health.keep_days: must be a whole number"),
        ("defaults：a", "full-width"),
    ],
)
def test_a_fault_in_dq_yaml_is_told_once(folder, content, message):
    folder.write("dq.yaml", content)
    folder.write("a.yaml", "table: a\n---\ntable: b")
    (problem,) = folder.problems()
    assert problem.startswith("dq.yaml")
    assert message in problem


def test_included_rules_come_first_and_once(folder):
    folder.write("common/base.yaml", "- check: row_count")
    folder.write("common/keys.yaml", "{include: base.yaml, rules: [{check: null_count, column: id}]}")
    folder.write("t.yaml", "{table: t, include: [common/keys.yaml, common/base.yaml], rules: [{check: schema}]}")
    (monitor,) = load_monitors([folder.path])
    assert [rule.name for rule in monitor.rules] == ["row_count", "null_count(id)", "schema"]


@pytest.mark.parametrize(
    ("included", "message"),
    [
        ("include: a.yaml", "b.yaml:1: include: the files include each other: a.yaml -> b.yaml -> a.yaml"),
        ("include: c.yaml", "b.yaml:1: include: there is no file c.yaml"),
        ("# soon", "a.yaml:2: include: b.yaml holds no rules"),
        ("rules: [{check: row_count}]\nwhere: a = 1", "b.yaml:2: an included file without 'table' takes only"),
        ("rules:\n  - check: rows", "b.yaml:2: unknown check"),
    ],
)
def test_a_bad_include(folder, included, message):
    folder.write("b.yaml", included)
    (problem,) = folder.problems("table: t\ninclude: b.yaml")
    assert problem.startswith(message)


def test_rules_that_no_monitor_includes_are_an_error(folder):
    assert folder.problems("rules: [{check: row_count}]") == ["a.yaml:1: 'table' is missing"]
