"""Reports, and a notifier that knows one receiver as the connection ``robot``."""

from datetime import UTC, datetime

from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, Gate, Report
from airflow_dq_provider.model.result import Result, Status, Strength
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.alerts import waiting_deliveries
from airflow_dq_provider.store.gates import begin_gate
from airflow_dq_provider.store.reports import save_report

BASE_URL = "https://airflow.example.com/af/"


def result(rule="region is filled", status="red", strength="strong", **more):
    fields = {"table": "ods.orders", "partition": None, "check": "null_count", "message": "7% are null", "value": 70}
    fields |= {"blocks": strength == "strong" and status in {"red", "error"}, "conditions": {"red": "value > 5%"}}
    return Result(rule=rule, status=Status(status), strength=Strength(strength), **fields | more)


def report(*results, day="20260102", run="first", task="gate", dag="daily", **more):
    return Report(
        table=Table("warehouse", "ods", "orders"),
        partition=Partition.parse(f"dt={day}"),
        cycle=f"dt={day}",
        scheduled_at=datetime(2026, 1, 3, tzinfo=UTC),
        results=results or (result(),),
        attempt=Attempt(Gate(dag, task), run, 1),
        **more,
    )


def subscription(receiver, **options):
    to = {"to": ["data@example.com"]} if receiver.channel == "email" else {}
    return Subscription(**{"channel": receiver.channel, "conn_id": "robot", **to, **options})


def notifier_for(connection, **options):
    return Notifier(lambda conn_id: Endpoint(**connection), BASE_URL, **options)


def announce(notifier, store, its_report, *subscriptions):
    with notifier.storing(store, its_report, subscriptions) as connection:
        save_report(connection, its_report)
    return its_report


def begin(store, its_report):
    """Start the report's gate, and return its ticket."""
    place = {name: getattr(its_report, name) for name in ("table", "partition", "cycle", "scheduled_at")}
    gate, run_id = its_report.attempt.gate, its_report.attempt.run_id
    assignment = Assignment(**place, dag_id=gate.dag_id, run_id=run_id, run_after=its_report.scheduled_at)
    with store.write() as connection:
        return begin_gate(connection, assignment, gate, Roster())


def waiting(store):
    with store.read() as connection:
        return waiting_deliveries(connection)
