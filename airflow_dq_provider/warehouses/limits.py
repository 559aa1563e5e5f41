"""Time limits and cancellation, shared by the warehouses of one run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from airflow_dq_provider.model.errors import WarehouseUnavailableError

# Each stop bounds its own wait, unless `cancel` runs in a signal handler that has interrupted one.
_CANCEL_SECONDS = 15


class Limits:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: list[tuple[float, timedelta]] = []
        self._is_cancelled = False
        self._running: set[Callable[[], None]] = set()

    @contextmanager
    def within(self, limit: timedelta | None) -> Iterator[None]:
        deadlines = [] if limit is None else [(time.monotonic() + limit.total_seconds(), limit)]
        with self._lock:
            self._deadlines = self._deadlines + deadlines
        try:
            yield
        finally:
            with self._lock:
                self._deadlines = [deadline for deadline in self._deadlines if deadline not in deadlines]

    def seconds_left(self) -> float:
        """Raises WarehouseUnavailableError once there are none."""
        if self._is_cancelled:
            raise WarehouseUnavailableError("the query was cancelled")
        if not (deadlines := self._deadlines):
            return threading.TIMEOUT_MAX
        end, limit = min(deadlines)
        if (left := end - time.monotonic()) <= 0:
            raise WarehouseUnavailableError(f"timed out: the limit of {limit.total_seconds():g} s has passed")
        return min(left, threading.TIMEOUT_MAX)

    @contextmanager
    def running(self, stop: Callable[[], None]) -> Iterator[None]:
        """Have `stop` called if the run is cancelled during the block."""
        with self._lock:
            self._running.add(stop)
        try:
            yield
        finally:
            with self._lock:
                self._running.discard(stop)

    def cancel(self) -> None:
        """Stop what runs and refuse all that follows. Returns when the servers have been told."""
        self._is_cancelled = True
        side_by_side(list(self._running), _CANCEL_SECONDS)


def in_background(action: Callable[[], object]) -> threading.Thread:
    """For tidying up, which may fail or hang when a server is gone, and must not hold the process."""

    def quietly() -> None:
        with suppress(Exception):
            action()

    thread = threading.Thread(target=quietly, name="dq-warehouse", daemon=True)
    thread.start()
    return thread


def side_by_side(actions: list[Callable[[], None]], seconds: float | None) -> None:
    started = time.monotonic()
    for thread in [in_background(action) for action in actions]:
        thread.join(None if seconds is None else max(0, started + seconds - time.monotonic()))
