from datetime import timedelta

import pytest

from airflow_dq_provider.alerts import delivery
from airflow_dq_provider.store.database import Store
from tests.alerts.receivers import DingTalk


@pytest.fixture
def store(store_url):
    opened = Store(store_url)
    yield opened
    opened.close()


@pytest.fixture
def robot():
    with DingTalk() as receiver:
        yield receiver


@pytest.fixture
def unpaced(monkeypatch):
    """For tests that send many messages and are not about the pace."""
    monkeypatch.setattr(delivery, "BURST", 100)
    monkeypatch.setattr(delivery, "INTERVAL", timedelta(seconds=1))
