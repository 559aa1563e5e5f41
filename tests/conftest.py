"""Isolation from the machine's own Airflow, and the fixtures for real servers."""

import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from airflow_dq_provider.store.database import Store
from tests.engines import engine, engine_params  # noqa: F401
from tests.servers import ENGINES, url_variable
from tests.servers.pool import ServerPool
from tests.servers.process import ServerError

POOL = pytest.StashKey[ServerPool]()
ENGINE_FIXTURES = {f"{server}_url" for server in ENGINES}

# Airflow reads its home once, on import, and a conftest further down may import it.
AIRFLOW_HOME = Path(tempfile.mkdtemp(prefix="dq-tests-"))
for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[name]
os.environ |= {"AIRFLOW_HOME": str(AIRFLOW_HOME), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
# The listener gives up after half of this. The default is too short for first imports on a busy machine.
os.environ["AIRFLOW__CORE__TASK_SUCCESS_OVERTIME"] = "600"

UNTIMED = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=50, derandomize=True, **UNTIMED)
settings.register_profile("fuzz", max_examples=5000, derandomize=False, **UNTIMED)
settings.load_profile("quick")
# Hypothesis also draws the constants of every module imported so far, so earlier tests would change the examples.
providers._get_local_constants = providers.Constants


def pytest_configure(config):
    config.add_cleanup(lambda: shutil.rmtree(AIRFLOW_HOME, ignore_errors=True))
    if worker := getattr(config, "workerinput", None):
        config.stash[POOL] = ServerPool(Path(worker["servers_folder"]), worker["servers_owner"])
    else:
        folder = AIRFLOW_HOME / "servers"
        folder.mkdir()
        config.stash[POOL] = ServerPool(folder, os.getpid())
        config.add_cleanup(config.stash[POOL].stop_all)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    pool = node.config.stash[POOL]
    node.workerinput |= {"servers_folder": str(pool.folder), "servers_owner": pool.owner}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if ENGINE_FIXTURES.intersection(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.engine)


def pytest_runtest_setup(item):
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        unavailable("chromium is not on PATH")


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def store_url(tmp_path, monkeypatch):
    """Each test's own store."""
    url = f"sqlite:///{tmp_path / 'store.db'}"
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", url)
    return url


@pytest.fixture(scope="module", params=engine_params("sqlite", "postgres", "mysql"))
def any_store(request):
    """One store for a test file, on each kind of server."""
    from tests.gates import empty_store_url  # imports Airflow, which has to wait for its home

    with closing(Store(empty_store_url(request.param, request))) as store:
        yield store


def url_fixture(server):
    @pytest.fixture(scope="session", name=f"{server}_url")
    def url(pytestconfig):
        """The URL of a real server, shared by the whole run: keep to a schema or to table names of your own."""
        try:
            return os.environ.get(url_variable(server)) or pytestconfig.stash[POOL].url(server)
        except ServerError as error:
            reason = f"{server} did not start: {error}"
        return unavailable(reason)

    return url


postgres_url = url_fixture("postgres")
mysql_url = url_fixture("mysql")
spark_url = url_fixture("spark")
hive_url = url_fixture("hive")
trino_url = url_fixture("trino")
