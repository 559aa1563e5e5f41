import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from airflow_dq_provider.cli import main

RULES = """
table: orders
conn_id: shop
partition: dt=$[yyyymmdd-1]
timezone: Asia/Shanghai
rules:
  - check: row_count
  - name: "[bold]id is unique"
    check: duplicate_count
    column: id
"""


@pytest.fixture
def dq(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("orders.yaml").write_text(RULES)
    with closing(sqlite3.connect("shop.db")) as connection, connection:
        connection.execute("CREATE TABLE orders (id INTEGER, dt TEXT)")
        connection.execute("INSERT INTO orders VALUES (1, '20260101'), (1, '20260102'), (1, '20260102')")

    def run(command):
        status = main(command.split())
        output = capsys.readouterr()
        return status, output.out + output.err

    return run


def test_the_exit_status_says_whether_it_blocked(dq):
    assert dq("check orders.yaml --url sqlite:///shop.db --at 2026-01-02")[0] == 0
    status, output = dq("check . --url sqlite:///shop.db --at 2026-01-03")
    assert status == 1
    assert "orders dt=20260102: BLOCKED (1 red, 1 pass)" in output
    assert "[bold]id is unique" in output


def test_a_time_with_an_offset_is_moved_to_the_monitors_zone(dq):
    _, output = dq("check orders.yaml --url sqlite:///shop.db --at 2026-01-02T16:00Z --json")
    assert json.loads(output)["results"][0]["partition"] == "dt=20260102"


def test_a_time_at_the_calendars_edge_is_refused(dq):
    assert dq("check orders.yaml --url sqlite:///shop.db --at 0001-01-01")[0] == 2


def test_history_shows_what_was_stored_and_a_trial_is_not(dq):
    dq("check orders.yaml --url sqlite:///shop.db --at 2026-01-02 --trial")
    assert dq("history orders") == (2, "dq: the store knows no table 'orders'\n")
    for day in (3, 2):
        dq(f"check orders.yaml --url sqlite:///shop.db --at 2026-01-0{day}")
    results = json.loads(dq("history ORDERS --json")[1])["results"]
    assert [(result["partition"][-1], result["status"]) for result in results] == [
        ("2", "pass"),
        ("2", "red"),
        ("1", "pass"),
        ("1", "pass"),
    ]
    assert "red" not in dq("history orders --partition dt=20260101")[1]
    assert "did you mean 'orders'" in dq("history ordres")[1]


def test_a_copy_is_found_by_its_url_and_not_by_the_connection_that_it_replaced(dq):
    Path("copy.db").write_bytes(Path("shop.db").read_bytes())
    dq("check orders.yaml --url sqlite:///shop.db --at 2026-01-03")
    status, output = dq("rows orders")
    assert status == 2
    assert "shop.db: give it with --url" in output
    assert "the store knows no table 'orders' in shop," in dq("history orders --conn-id shop")[1]
    dq("check orders.yaml --url sqlite:///copy.db --at 2026-01-02")
    results = json.loads(dq("history orders --url sqlite:///copy.db --json")[1])["results"]
    assert {result["partition"] for result in results} == {"dt=20260101"}


def test_explain_prints_sql_that_runs(dq):
    status, output = dq("explain orders.yaml --url sqlite:///shop.db --at 2026-01-03")
    assert (status, output.splitlines()[0]) == (0, "-- orders, dt=20260102, at 2026-01-03T00:00:00+08:00")
    with closing(sqlite3.connect("shop.db")) as connection:
        assert [connection.execute(sql).fetchone() for sql in output.split(";\n")[:-1]] == [(2,), (1,)]


@pytest.mark.parametrize(
    ("old", "new", "status", "says"),
    [
        ("column: id", "colum: id", 2, "orders.yaml:10"),
        ("table: orders", "table: order", 1, "did you mean 'orders'"),
        ("column: id", "column: idd", 1, "did you mean 'id'"),
    ],
)
def test_a_mistake_gives_a_short_message(dq, old, new, status, says):
    Path("orders.yaml").write_text(RULES.replace(old, new))
    found, output = dq("check orders.yaml --url sqlite:///shop.db --at 2026-01-02")
    assert (found, says in output, len(output) < 600) == (status, True, True), output


def test_an_unreachable_warehouse_blocks_and_hides_the_password(dq):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, output = dq(f"check orders.yaml --url postgresql://u:s3cret@127.0.0.1:{closed.getsockname()[1]}/db")
    assert status == 1
    assert "refused" in output
    assert "s3cret" not in output


def test_a_run_with_a_url_does_not_import_airflow(dq):
    code = (
        "import sys; from airflow_dq_provider.cli import main; main(sys.argv[1:]); assert 'airflow' not in sys.modules"
    )
    command = [sys.executable, "-c", code, "check", "orders.yaml", "--url", "sqlite:///shop.db", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["blocked"]


def test_airflow_dq_is_the_same_command_and_uses_connections(dq, tmp_path):
    connection = json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "shop.db")})
    command = [Path(sys.executable).with_name("airflow"), "dq", "check", "orders.yaml", "--at", "2026-01-03", "--json"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"AIRFLOW_CONN_SHOP": connection}, check=False)
    assert done.returncode == 1, done.stderr
    assert [result["status"] for result in json.loads(done.stdout)["results"]] == ["pass", "red"]
