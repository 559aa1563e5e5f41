from contextlib import closing

import pytest

from tests.engines import engine_params
from tests.gates import emptied, empty_store_url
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
    emptied(module_site.store)
    return module_site
