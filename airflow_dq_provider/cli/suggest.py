"""`dq suggest`."""

from argparse import Namespace

from airflow_dq_provider.api import open_warehouses
from airflow_dq_provider.checks.suggest.rule_file import suggest_rules
from airflow_dq_provider.cli.output import logs_to_stderr, print_json
from airflow_dq_provider.model.errors import UsageError


def suggest(arguments: Namespace) -> None:
    if not (arguments.url or arguments.conn_id):
        raise UsageError("say where the table is, with --conn-id or --url")
    with logs_to_stderr(), open_warehouses(arguments.url) as warehouses:
        rule_file = suggest_rules(
            arguments.table,
            warehouses,
            conn_id=arguments.conn_id,
            partition=arguments.partition,
            at=arguments.at,
            count=arguments.partitions,
        )
    if arguments.json:
        print_json(rule_file.to_dict())
    else:
        print(rule_file)
