"""One process's share of a backfill in which every day is red."""

from concurrent.futures import ThreadPoolExecutor

from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.database import Store
from tests.alerts.samples import announce, notifier_for, report


def announce_reds(store_url, connection, days):
    store, notifier = Store(store_url, lock_seconds=120), notifier_for(connection)
    robot = Subscription(channel="dingtalk", conn_id="robot")
    with ThreadPoolExecutor(len(days)) as tasks:
        list(tasks.map(lambda day: announce(notifier, store, report(day=day), robot), days))
