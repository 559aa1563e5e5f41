"""Text from `dag_run.conf` never becomes SQL."""

from contextlib import suppress

import pytest
import sqlglot
from airflow.sdk.exceptions import AirflowFailException
from hypothesis import given
from hypothesis import strategies as st
from jinja2.sandbox import SandboxedEnvironment

from airflow_dq_provider.integration.gates.templates import render_sql
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.operators import CustomSQLOperator, DataQualityOperator, RangeCheckOperator, RowCountOperator
from tests.gates import new_dag, run_task, warehouse

__all__ = ["warehouse"]

TEXT = "{{ dag_run.conf.text }}"
SQL_LIKE = [
    "x' OR '1'='1",
    "1 OR 1=1",
    "orders; DROP TABLE orders",
    "(SELECT * FROM orders)",
    'orders" --',
    "x\\",
    "{{ 1 }}",
    "",
]


@pytest.mark.parametrize("arguments", [{"condition": "{{ '' | safe }}"}, {"max": lambda **_: None}])
def test_a_constraint_that_is_rendered_as_nothing_fails_the_gate(warehouse, arguments):
    with pytest.raises(AirflowFailException, match="was rendered as nothing"):
        run_task(RangeCheckOperator(task_id="gate", dag=new_dag(), column="id", min=0, **arguments))


def render(source, value):
    return render_sql(source, {"v": value}, SandboxedEnvironment())


@pytest.mark.parametrize("text", SQL_LIKE)
@pytest.mark.parametrize(
    "arguments",
    [
        {"table": TEXT},
        {"partition": TEXT},
        {"partition": f"dt={TEXT}"},
        {"partition": f"{TEXT}=20260102"},
        {"where": f"region = '{TEXT}'"},
        {"where": f"id = {TEXT}"},
        {"rules": [{"check": "row_count", "where": f"region = '{TEXT}'"}]},
        {
            "rules": [
                {"check": "custom_sql", "sql": f"SELECT COUNT(*) FROM orders WHERE id = {TEXT}", "expect": "value > 0"}
            ]
        },
    ],
    ids=str,
)
def test_sql_in_the_conf_selects_no_rows_and_changes_nothing(warehouse, tmp_path, arguments, text):
    before = (tmp_path / "warehouse.db").read_bytes()
    gate = DataQualityOperator(task_id="gate", dag=new_dag(), **{"rules": [{"check": "row_count"}]} | arguments)
    with pytest.raises(AirflowFailException) as failure:
        run_task(gate, conf={"text": text})
    assert "syntax" not in str(failure.value)
    assert (tmp_path / "warehouse.db").read_bytes() == before


@pytest.mark.parametrize(
    ("sql", "message"),
    [("gone.sql", "gone.sql is not beside the DAG"), ("SELECT '{{ ds }}'", "cannot be rendered: 'ds' is undefined")],
)
def test_jinja_that_cannot_be_rendered_fails_without_a_retry(sql, message):
    with pytest.raises(AirflowFailException, match=message):
        run_task(CustomSQLOperator(task_id="gate", dag=new_dag(), sql=sql, expect="value = 0"))


@pytest.mark.parametrize("native", [False, True])
def test_ordinary_values_and_sql_files_are_rendered(warehouse, tmp_path, native):
    (tmp_path / "total.sql").write_text("SELECT SUM(amount) FROM {{ params.schema }}.orders WHERE id > {{ params.id }}")
    params = {"schema": "main", "id": 1, "table": "orders", "day": "20260102", "regions": ["cn", "us"]}
    with new_dag(params=params, template_searchpath=str(tmp_path), render_template_as_native_obj=native):
        regions = "{% for region in params.regions %}'{{ region }}', {% endfor %}''"
        gates = [
            RowCountOperator(
                task_id="a", table="{{ params.table }}", partition="dt={{ params.day }}", where=f"region IN ({regions})"
            ),
            RowCountOperator(
                task_id="b", where="{% if params.id > 5 %}id > 5{% endif %}", red="value < {{ params.id }}"
            ),
            CustomSQLOperator(task_id="c", sql="total.sql", expect="value > 0"),
        ]
    assert [run_task(gate)["results"][0]["value"] for gate in gates] == [2, 3, 50]


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("a = '{{ v }}'", '2026-01-02 03:00 "华东" --', "a = '2026-01-02 03:00 \"华东\" --'"),
        ("a > {{ v }}", -1.5, "a > -1.5"),
        ("FROM orders_{{ v }}", "cn", "FROM orders_cn"),
        ("-- it's\na = '{{ v }}'", "x y", "-- it's\na = 'x y'"),
        ("{{ v | safe }}", "a = 'b' OR c", "a = 'b' OR c"),
    ],
)
def test_what_may_stand_in_sql(source, value, expected):
    assert render(source, value) == expected


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("a = {{ v }}", "a"),
        ("a = {{ v }}", "2026-01-02"),
        ("a = 1 -{{ v }}", -1),
        ("a = '{{ v }}'", "${hivevar:x}"),
        ("a = 'x\\' OR b = '{{ v }}'", "1 OR 1"),
        ("a = 1 # it's\nAND b = {{ v }} -- '", "1 OR 1"),
        ("a = $$'$$ AND b = {{ v }} AND c = ''", "1 OR 1"),
        ("a = 1 /* {{ v }} */", "*/ OR 1 /*"),
    ],
)
def test_what_may_not(source, value):
    with pytest.raises(UsageError, match="Jinja gave"):
        render(source, value)


@given(st.lists(st.sampled_from([*"'\"`\\ \n;-#$/*()=1a\0", "OR", "--"]), max_size=6).map("".join))
def test_no_value_changes_the_tokens_around_it_in_any_dialect(value):
    for source in ("a = '{{ v }}' AND b", "a LIKE 'x{{ v }}%' AND b", "a = t_{{ v }} AND b"):
        with suppress(UsageError):
            for dialect in ("postgres", "mysql", "hive", "trino"):
                kinds = [
                    [token.token_type for token in sqlglot.tokenize(render(source, text), dialect)]
                    for text in (value, "x")
                ]
                assert kinds[0] == kinds[1]
