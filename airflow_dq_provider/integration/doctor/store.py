"""Whether the store can be opened, written and shared."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from airflow_dq_provider import settings
from airflow_dq_provider.integration.doctor.findings import Area, Finding
from airflow_dq_provider.integration.gates.store import remote_executor
from airflow_dq_provider.model.errors import DataQualityError
from airflow_dq_provider.store.alerts import waiting_deliveries
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.result_tables import reports, tables
from airflow_dq_provider.store.schema import known_revisions

_STORE, _ALERTS = Area("store"), Area("alerts")
_LOCK_SECONDS = 5
_RECENT = timedelta(days=7)
_SETTING = "[data_quality] store_url (AIRFLOW__DATA_QUALITY__STORE_URL)"


def examine_store() -> tuple[list[Finding], set[str]]:
    """Also return the connections that gates have used lately, since operators name theirs in no rule file."""
    by_recent_gates = reports.c.checked_at > datetime.now(UTC) - _RECENT, reports.c.dag_id.is_not(None)
    try:
        with closing(Store(settings.store_url(), lock_seconds=_LOCK_SECONDS)) as store, store.write() as connection:
            # Needs the right to write, and changes nothing.
            connection.execute(sa.delete(tables).where(sa.false()))
            used = set(connection.scalars(sa.select(reports.c.conn_id).where(*by_recent_gates).distinct()))
            stuck = {one.destination: one.last_error for one in waiting_deliveries(connection) if one.last_error}
    except DataQualityError as error:
        return [_STORE.fault(str(error), f"Set {_SETTING} to a database that this user can reach and write.")], set()
    findings = [_sharing(store)]
    for destination, cause in sorted(stuck.items()):
        remedy = "Mend the connection, and try it with `dq notify test`."
        findings.append(_ALERTS.warning(f"alerts for {destination} are not delivered: {cause}", remedy))
    return findings, set(filter(None, used))


def _sharing(store: Store) -> Finding:
    shown = store.url.set(query={}).render_as_string()
    shared = f"Set {_SETTING} to a PostgreSQL or MySQL database that every Airflow component reaches."
    if store.is_local and (executor := remote_executor()):
        return _STORE.fault(f"{shown} is a file, which the workers of {executor} cannot share", shared)
    if store.is_local and not (store.url.database or "").startswith("/"):
        remedy = f"Give {_SETTING} an absolute path, with four slashes: sqlite:////var/lib/airflow/dq.db."
        return _STORE.fault(f"{shown} is another database in each process or working folder", remedy)
    return _STORE.ok(f"{shown} can be written, and has schema {known_revisions()[-1]}")
