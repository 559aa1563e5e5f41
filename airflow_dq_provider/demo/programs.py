"""Starting the demo's programs, and stopping them with all that they started."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import psutil

from airflow_dq_provider.demo import DemoError
from airflow_dq_provider.demo.home import Home

_PATIENCE_SECONDS = 3
_LOG_LINES_SHOWN = 8


@dataclass(frozen=True)
class Program:
    process: "subprocess.Popen[bytes]"
    log: Path

    def finish(self) -> None:
        if self.process.wait():
            raise self._failure()

    def require_running(self) -> None:
        if self.process.poll() is not None:
            raise self._failure()

    def _failure(self) -> DemoError:
        ending = self.log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        first = f"{self.log.stem} ended with status {self.process.returncode}. The end of {self.log}:"
        return DemoError("\n".join([first, *ending]))


@contextmanager
def started(home: Home, name: str, command: list[str], output: TextIO | None = None) -> Iterator[Program]:
    """All that it prints goes to its log, unless `output` takes its standard output."""
    with home.log(name).open("ab") as log:
        process = subprocess.Popen(
            command,
            cwd=home.path,
            env=home.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output or log,
            stderr=log,
            # Ctrl-C then reaches the demo alone, which stops its programs in order.
            start_new_session=True,
        )
    try:
        yield Program(process, home.log(name))
    finally:
        if process.poll() is None:
            _stop(process)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    # Tasks have process groups of their own, so a signal to the scheduler's would miss them.
    descendants = psutil.Process(process.pid).children(recursive=True)
    try:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_PATIENCE_SECONDS)
    finally:
        process.kill()
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        process.wait()
