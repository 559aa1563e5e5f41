from contextlib import closing

import pytest

from airflow_dq_provider.store.columns import metadata
from tests.engines import engine_params
from tests.gates import empty_store_url
from tests.web.site import Site


@pytest.fixture(scope="module", params=engine_params("sqlite", "postgres", "mysql"))
def module_site(request):
    """A database of this module's own, since pages show all that a store holds."""
    site = Site(empty_store_url(request.param, request))
    with closing(site.store):
        yield site


@pytest.fixture
def site(module_site):
    module_site.sign_in()
    with module_site.store.write() as connection:
        for table in metadata.sorted_tables:
            connection.execute(table.delete())
    return module_site
