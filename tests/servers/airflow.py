"""A real Airflow in a folder of its own, for commands and for a live cluster on loopback.

Commands need no cluster::

    airflow = Airflow(tmp_path, env={"AIRFLOW_CONN_WAREHOUSE": "sqlite:///..."})
    airflow.add_dag("pipeline", source)
    assert airflow.command("airflow", "dags", "test", "pipeline").returncode == 0

A cluster costs some 20 s of CPU to start, so share one in a module-scoped fixture, add every DAG before it starts,
and mark the tests ``live``::

    @pytest.fixture(scope="module")
    def cluster(tmp_path_factory):
        airflow = Airflow(tmp_path_factory.mktemp("airflow"))
        airflow.add_dag("pipeline", source)
        with airflow.live(users={"vera": "viewer"}, triggerer=False) as cluster:
            cluster.wait_for_dags("pipeline")
            yield cluster

    run = cluster.trigger("pipeline", conf={"rows": 0}, logical_date="2013-02-08T00:00:00Z")
    assert run.wait() == "failed"
    assert run.states() == {"load": "success", "gate": "failed", "report": "upstream_failed"}
    run.tries(), run.xcom("gate", "report"), run.log("gate"), run.clear("gate")
    cluster.request("GET", "/data-quality/", user="vera")

The user ``admin`` always exists, and a user's password is their name. The store is at ``airflow.store_url``. DAGs
start unpaused. The components' logs are ``*.log`` in ``airflow.home``.
"""

import base64
import json
import os
import secrets
import shutil
import subprocess
import sys
import textwrap
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import requests

from airflow_dq_provider.store.database import Store
from tests.servers.install import cached
from tests.servers.process import HOST, ServerError, free_port, run, running
from tests.waiting import PATIENCE, wait_for

PROGRAMS = Path(sys.executable).parent
SETTINGS = {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    "AIRFLOW__CORE__PARALLELISM": "3",
    "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
    # A new or edited file is seen within seconds, and an unchanged one is not parsed again.
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "2",
    "AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "2",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    "AIRFLOW__DAG_PROCESSOR__PRINT_STATS_INTERVAL": "0",
    # A busy machine must make a test slow, not failed.
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
    "AIRFLOW__CORE__TASK_SUCCESS_OVERTIME": "120",
    "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "300",
    "AIRFLOW__DAG_PROCESSOR__STALE_DAG_THRESHOLD": "3600",
    "AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": "300",
    "AIRFLOW__TRIGGERER__TRIGGERER_HEALTH_CHECK_THRESHOLD": "300",
    "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "120",
}


def environment(home):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("AIRFLOW")}
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    # By default a component that waits five seconds for SQLite's lock fails.
    database = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db?timeout=60"}
    return {**inherited, **SETTINGS, **database, "AIRFLOW_HOME": str(home), "PATH": path}


def install_metadata_database(home):
    """Give ``home`` a migrated metadata database. Migrating is slow, so it is done once per Airflow version."""

    def migrate(folder):
        folder.mkdir()
        run([PROGRAMS / "airflow", "db", "migrate"], env=environment(folder))

    migrated = cached(f"airflow-{version('apache-airflow-core')}", migrate)
    for file in migrated.glob("airflow.db*"):
        shutil.copy(file, home)


class Airflow:
    """An installation in the folder ``home``. ``env`` overrides its environment variables."""

    def __init__(self, home, env=None):
        self.home = Path(home)
        self.dags_folder = self.home / "dags"
        self.dags_folder.mkdir(parents=True, exist_ok=True)
        install_metadata_database(self.home)
        self.env = {
            **environment(self.home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags_folder),
            # Components that start together would each generate keys of their own.
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            "AIRFLOW__DATA_QUALITY__STORE_URL": f"sqlite:///{self.home / 'store.db'}",
            **(env or {}),
        }

    @property
    def store_url(self):
        return self.env["AIRFLOW__DATA_QUALITY__STORE_URL"]

    def ask(self, question, *arguments):
        """The answer of one of the store's functions."""
        with closing(Store(self.store_url)) as store, store.read() as connection:
            return question(connection, *arguments)

    def add_dag(self, name, source):
        (self.dags_folder / f"{name}.py").write_text(textwrap.dedent(source))

    def command(self, program, *arguments):
        """Run ``airflow``, ``dq`` or ``python`` to its end. The result has returncode, stdout and stderr."""
        words = [PROGRAMS / program, *map(str, arguments)]
        return subprocess.run(
            words, env=self.env, cwd=self.home, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    @contextmanager
    def live(self, users=None, triggerer=False, url_prefix="", api_only=False):
        """Run a cluster. ``users`` maps names to the roles viewer, user, op or admin. ``url_prefix`` is like "/af"."""
        port, users = free_port(), {"admin": "admin", **(users or {})}
        url = f"http://{HOST}:{port}{url_prefix}"
        passwords = self.home / "passwords.json"
        passwords.write_text(json.dumps({name: name for name in users}))
        self.env |= {
            "AIRFLOW__API__BASE_URL": f"{url}/",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": ",".join(f"{name}:{role}" for name, role in users.items()),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(passwords),
        }
        # Or they would race to write it.
        (self.home / "airflow.cfg").touch()
        with ExitStack() as stack:

            def start(name, *options):
                command = [PROGRAMS / "airflow", name, *options]
                return stack.enter_context(running(command, self.home / f"{name}.log", patience=0, env=self.env))

            servers = [start("api-server", "--host", HOST, "--port", port)]
            if not api_only:
                servers.append(start("dag-processor"))
            cluster = Cluster(self, url, servers)
            servers[0].wait_until(lambda: cluster.api("GET", "version"))
            # Only now, since a scheduled task that finds no API server fails.
            if not api_only:
                servers += [start(name, "--skip-serve-logs") for name in ["scheduler"] + ["triggerer"] * triggerer]
            yield cluster


class Cluster:
    """A running Airflow at ``url``, driven through its REST API. ``airflow`` is its installation."""

    def __init__(self, airflow, url, servers):
        self.airflow = airflow
        self.url = url
        self.api_server = servers[0].process
        self._servers = servers
        self._tokens = {}

    def token(self, user="admin"):
        """For a bearer header, or a browser's ``_token`` cookie."""
        if user not in self._tokens:
            reply = self.request("POST", "/auth/token", user=None, json={"username": user, "password": user})
            reply.raise_for_status()
            self._tokens[user] = reply.json()["access_token"]
        return self._tokens[user]

    def request(self, method, path, user="admin", headers=None, **options):
        """The response to any request, sent as ``user`` (None is anonymous)."""
        login = {"Authorization": f"Bearer {self.token(user)}"} if user else {}
        return requests.request(method, self.url + path, headers=login | (headers or {}), timeout=PATIENCE, **options)

    def api(self, method, path, **options):
        """The JSON answer to a call under /api/v2/ that has to succeed."""
        reply = self.request(method, f"/api/v2/{path}", headers={"Accept": "application/json"}, **options)
        if not reply.ok:
            raise ServerError(f"{method} {path} gave {reply.status_code}: {reply.text}")
        return reply.json() if reply.content else None

    def wait_for(self, condition, description):
        """Poll ``condition`` and return its first true value. A component that has died fails at once."""

        def holds():
            for server in self._servers:
                server.require_alive()
            return condition()

        return wait_for(holds, f"{description}. The logs are in {self.airflow.home}", pause=0.4)

    def wait_for_dags(self, *dag_ids):
        """Wait until these DAGs are parsed. A DAG file that cannot be imported fails at once."""

        def parsed():
            if set(dag_ids) <= {dag["dag_id"] for dag in self.api("GET", "dags?limit=100")["dags"]}:
                return True
            for error in self.api("GET", "importErrors")["import_errors"]:
                raise ServerError(f"{error['filename']} cannot be imported:\n{error['stack_trace']}")
            return False

        self.wait_for(parsed, f"the DAGs {dag_ids}")

    def trigger(self, dag_id, conf=None, logical_date=None, **fields):
        """Start a run. ``logical_date`` is an aware datetime, or its ISO text."""
        body = {"conf": conf or {}, "logical_date": logical_date and str(logical_date), **fields}
        return Run(self, dag_id, self.api("POST", f"dags/{dag_id}/dagRuns", json=body)["dag_run_id"])

    def runs(self, dag_id):
        """All runs of a DAG, oldest first, including those that a schedule or an asset started."""
        found = self.api("GET", f"dags/{dag_id}/dagRuns?order_by=id&limit=100")["dag_runs"]
        return [Run(self, dag_id, item["dag_run_id"]) for item in found]


class Run:
    """One run of a DAG in a cluster."""

    def __init__(self, cluster, dag_id, run_id):
        self.cluster = cluster
        self.dag_id = dag_id
        self.run_id = run_id
        self.path = f"dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"

    def state(self):
        return self.cluster.api("GET", self.path)["state"]

    def wait(self):
        """Wait for the run to end, and return "success" or "failed"."""
        [state] = self.cluster.wait_for(lambda: {self.state()} & {"success", "failed"}, f"the end of {self.path}")
        return state

    def wait_for_task(self, task_id, *states):
        self.cluster.wait_for(lambda: self.states().get(task_id) in states, f"{task_id} to be one of {states}")

    def _per_task(self, field):
        tasks = self.cluster.api("GET", f"{self.path}/taskInstances?limit=100")["task_instances"]
        return {
            task["task_id"] if task["map_index"] < 0 else f"{task['task_id']}[{task['map_index']}]": task[field]
            for task in tasks
        }

    def states(self):
        """Each task's state. A mapped task appears as ``name[0]``, ``name[1]`` and so on."""
        return self._per_task("state")

    def tries(self):
        return self._per_task("try_number")

    def xcom(self, task_id, key="return_value"):
        return self.cluster.api("GET", f"{self.path}/taskInstances/{task_id}/xcomEntries/{key}")["value"]

    def log(self, task_id, attempt=None):
        """The text of an attempt's log, by default the last: each message, and any exception under it."""
        # Not through the API, which asks a log server on the machine's own address about a task that is running.
        folder = self.cluster.airflow.home / f"logs/dag_id={self.dag_id}/run_id={self.run_id}/task_id={task_id}"
        file, lines = folder / f"attempt={attempt or self.tries()[task_id]}.log", []
        # The last piece is empty, or a line that is being written.
        for entry in map(json.loads, file.read_bytes().split(b"\n")[:-1] if file.exists() else ()):
            lines.append(entry["event"])
            lines.extend(f"{error['exc_type']}: {error['exc_value']}" for error in entry.get("error_detail") or ())
        return "\n".join(lines)

    def clear(self, *task_ids):
        """Run these tasks, and all after them, again."""
        body = {
            "dag_run_id": self.run_id,
            "task_ids": task_ids,
            "include_downstream": True,
            "only_failed": False,
            "dry_run": False,
        }
        self.cluster.api("POST", f"dags/{self.dag_id}/clearTaskInstances", json=body)
