"""`dq check`."""

from argparse import Namespace

from airflow_dq_provider import settings
from airflow_dq_provider.api import run_monitors
from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.cli.output import logs_to_stderr, print_json, print_report
from airflow_dq_provider.model.report import CombinedReport


def check(arguments: Namespace) -> int:
    monitors = load_monitors(arguments.rules, rules_folder=settings.rules_folder())
    with logs_to_stderr():
        combined = CombinedReport(
            tuple(
                run_monitors(
                    monitors, url=arguments.url, at=arguments.at, trial=arguments.trial, notify=arguments.notify
                )
            )
        )
    if arguments.json:
        print_json(combined.to_dict())
    else:
        for position, report in enumerate(combined.reports):
            print(end="\n" * bool(position))
            print_report(report)
    return int(combined.blocked)
