"""Whether the connections that rules and gates name exist, have their drivers, and answer."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import timedelta

from airflow_dq_provider.checks.kinds.cross_table_diff import CrossTableDiff
from airflow_dq_provider.integration.connections import find_connection, source_of
from airflow_dq_provider.integration.doctor.findings import Area, Finding
from airflow_dq_provider.model.errors import CheckError, UsageError
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.warehouses import DRIVERS, ENGINES
from airflow_dq_provider.warehouses.base import Warehouse
from airflow_dq_provider.warehouses.kafka import KafkaCluster
from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.source import KAFKA

_CONNECTIONS, _DRIVERS = Area("connections"), Area("drivers")
_PATIENCE = timedelta(seconds=20)
_ADD = "Add it with `airflow connections add`, or correct the conn_id."


def examine_drivers() -> Iterator[Finding]:
    """One that is missing is a fault only where a connection needs it."""
    installed, missing = list[str](), list[str]()
    for driver in sorted(set(DRIVERS.values())):
        (missing if _driver_fault(driver) else installed).append(driver)
    yield _DRIVERS.ok(f"installed: {', '.join(installed)}" + f"; not installed: {', '.join(missing)}" * bool(missing))


def examine_connections(
    monitors: list[Monitor], health: HealthSettings, used: Collection[str], *, connect: bool
) -> Iterator[Finding]:
    """No alert is sent. `used` are the connections of recent gates."""
    users = defaultdict(list)
    for monitor in monitors:
        if monitor.conn_id and monitor.enabled_rules:
            users[monitor.conn_id].append(monitor)
        elif monitor.enabled_rules and (monitor.schedule or monitor.ready_by is not None):
            yield _CONNECTIONS.fault(f"{monitor.origin} names no warehouse", "Set conn_id there, or in dq.yaml.")
    compared = [rule.other for one in monitors for rule in one.enabled_rules if isinstance(rule, CrossTableDiff)]
    others = [*(table.conn_id for table in compared), *(databases.conn_id for databases in health.databases)]
    named = {*users, *filter(None, others)}
    for conn_id in sorted(named | set(used)):
        finding = _warehouse(conn_id, users[conn_id], connect)
        if finding.remedy and conn_id not in named:  # its gate may have moved to another since
            finding = _CONNECTIONS.warning(f"a gate used '{conn_id}' this week: {finding.message}", finding.remedy)
        yield finding
    subscriptions = [*health.notify, *(one for monitor in monitors for one in monitor.notify)]
    for conn_id in sorted({subscription.conn_id for subscription in subscriptions}):
        try:
            find_connection(conn_id)
            yield _CONNECTIONS.ok(f"'{conn_id}' exists, for alerts; `dq notify test` tries it")
        except UsageError as error:
            yield _CONNECTIONS.fault(f"{error}, so its alerts are not sent", _ADD)


def _warehouse(conn_id: str, monitors: list[Monitor], connect: bool) -> Finding:
    try:
        connection = find_connection(conn_id)
    except UsageError as error:
        return _CONNECTIONS.fault(str(error), _ADD)
    try:
        source = source_of(connection)
        if source.dialect in DRIVERS and (fault := _driver_fault(source.dialect)):
            return _DRIVERS.fault(f"'{conn_id}': {fault}", "Install it wherever tasks run, and restart the workers.")
        with Warehouses(lambda _: source) as warehouses:
            for dialect in {monitor.dialect for monitor in monitors}:
                warehouses.open(conn_id, dialect)
            if not connect or (source.dialect == KAFKA and not monitors):  # no topic is known to ask for
                return _CONNECTIONS.ok(f"'{conn_id}' exists, and was not tried")
            with warehouses.time_limit(_PATIENCE):
                return _CONNECTIONS.ok(f"'{conn_id}' reaches {_reach(warehouses.open(conn_id), monitors)}")
    except UsageError as error:
        return _CONNECTIONS.fault(str(error), "Correct the connection, or the monitor's dialect.")
    except CheckError as error:
        remedy = "Check the connection's address and login, and that this machine can reach the server."
        return _CONNECTIONS.fault(f"'{conn_id}': {error}", remedy)


def _reach(warehouse: Warehouse, monitors: list[Monitor]) -> str:
    if not isinstance(warehouse, KafkaCluster):
        warehouse.query_catalog("SELECT 1")
        return warehouse.dialect
    warehouse.read_topic(monitors[0].table, lambda topic: None)
    return f"the topic {monitors[0].table}"


def _driver_fault(dialect: str) -> UsageError | None:
    try:
        ENGINES[dialect]
    except UsageError as error:
        return error
    return None
