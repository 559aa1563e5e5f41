import uuid
from contextlib import closing

import pytest
import sqlalchemy as sa

from airflow_dq_provider.store.columns import metadata
from airflow_dq_provider.store.database import Store
from tests.web.site import Site

SERVERS = [pytest.param(name, marks=pytest.mark.engine) for name in ("postgres", "mysql")]


@pytest.fixture(scope="module", params=["sqlite", *SERVERS])
def module_store_url(request, tmp_path_factory):
    """A database of this module's own, since pages show all that a store holds."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('web')}/store.db"
        return
    url, name = Store(request.getfixturevalue(f"{request.param}_url")).url, f"web_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        server.exec_driver_sql(f"DROP DATABASE {name}")


@pytest.fixture(scope="module")
def module_site(module_store_url):
    site = Site(module_store_url)
    with closing(site.store):
        yield site


@pytest.fixture
def site(module_site):
    module_site.sign_in()
    with module_site.store.write() as connection:
        for table in metadata.sorted_tables:
            connection.execute(table.delete())
    return module_site
