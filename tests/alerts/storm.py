"""One process's share of a backfill in which every day is red."""

from concurrent.futures import ThreadPoolExecutor

from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.database import Store
from tests.alerts.samples import announce, notifier_for, report


def announce_reds(store_url, connection, days):
    robot = Subscription(channel="dingtalk", conn_id="robot")

    def task(day):
        announce(notifier_for(connection), Store(store_url, lock_seconds=120), report(day=day), robot)

    with ThreadPoolExecutor(17) as tasks:
        list(tasks.map(task, days))
