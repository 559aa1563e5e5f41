"""Alerts through Airflow's connections, from the command line."""

import json
import sqlite3
from contextlib import closing

import pytest

from airflow_dq_provider.cli import main
from tests.alerts.receivers import HTTP_SERVICES, TOKEN, DingTalk, Mail

TO = ["data@example.com", "oncall@example.com"]


@pytest.fixture
def connect(monkeypatch):
    return lambda receiver, **changes: monkeypatch.setenv(
        "AIRFLOW_CONN_ROBOT", json.dumps(receiver.connection | changes)
    )


@pytest.fixture
def check(tmp_path):
    """Runs `dq check` on empty tables."""

    def run(notify, *options, rule="has rows", tables=1):
        with closing(sqlite3.connect(tmp_path / "warehouse.db")) as connection:
            for number in range(tables):
                connection.execute(f"CREATE TABLE IF NOT EXISTS t{number} (id)")
                monitor = {"table": f"t{number}", "notify": notify, "rules": [{"check": "row_count", "name": rule}]}
                (tmp_path / f"t{number}.yaml").write_text(json.dumps(monitor))
        return main(["check", str(tmp_path), "--url", f"sqlite:///{tmp_path}/warehouse.db", *options])

    return run


@pytest.mark.parametrize("service", HTTP_SERVICES)
def test_a_trial_message(service, connect):
    with service() as receiver:
        connect(receiver)
        assert main(["notify", "test", "--channel", service.channel, "--conn-id", "robot", "--language", "zh"]) == 0
    assert "测试消息" in receiver.texts[0]


def test_a_trial_of_a_rule_file_reports_each_destination(connect, tmp_path, capsys):
    notify = [
        {"channel": "dingtalk", "conn_id": "robot", "at_all": True},
        {"channel": "email", "conn_id": "mail", "to": TO},
    ]
    (tmp_path / "t.yaml").write_text(json.dumps({"table": "t", "notify": notify, "rules": [{"check": "row_count"}]}))
    with DingTalk() as robot, Mail() as mail, pytest.MonkeyPatch.context() as patch:
        connect(robot)
        patch.setenv("AIRFLOW_CONN_MAIL", json.dumps(mail.connection | {"password": "wrong-password"}))
        assert main(["notify", "test", str(tmp_path / "t.yaml"), "--json"]) == 1
    first, second = json.loads(capsys.readouterr().out)
    assert (first["sent"], second["sent"], robot.messages[0]["at"]["isAtAll"]) == (True, False, True)
    assert "535" in second["error"]


@pytest.mark.parametrize("section", ["defaults", "health"])
def test_a_trial_without_arguments_goes_to_those_that_the_rules_folder_names(connect, tmp_path, monkeypatch, section):
    (tmp_path / "dq.yaml").write_text(f"{section}: {{notify: [{{channel: dingtalk, conn_id: robot, at_all: true}}]}}")
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(tmp_path))
    with DingTalk() as robot:
        connect(robot)
        assert main(["notify", "test"]) == 0
    assert [message["at"]["isAtAll"] for message in robot.messages] == [True]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["test"], "give either"),
        (["test", "--channel", "pager", "--conn-id", "robot"], "--channel: "),
        (["test", "--channel", "email", "--conn-id", "robot"], "email needs"),
        (["discard", "robot"], "no alert is waiting"),
    ],
)
def test_bad_usage(words, reason, capsys):
    assert main(["notify", *words]) == 2
    assert reason in capsys.readouterr().err


def test_check_alerts_only_when_asked_and_folds_its_monitors_into_one_message(connect, check):
    notify = {"channel": "dingtalk", "conn_id": "robot"}
    with DingTalk() as robot:
        connect(robot)
        assert (check(notify), check(notify, "--notify", "--trial"), robot.texts) == (1, 1, [])
        assert check(notify, "--notify", tables=5) == 1
    (text,) = robot.texts
    assert "Digest of 5 results: 5 red" in text


def test_email_goes_through_the_smtp_hook(connect, check, monkeypatch):
    monkeypatch.setenv("AIRFLOW__API__BASE_URL", "https://airflow.example.com/af/")
    with Mail() as mail:
        connect(mail)
        check(
            {"channel": "email", "conn_id": "robot", "to": TO, "language": "zh"}, "--notify", rule="<a href=x>{{ 1 }}"
        )
    assert (mail.recipients, mail.messages[0]["Subject"]) == ([TO], "[数据质量] 已阻塞：t0")
    assert mail.texts[0].count("<a ") == 1
    assert "a href=x&gt;{{ 1 }}" in mail.texts[0]
    assert '<a href="https://airflow.example.com/af/data-quality/results/' in mail.texts[0]


def test_mail_that_is_put_off_waits_and_can_be_discarded(connect, check, capsys):
    with Mail() as mail:
        connect(mail)
        mail.fault = f"451 Try later, {TOKEN}"
        assert check({"channel": "email", "conn_id": "robot", "to": TO}, "--notify") == 1
    capsys.readouterr()
    main(["notify", "waiting", "--json"])
    (waiting,) = json.loads(capsys.readouterr().out)
    assert "Try later, ***" in waiting["last_error"]
    assert len(mail.refusals) <= 2

    assert main(["notify", "discard", "robot"]) == main(["notify", "waiting"]) == 0
    assert capsys.readouterr().out == "Discarded 1 alert.\nNo alert is waiting.\n"
