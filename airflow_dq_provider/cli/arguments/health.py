"""The arguments of `dq health`."""

import argparse
from typing import Any

from airflow_dq_provider.cli.arguments.common import (
    add_command,
    add_conn_id_of_table,
    add_group,
    add_rules,
    add_url_and_time,
    positive_count,
)
from airflow_dq_provider.model.health import GROUPINGS


def add_health_commands(commands: Any) -> None:
    group = add_group(commands, "health", "Score the health of tables, and show what to fix")

    run = add_command(group, "run", "health:run", "Score tables, and store the scores")
    add_rules(run, nargs="*")
    add_url_and_time(run)
    run.add_argument(
        "--database", action="append", default=[], metavar="NAME", help="with --url: score all its tables ('*': all)"
    )

    show = add_command(group, "show", "health:show", "Show the stored scores")
    subject = show.add_mutually_exclusive_group()
    subject.add_argument("table", nargs="?", metavar="TABLE", help="show this table's features")
    subject.add_argument("--by", choices=GROUPINGS, help="rank groups of tables")
    add_conn_id_of_table(show)

    for parser in (run, show):
        parser.add_argument(
            "--limit", type=positive_count, default=20, help="how many rows to print (default: 20; JSON: all)"
        )
        parser.add_argument("--fail-under", type=_score, metavar="N", help="exit with 1 if the score is below N")


def _score(text: str) -> float:
    try:
        if 0 <= float(text) <= 100:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a score from 0 to 100")
