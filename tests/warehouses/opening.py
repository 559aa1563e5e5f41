from contextlib import contextmanager

import pytest

from airflow_dq_provider.warehouses.pool import Warehouses
from airflow_dq_provider.warehouses.urls import source_from_url
from tests.engines import engine_params


@contextmanager
def opened(url):
    with Warehouses(source_from_url) as warehouses:
        yield warehouses, warehouses.open(url)


def on(*names):
    """Run a test on these engines only."""
    return pytest.mark.parametrize("engine", engine_params(*names), indirect=True, scope="module")
