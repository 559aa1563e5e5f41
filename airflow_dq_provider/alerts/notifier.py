"""The door to alerts for the runner, the watchdog and the health digest."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import sqlalchemy as sa

from airflow_dq_provider.alerts import delivery
from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.endpoint import Endpoints
from airflow_dq_provider.alerts.notices import Notice
from airflow_dq_provider.alerts.outbox import enqueue, enqueue_notice, wanting
from airflow_dq_provider.alerts.sending import describe
from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.database import Store

log = logging.getLogger(__name__)

# What lies downstream of a table, and what is red upstream of it.
Impact = Callable[[sa.Connection, Table], AlertContext]


@dataclass(frozen=True)
class Notifier:
    endpoints: Endpoints
    base_url: str | None = None  # of Airflow's pages
    impact: Impact | None = None
    sends_at_once: bool = True

    def queueing(self) -> "Notifier":
        """For reports that others follow, so that they share one `deliver`, its time limit and its digest."""
        return replace(self, sends_at_once=False)

    @contextmanager
    def storing(self, store: Store, report: Report, subscriptions: Sequence[Subscription]) -> Iterator[sa.Connection]:
        """Stands in for `store.write()` where a report is saved: its alerts join that transaction, and then go out.

        If the store fails, they are sent directly and the StoreError is raised. A failed delivery raises nothing.
        """
        context = AlertContext()
        if wanting(subscriptions, report.results):
            context = self.context(store, report.table)
        context = replace(context, link=self.link(f"results/{report.id}"))
        try:
            with store.write() as connection:
                yield connection
                enqueue(connection, report, subscriptions, context)
        except StoreError:
            delivery.send_directly(report, subscriptions, context, self.endpoints)
            raise
        if self.sends_at_once:
            self.deliver(store)

    def tell(self, store: Store, notice: Notice, subscriptions: Sequence[Subscription]) -> None:
        """Store a notice and send it. The same notice again adds nothing."""
        with store.write() as connection:
            enqueue_notice(connection, notice, subscriptions)
        self.deliver(store)

    def deliver(self, store: Store, seconds: float = delivery.SECONDS, *, retry_now: bool = False) -> None:
        delivery.deliver(store, self.endpoints, seconds, retry_now=retry_now)

    def link(self, page: str) -> str | None:
        return f"{self.base_url.rstrip('/')}/data-quality/{page}" if self.base_url else None

    def context(self, store: Store, table: Table) -> AlertContext:
        if self.impact:
            try:
                with store.read() as connection:
                    return self.impact(connection, table)
            except Exception as error:
                log.warning("The alert goes without its downstream tables: %s", describe(error))
        return AlertContext()
