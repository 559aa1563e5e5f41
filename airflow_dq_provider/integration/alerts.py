"""Gives alerts their connections, their mail and their links from Airflow."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from airflow.sdk.configuration import conf

from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.impact import find_impact
from airflow_dq_provider.alerts.notifier import Notifier
from airflow_dq_provider.integration.connections import find_connection

# What Airflow's own links fall back to.
_DEFAULT_BASE_URL = "http://localhost:8080"


def airflow_notifier() -> Notifier:
    base_url = conf.get("api", "base_url", fallback=None) or _DEFAULT_BASE_URL
    return Notifier(endpoint_for, base_url, find_impact)


def endpoint_for(conn_id: str) -> Endpoint:
    connection = find_connection(conn_id)
    return Endpoint(
        conn_type=connection.conn_type or "",
        host=connection.host or "",
        port=connection.port,
        schema=connection.schema or "",
        login=connection.login or "",
        password=connection.password or "",
        extra=connection.extra_dejson,
        send_mail=partial(_send_mail, connection),
    )


def _send_mail(connection: Any, recipients: Sequence[str], subject: str, html: str) -> None:
    from airflow.providers.smtp.hooks.smtp import SmtpHook

    class Hook(SmtpHook):
        # The outbox tries again after a pause, where the hook would at once. Older hooks make no attempt at 0.
        smtp_retry_limit = 1

        @classmethod
        def get_connection(cls, conn_id: str) -> Any:
            # The hook's own look-up does not see Airflow's database from outside a task.
            return connection

    with Hook(connection.conn_id) as hook:
        hook.send_email_smtp(to=list(recipients), subject=subject, html_content=html)
