"""`dq status` and `dq release`. `--resume` is tested under a live scheduler."""

import getpass
import json
import shlex

import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_dq_provider.cli import main
from airflow_dq_provider.operators import NullCheckOperator, RowCountOperator
from tests.gates import new_dag, run_task, state_of, warehouse

__all__ = ["warehouse"]

RELEASE = "release orders --partition dt=20260102"


@pytest.fixture
def gate(warehouse):
    """It has blocked, and the gate after it has not run."""
    with new_dag():
        gate = NullCheckOperator(task_id="regions", column="region", name="region filled")
        gate >> RowCountOperator(task_id="rows")
    with pytest.raises(AirflowFailException):
        run_task(gate)
    return gate


@pytest.fixture
def dq(capsys):
    def run(line):
        capsys.readouterr()
        return main(shlex.split(line)), "".join(capsys.readouterr())

    return run


def test_status_of_an_empty_store(dq):
    assert dq("status") == (0, "Nothing is blocked or pending.\n")
    assert dq("status --releases") == (0, "Nothing has been released.\n")


def test_status_names_what_blocks_and_what_has_not_reported(gate, dq):
    code, text = dq("status")
    assert (code, [line.split(maxsplit=6) for line in text.splitlines()[1:]]) == (
        1,
        [
            [
                "main.orders",
                "warehouse",
                "dt=20260102",
                "blocked",
                "pipeline.regions",
                "first",
                "blocks on region filled",
            ],
            ["main.orders", "warehouse", "dt=20260102", "blocked", "pipeline.rows", "first", "has not reported"],
        ],
    )
    assert dq("status orders --partition dt=20260105") == (1, "main.orders dt=20260105 has not been checked\n")


def test_a_release_is_recorded_lets_the_gate_pass_and_can_be_revoked(gate, dq):
    code, text = dq(f"{RELEASE} --reason 'a known gap'")
    assert code == 0
    assert "accepted pipeline.regions: region filled" in text
    assert "dq release main.orders --partition dt=20260102 --conn-id warehouse --resume" in text
    assert dq("status")[0] == 0
    assert run_task(gate)["blocked"] is True

    assert dq(f"{RELEASE} --revoke --by data-platform")[0] == 0
    assert not state_of().is_clear()
    [release] = json.loads(dq("status --releases --json")[1])["releases"]
    assert (release["released_by"], release["reason"]) == (getpass.getuser(), "a known gap")
    assert "revoked (data-platform)" in dq("status orders --releases")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (RELEASE, "needs --reason"),
        (f"{RELEASE} --reason ' '", "needs a reason"),
        (f"{RELEASE} --revoke", "no release in force"),
        (f"{RELEASE} --resume", "no release in force"),
        ("release orders --reason r", "give --partition (held: dt=20260102)"),
        ("release orders --partition dt=20260120 --reason r --revoke", "no release in force"),
        ("release orders --partition day=20260102 --reason r", "give --partition (held: dt=20260102)"),
        ("release ordres --reason r", "did you mean 'orders'"),
        ("release orders --partition 20260102 --reason r", "not column=value"),
        ("release orders --partition dt=$[yyyymmdd] --reason r", "a resolved partition"),
        ("status --partition dt=1", "needs a table"),
    ],
)
def test_bad_usage_is_explained_and_releases_nothing(gate, dq, line, message):
    code, text = dq(line)
    assert code == 2
    assert message in text
    assert dq("status --releases")[1] == "Nothing has been released.\n"


def test_a_name_in_two_warehouses_needs_the_connection(gate, dq, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_CONN_STAGING", f'{{"conn_type": "sqlite", "host": "{tmp_path}/warehouse.db"}}')
    run_task(RowCountOperator(task_id="gate", dag=new_dag("staging"), conn_id="staging"))
    assert dq(f"{RELEASE} --reason r")[0] == 2
    assert json.loads(dq(f"{RELEASE} --reason r --conn-id warehouse --json")[1])["state"] == "released"
