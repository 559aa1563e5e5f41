"""What the commands' arguments share."""

import argparse
from datetime import datetime
from pathlib import Path
from typing import Any


def add_command(commands: Any, name: str, target: str, summary: str, *, json: bool = True) -> argparse.ArgumentParser:
    """`target` is `module:function` inside `cli`."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=target)
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    return parser


def add_group(commands: Any, name: str, summary: str) -> Any:
    """A command that only holds others."""
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(required=True, metavar="COMMAND")


def iso_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 2026-01-02 or 2026-01-02T03:00") from None


def positive_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of 1 or more")
    return int(text)


def add_rules(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument("rules", nargs=nargs, type=Path, metavar="RULES", help="rule files or folders")


def add_conn_id_of_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conn-id", help="the connection or warehouse, where the name is ambiguous")


def add_url(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="connect to this warehouse, without Airflow, in place of the connection")


def add_url_and_time(parser: argparse.ArgumentParser) -> None:
    add_url(parser)
    parser.add_argument("--at", type=iso_time, metavar="TIME", help="the scheduled time (default: now)")
