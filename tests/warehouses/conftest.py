import pytest

from tests.warehouses.opening import opened


@pytest.fixture
def warehouse(engine):
    with opened(engine.url) as (_, warehouse):
        yield warehouse
