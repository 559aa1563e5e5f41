"""The arguments of the commands that take rule files."""

from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command, add_rules, add_url_and_time


def add_rule_commands(commands: Any) -> None:
    check = add_command(commands, "check", "check:check", "Run rules, and store the results")
    add_rules(check)
    add_url_and_time(check)
    check.add_argument("--trial", action="store_true", help="read history, but store nothing and alert nobody")
    check.add_argument("--notify", action="store_true", help="send the monitors' alerts")

    add_rules(add_command(commands, "validate", "validate:validate", "Check rule files, without connecting"))

    explain = add_command(commands, "explain", "explain:explain", "Show the partition and the SQL that would run")
    add_rules(explain)
    add_url_and_time(explain)

    schema = add_command(commands, "schema", "validate:schema", "Print the JSON Schema of rule files", json=False)
    schema.add_argument("--shared", action="store_true", help="print that of dq.yaml instead")
