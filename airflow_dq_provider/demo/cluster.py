"""The demo's Airflow: an API server and a scheduler on loopback, driven through the REST API."""

import json
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any, NoReturn

import requests

from airflow_dq_provider.demo import DemoError
from airflow_dq_provider.demo.flights import EARLIER_DAYS
from airflow_dq_provider.demo.home import USER, Home, python
from airflow_dq_provider.demo.programs import Program, started
from airflow_dq_provider.demo.receiver import LOOPBACK
from airflow_dq_provider.demo.screen import Screen
from airflow_dq_provider.model.errors import UsageError

_PATIENCE_SECONDS = 600
_POLL_SECONDS = 1
_PREPARE = "airflow_dq_provider.demo.prepare"


class Cluster:
    def __init__(self, home: Home, url: str, password: str, programs: list[Program]) -> None:
        self.home, self.url, self.password = home, url, password
        self._programs = programs
        self._session = requests.Session()
        self._session.trust_env = False
        # The server may close an idle connection just as it is used again.
        self._session.headers.update({"Accept": "application/json", "Connection": "close"})

    def sign_in(self) -> None:
        def is_listening() -> bool:
            try:
                return self._session.get(f"{self.url}/api/v2/version", timeout=_PATIENCE_SECONDS).ok
            except requests.RequestException:
                return False

        self.wait_for(is_listening, "Airflow's API server")
        token = self.call("POST", "auth/token", {"username": USER, "password": self.password})["access_token"]
        self._session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        try:
            reply = self._session.request(method, f"{self.url}/{path}", json=body, timeout=_PATIENCE_SECONDS)
            reply.raise_for_status()
            return reply.json()
        except requests.RequestException as error:
            self._require_running()
            raise DemoError(
                f"Airflow did not answer as expected ({error}): see {self.home.log('api-server')}"
            ) from None

    def trigger(self, dag_id: str, day: date) -> "Run":
        run = Run(self, dag_id, day)
        self.call("POST", f"api/v2/dags/{dag_id}/dagRuns", {"dag_run_id": run.id, "logical_date": f"{day}T00:00:00Z"})
        return run

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            self._require_running()
            if time.monotonic() > deadline:
                raise DemoError(f"waited {_PATIENCE_SECONDS} s for {what}: see the logs in {self.home.path / 'logs'}")
            time.sleep(_POLL_SECONDS)

    def serve(self) -> NoReturn:
        while True:
            self._require_running()
            time.sleep(_POLL_SECONDS)

    def _require_running(self) -> None:
        for program in self._programs:
            program.require_running()


@dataclass(frozen=True)
class Run:
    cluster: Cluster
    dag_id: str
    day: date

    @property
    def id(self) -> str:
        return f"demo_{self.day}"

    def has_ended(self) -> bool:
        return self._get("")["state"] in {"success", "failed"}

    def states(self) -> dict[str, str | None]:
        return {task["task_id"]: task["state"] for task in self._get("/taskInstances")["task_instances"]}

    def log(self, task_id: str) -> list[str]:
        """The messages of the task's first try."""
        # Not through the API, which for a running task asks a log server on the machine's own address.
        file = self.cluster.home.path / f"logs/dag_id={self.dag_id}/run_id={self.id}/task_id={task_id}/attempt=1.log"
        whole_lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
        return [json.loads(line)["event"] for line in whole_lines]

    def _get(self, path: str) -> Any:
        return self.cluster.call("GET", f"api/v2/dags/{self.dag_id}/dagRuns/{self.id}{path}")


@contextmanager
def running_airflow(
    home: Home, screen: Screen, receiver_url: str, *, port: int, reads_edits: bool
) -> Iterator[Cluster]:
    """Port 0 is any that is free. `reads_edits` adds the DAG processor."""
    # Not `airflow standalone`, whose log servers listen on every interface.
    with ExitStack() as stack:
        with _reserved(port) as port, screen.waiting(f"Setting up Airflow in {home.path}"):
            url, password = f"http://{LOOPBACK}:{port}", secrets.token_hex(6)
            home.furnish(url, password)
            with started(home, "set-up", python(_PREPARE, "airflow", receiver_url)) as setting_up:
                setting_up.finish()
        commands = {
            "api-server": ["--host", LOOPBACK, "--port", str(port)],
            "scheduler": ["--skip-serve-logs"],
            **({"dag-processor": []} if reads_edits else {}),
        }
        with screen.waiting("Starting Airflow, and loading the flights"):
            programs = [
                stack.enter_context(started(home, name, python("airflow", name, *options)))
                for name, options in commands.items()
            ]
            with started(home, "loading", python(_PREPARE, "flights")) as loading:
                loading.finish()
            cluster = Cluster(home, url, password, programs)
            cluster.sign_in()
        screen.say(
            f"Airflow {version('apache-airflow-core')} is running, on SQLite and the real flights out of New York.",
            f"The {len(EARLIER_DAYS)} days up to {EARLIER_DAYS[-1]} are loaded and checked.",
        )
        yield cluster


@contextmanager
def _reserved(port: int) -> Iterator[int]:
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            holder.bind((LOOPBACK, port))
        except OSError as error:
            raise UsageError(f"port {port} cannot be used ({error.strerror}): give another --port") from None
        yield holder.getsockname()[1]
