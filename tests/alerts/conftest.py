from contextlib import closing
from datetime import timedelta

import pytest

from airflow_dq_provider.alerts import delivery
from airflow_dq_provider.store.database import Store
from tests.alerts.receivers import DingTalk
from tests.engines import engine_params
from tests.gates import emptied, empty_store_url


@pytest.fixture(scope="module", params=engine_params("sqlite", "postgres", "mysql"))
def module_store(request):
    with closing(Store(empty_store_url(request.param, request))) as store:
        yield store


@pytest.fixture
def store(module_store):
    return emptied(module_store)


@pytest.fixture
def robot():
    with DingTalk() as receiver:
        yield receiver


@pytest.fixture
def unpaced(monkeypatch):
    """For tests that send many messages and are not about the pace."""
    monkeypatch.setattr(delivery, "BURST", 100)
    monkeypatch.setattr(delivery, "INTERVAL", timedelta(seconds=1))
