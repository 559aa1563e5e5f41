"""One open connection, as each driver has to be handled."""

import socket
import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from airflow_dq_provider.warehouses.source import Purpose, Source

Row = tuple[Any, ...]
CONNECT_SECONDS = 30
# A peer that has vanished is noticed after a minute, and a firewall does not drop a long query's quiet connection.
KEEP_ALIVE_IDLE, KEEP_ALIVE_INTERVAL, KEEP_ALIVE_PROBES = 30, 10, 3


class Session(ABC):
    """Used by one thread at a time, but for `interrupt`. Its methods raise the driver's own errors."""

    locks_out_writers: ClassVar[bool] = False

    def __init__(self, source: Source, purpose: Purpose, stopped: threading.Event) -> None:
        self.source, self.purpose, self.stopped = source, purpose, stopped
        self.dialect = source.dialect
        self.has_read_tables = False
        self.connection = source.connect(purpose)

    @property
    def caches_files(self) -> bool:
        """Whether it goes on seeing the files that a table had when it first read it."""
        return False

    def take_for(self, purpose: Purpose) -> bool:
        """Return whether it now serves this purpose."""
        return purpose == self.purpose

    @abstractmethod
    def prepare(self) -> None:
        """Apply the purpose's flags and the settings that checks rely on, and correct `dialect` if need be."""

    @abstractmethod
    def query(self, sql: str, max_rows: int | None) -> list[Row]: ...

    def execute(self, sql: str) -> None:
        self.query(sql, None)

    @abstractmethod
    def interrupt(self) -> None:
        """End the running statement, from another thread. `stopped` is already set."""

    def close(self) -> None:
        self.connection.close()


def fetch(cursor: Any, max_rows: int | None) -> list[Row]:
    return [tuple(row) for row in (cursor.fetchall() if max_rows is None else cursor.fetchmany(max_rows))]


def keep_alive(line: socket.socket) -> None:
    if line.family == socket.AF_UNIX:
        return
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    timing = {"TCP_KEEPIDLE": KEEP_ALIVE_IDLE, "TCP_KEEPINTVL": KEEP_ALIVE_INTERVAL, "TCP_KEEPCNT": KEEP_ALIVE_PROBES}
    for option, value in timing.items():
        if hasattr(socket, option):  # not on every system
            line.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
