"""Examines an installation, as this machine and user see it."""

from airflow_dq_provider.integration.doctor.connections import examine_connections, examine_drivers
from airflow_dq_provider.integration.doctor.findings import Finding
from airflow_dq_provider.integration.doctor.plugin import examine_plugin
from airflow_dq_provider.integration.doctor.rules import examine_rules
from airflow_dq_provider.integration.doctor.store import examine_store


def examine(*, connect: bool) -> list[Finding]:
    of_store, used_conn_ids = examine_store()
    of_rules, monitors, health = examine_rules()
    of_connections = examine_connections(monitors, health, used_conn_ids, connect=connect)
    return [*of_store, *examine_plugin(), *of_rules, *examine_drivers(), *of_connections]
