"""One use of a connection, on a thread of its own, so that a server that hangs cannot hold the caller."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from airflow_dq_provider.model.errors import WarehouseUnavailableError
from airflow_dq_provider.warehouses.limits import Limits, in_background
from airflow_dq_provider.warehouses.session import CONNECT_SECONDS, Session

T = TypeVar("T")
STOP_SECONDS = 8.0  # HiveServer2 may hold a poll for five
_REPEAT_SECONDS = 0.25


class Call(Generic[T]):
    _result: T

    def __init__(
        self, session: Session | None, connect: Callable[[threading.Event], Session], work: Callable[[Session], T]
    ) -> None:
        self.session = session
        self.is_connected = session is not None
        self._connect, self._work = connect, work
        self._error: BaseException | None = None
        self._stopped = session.stopped if session else threading.Event()
        self._done, self._wake = threading.Event(), threading.Event()
        self._stopper: threading.Thread | None = None
        self._give_up_at = 0.0
        self._lock = threading.Lock()

    @property
    def is_stopped(self) -> bool:
        """If so, the call closes its session itself."""
        return self._stopped.is_set()

    def run(self, limits: Limits) -> T:
        """Raises what `connect` or `work` raised, or WarehouseUnavailableError."""
        with limits.running(self.stop):
            worker = threading.Thread(target=self._run, name="dq-warehouse", daemon=True)
            try:
                worker.start()
                self._wait(limits)
            except BaseException:
                # Also for Ctrl-C and a task's time-out, which are raised on the waiting thread.
                self.stop()
                raise
        if self._error:
            raise self._error
        return self._result

    def stop(self) -> None:
        """End the statement on the server and close the session, waiting a bounded time for both."""
        with self._lock:
            if self._stopper is None:
                self._stopped.set()
                self._wake.set()
                self._give_up_at = time.monotonic() + (STOP_SECONDS if self.is_connected else 0)
                self._stopper = in_background(self._interrupt_and_close)
        self._stopper.join(max(0, self._give_up_at - time.monotonic()))

    def _wait(self, limits: Limits) -> None:
        if not self._wake.wait(min(limits.seconds_left(), CONNECT_SECONDS)) and not self.is_connected:
            limits.seconds_left()
            raise TimeoutError(f"no answer within {CONNECT_SECONDS} s")
        while not self._wake.wait(limits.seconds_left()):
            pass
        # An interrupted statement can look finished, with some of its rows.
        if self.is_stopped:
            raise WarehouseUnavailableError("the query was cancelled")

    def _run(self) -> None:
        try:
            if self.session is None:
                self.session = self._connect(self._stopped)
                self.session.prepare()
                self.is_connected = True
            if not self.is_stopped:
                self._result = self._work(self.session)
        except BaseException as error:
            self._error = error
        finally:
            self._done.set()
            self._wake.set()

    def _interrupt_and_close(self) -> None:
        # More than once, because an interruption that arrives just before its statement does nothing.
        while True:
            if self.session and self.is_connected and time.monotonic() < self._give_up_at:
                with suppress(Exception):
                    self.session.interrupt()
            if self._done.wait(_REPEAT_SECONDS if time.monotonic() < self._give_up_at else None):
                break
        if self.session:
            self.session.close()
