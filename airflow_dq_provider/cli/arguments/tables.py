"""The arguments of the commands that take one table: `dq history`, `dq rows` and `dq suggest`."""

import argparse
from typing import Any

from airflow_dq_provider.cli.arguments.common import (
    add_command,
    add_conn_id_of_table,
    add_url,
    add_url_and_time,
    positive_count,
)


def add_table_commands(commands: Any) -> None:
    history = add_command(commands, "history", "history:history", "Show a table's stored results")
    _add_result_filters(history)
    history.add_argument("--url", help="the URL that the table was checked through, where the name is ambiguous")
    history.add_argument("--limit", type=positive_count, default=30, help="how many reports (default: 30)")

    rows = add_command(commands, "rows", "rows:rows", "Show the rows behind a table's latest red or orange result")
    _add_result_filters(rows)
    add_url(rows)
    rows.add_argument("--limit", type=positive_count, default=20, help="how many rows (default: 20)")

    suggest = add_command(commands, "suggest", "suggest:suggest", "Profile a table, and print a rule file for it")
    suggest.add_argument("table", metavar="TABLE")
    suggest.add_argument("--conn-id", help="the Airflow connection")
    add_url_and_time(suggest)
    suggest.add_argument("--partition", help="a partition expression (default: the table's daily partition, if any)")
    suggest.add_argument(
        "--partitions", type=positive_count, default=31, metavar="N", help="how many to profile (default: 31)"
    )


def _add_result_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE")
    add_conn_id_of_table(parser)
    parser.add_argument("--rule", help="only the rule with this name")
    parser.add_argument("--partition", help="only this partition, such as dt=20260102")
