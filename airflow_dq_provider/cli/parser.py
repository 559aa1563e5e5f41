"""Every command's arguments. A command's own module is imported only when it runs."""

import argparse
from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

Command = Callable[[argparse.Namespace], int | None]


def build_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description="Data quality for Apache Airflow.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_rule_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.tables").add_table_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.gates").add_gate_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.setup").add_setup_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.health").add_health_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.lineage").add_lineage_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.notify").add_notify_commands(commands)
    import_module("airflow_dq_provider.cli.arguments.prune").add_prune_command(commands)
    import_module("airflow_dq_provider.cli.arguments.demo").add_demo_command(commands)
    return parser


def load_command(target: str) -> Command:
    module, _, function = target.partition(":")
    command: Command = getattr(import_module(f"airflow_dq_provider.cli.{module}"), function)
    return command


def _command(commands: Any, name: str, target: str, summary: str, *, json: bool = True) -> argparse.ArgumentParser:
    """`target` is `module:function` inside this package."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(command=target)
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")
    return parser


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 2026-01-02 or 2026-01-02T03:00") from None


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of 1 or more")
    return int(text)


def _add_rules(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument("rules", nargs=nargs, type=Path, metavar="RULES", help="rule files or folders")


def _add_url_and_time(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="connect to this warehouse, without Airflow, in place of the connection")
    parser.add_argument("--at", type=_time, metavar="TIME", help="the scheduled time (default: now)")


def _add_rule_commands(commands: Any) -> None:
    check = _command(commands, "check", "check:check", "Run rules, and store the results")
    _add_rules(check)
    _add_url_and_time(check)
    check.add_argument("--trial", action="store_true", help="read history, but store nothing and alert nobody")
    check.add_argument("--notify", action="store_true", help="send the monitors' alerts")

    _add_rules(_command(commands, "validate", "validate:validate", "Check rule files, without connecting"))

    explain = _command(commands, "explain", "explain:explain", "Show the partition and the SQL that would run")
    _add_rules(explain)
    _add_url_and_time(explain)

    schema = _command(commands, "schema", "validate:schema", "Print the JSON Schema of rule files", json=False)
    schema.add_argument("--shared", action="store_true", help="print that of dq.yaml instead")
