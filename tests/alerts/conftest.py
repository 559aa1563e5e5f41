from datetime import timedelta

import pytest

from airflow_dq_provider.alerts import delivery
from tests.alerts.receivers import DingTalk
from tests.gates import emptied


@pytest.fixture
def store(any_store):
    return emptied(any_store)


@pytest.fixture
def robot():
    with DingTalk() as receiver:
        yield receiver


@pytest.fixture
def unpaced(monkeypatch):
    """For tests that send many messages and are not about the pace."""
    monkeypatch.setattr(delivery, "BURST", 100)
    monkeypatch.setattr(delivery, "INTERVAL", timedelta(seconds=1))
