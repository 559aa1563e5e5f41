"""The arguments of `dq notify`."""

from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command, add_group, add_rules


def add_notify_commands(commands: Any) -> None:
    notify = add_group(commands, "notify", "Try out alerts, and see those that wait")

    trial = add_command(
        notify, "test", "notify:send_trial", "Send a trial message to the rules' destinations, or to one"
    )
    add_rules(trial, "*")
    trial.add_argument("--channel", help="dingtalk, slack, feishu, wecom, email or webhook")
    trial.add_argument("--conn-id", help="the Airflow connection")
    trial.add_argument("--to", action="append", metavar="ADDRESS", help="an email's recipient; may be repeated")
    trial.add_argument("--mention", action="append", metavar="ID", help="a user id or phone number; may be repeated")
    trial.add_argument("--at-all", action="store_true", help="mention everyone")
    trial.add_argument("--language", help="en or zh (default: en)")

    add_command(notify, "waiting", "notify:list_waiting", "List the alerts that have not been sent, and why")

    discard = add_command(
        notify, "discard", "notify:discard", "Delete the alerts that wait for a connection", json=False
    )
    discard.add_argument("conn_id", metavar="CONN_ID")
