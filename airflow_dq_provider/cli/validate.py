"""`dq validate` and `dq schema`."""

from argparse import Namespace
from collections.abc import Sequence

from airflow_dq_provider import settings
from airflow_dq_provider.checks.advice import warnings_for
from airflow_dq_provider.checks.kinds import KINDS, STREAM_KINDS
from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.cli.output import print_json
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.model.values import counted
from airflow_dq_provider.rules.json_schema import rule_file_schema, shared_file_schema
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Problem, RulesError


def validate(arguments: Namespace) -> int:
    try:
        monitors = load_monitors(arguments.rules, rules_folder=settings.rules_folder())
    except RulesError as error:
        if arguments.json:
            _print_findings(error.problems, [], [])
        raise
    warnings = [Problem(text, monitor.origin) for monitor in monitors for text in warnings_for(monitor)]
    if arguments.json:
        _print_findings([], warnings, monitors)
        return 0
    for warning in warnings:
        print(printable(f"warning: {warning}"))
    rules = counted(sum(len(monitor.enabled_rules) for monitor in monitors), "enabled rule")
    print(f"Valid: {counted(len(monitors), 'monitor')}, {rules}, {counted(len(warnings), 'warning')}.")
    return 0


def schema(arguments: Namespace) -> None:
    print_json(shared_file_schema() if arguments.shared else rule_file_schema(KINDS, STREAM_KINDS))


def _print_findings(errors: Sequence[Problem], warnings: Sequence[Problem], monitors: Sequence[Monitor]) -> None:
    print_json(
        {
            "valid": not errors,
            "errors": [problem.to_dict() for problem in errors],
            "warnings": [problem.to_dict() for problem in warnings],
            "monitors": [
                {
                    "table": monitor.table,
                    "origin": str(monitor.origin),
                    "partition": monitor.partition.text or None,
                    "rules": [rule.name for rule in monitor.enabled_rules],
                }
                for monitor in monitors
            ],
        }
    )
