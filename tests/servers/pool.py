"""Start each server at most once in a test run, whichever xdist worker asks first."""

import json
import subprocess
import sys
from pathlib import Path

import psutil

from tests.servers.install import locked
from tests.servers.process import ServerError, stop

ROOT = Path(__file__).parents[2]


class ServerPool:
    """The servers of the run led by process ``owner``, recorded in a folder that all of its workers see.

    Each is held by a process of its own, which outlives the worker that started it but not a killed ``owner``.
    """

    def __init__(self, folder, owner):
        self.folder = folder
        self.owner = owner

    def url(self, engine):
        record = self.folder / f"{engine}.json"
        with locked(self.folder / f"{engine}.lock"):
            if not record.exists():
                record.write_text(json.dumps(self._start(engine)))
        outcome = json.loads(record.read_text())
        if "error" in outcome:
            raise ServerError(outcome["error"])
        return outcome["url"]

    def _start(self, engine):
        log = self.folder / f"{engine}.log"
        with log.open("w") as errors:
            keeper = subprocess.Popen(
                [sys.executable, "-m", "tests.servers", engine, "--owner", str(self.owner)],
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        with keeper.stdout:
            url = keeper.stdout.readline().strip().partition("=")[2]
        if url:
            return {"url": url, "pid": keeper.pid, "started": psutil.Process(keeper.pid).create_time()}
        keeper.wait()
        return {"error": log.read_text()[-4000:]}

    def stop_all(self):
        for record in self.folder.glob("*.json"):
            outcome = json.loads(record.read_text())
            if "pid" in outcome and psutil.pid_exists(outcome["pid"]):
                keeper = psutil.Process(outcome["pid"])
                if keeper.create_time() == outcome["started"]:
                    stop(keeper, patience=30)
