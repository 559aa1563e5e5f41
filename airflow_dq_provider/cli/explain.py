"""`dq explain`."""

from argparse import Namespace

from airflow_dq_provider import settings
from airflow_dq_provider.api import open_warehouses
from airflow_dq_provider.checks.explain import explain_monitor
from airflow_dq_provider.checks.monitors import load_monitors, with_enabled_rules
from airflow_dq_provider.cli.output import logs_to_stderr, print_json
from airflow_dq_provider.model.report_text import printable


def explain(arguments: Namespace) -> int:
    monitors = with_enabled_rules(load_monitors(arguments.rules, rules_folder=settings.rules_folder()))
    with logs_to_stderr(), open_warehouses(arguments.url) as warehouses:
        plans = [explain_monitor(monitor, monitor.local_time(arguments.at), warehouses) for monitor in monitors]
    if arguments.json:
        print_json({"monitors": plans})
    else:
        for plan in plans:
            _comment(f"{plan['table']}, {plan['partition'] or 'the whole table'}, at {plan['scheduled_at']}")
            for error in plan["errors"]:
                _comment(f"error: {error}")
            for query in plan["queries"]:
                print()
                _comment("for: " + "; ".join(query["rules"]))
                print(*(f"{statement};" for statement in (*query["flags"], query["sql"])), sep="\n")
            print()
    return int(any(plan["errors"] for plan in plans))


def _comment(text: str) -> None:
    print(f"-- {printable(text)}")
