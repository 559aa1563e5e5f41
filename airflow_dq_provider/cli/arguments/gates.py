"""The arguments of `dq status` and `dq release`."""

from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command, add_conn_id_of_table


def add_gate_commands(commands: Any) -> None:
    status = add_command(commands, "status", "status:status", "List the partitions that are blocked or pending")
    status.add_argument("table", nargs="?", metavar="TABLE")
    status.add_argument("--releases", action="store_true", help="list who released what, when and why")

    release = add_command(commands, "release", "release:release", "Accept a partition's failures and missing gates")
    release.add_argument("table", metavar="TABLE")
    release.add_argument("--reason", metavar="TEXT", help="why the data may be used as it is")
    release.add_argument("--by", metavar="NAME", help="who decides (default: your login name)")
    action = release.add_mutually_exclusive_group()
    action.add_argument("--resume", action="store_true", help="clear the gates and the tasks downstream of them")
    action.add_argument("--revoke", action="store_true", help="undo the release")

    for command in (status, release):
        command.add_argument("--partition", help="such as dt=20260102")
        add_conn_id_of_table(command)
