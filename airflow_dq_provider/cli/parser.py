"""Every command's arguments. A command's own module is imported only when it runs."""

import argparse
from collections.abc import Callable
from importlib import import_module

from airflow_dq_provider.cli.arguments import demo, gates, health, lineage, notify, prune, rules, setup, tables

Command = Callable[[argparse.Namespace], int | None]


def build_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description="Data quality for Apache Airflow.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    rules.add_rule_commands(commands)
    tables.add_table_commands(commands)
    gates.add_gate_commands(commands)
    setup.add_setup_commands(commands)
    health.add_health_commands(commands)
    lineage.add_lineage_commands(commands)
    notify.add_notify_commands(commands)
    prune.add_prune_command(commands)
    demo.add_demo_command(commands)
    return parser


def load_command(target: str) -> Command:
    module, _, function = target.partition(":")
    command: Command = getattr(import_module(f"airflow_dq_provider.cli.{module}"), function)
    return command
