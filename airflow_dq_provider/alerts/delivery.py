"""Sends what waits in the outbox. Processes take turns through the store, so that together they keep to one pace."""

import logging
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from airflow_dq_provider.alerts.alert import Alert, AlertContext
from airflow_dq_provider.alerts.channels.channel import ContentRefusedError, DeliveryError
from airflow_dq_provider.alerts.endpoint import Endpoint, Endpoints
from airflow_dq_provider.alerts.outbox import by_destination, report_alert, wanting
from airflow_dq_provider.alerts.sending import describe, send
from airflow_dq_provider.model.background import in_background
from airflow_dq_provider.model.report import Report
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store import alerts as stored
from airflow_dq_provider.store.alerts import Destination, Turns
from airflow_dq_provider.store.database import Store

log = logging.getLogger(__name__)

SECONDS = 12
# At most 3 messages in a second and 18 in a minute, which is inside every service's limit. The interval is well
# under SECONDS, so that the last task of a storm can wait for its turn and nothing is left for later.
BURST = 3
INTERVAL = timedelta(seconds=4)
FIRST_RETRY = timedelta(seconds=15)
LONGEST_RETRY = timedelta(minutes=15)
_LONGEST_SEND = 30
_SHORTEST_SEND = 0.5
_TIME_TO_RECORD = 0.5
_POLL_SECONDS = 0.25
_MOST_ALERTS_IN_A_MESSAGE = 1000


def deliver(store: Store, endpoints: Endpoints, seconds: float = SECONDS, *, retry_now: bool = False) -> None:
    """Return within `seconds`, and never raise. What could not be sent stays in the store.

    `retry_now` does not wait out the pause that follows a failure.
    """
    deadline = time.monotonic() + seconds

    def find_waiting() -> dict[Destination, datetime]:
        with store.read() as connection:
            return stored.waiting_destinations(connection)

    finding = in_background(find_waiting)
    if _finish({"the outbox": finding}, deadline):
        couriers = {
            destination: _Courier(store, endpoints, destination, deadline, retry_now).start(newest)
            for destination, newest in finding.result().items()
        }
        _finish(couriers, deadline)


def send_directly(
    report: Report, subscriptions: Iterable[Subscription], context: AlertContext, endpoints: Endpoints
) -> None:
    """For when the store is down: one try, with no memory of what was sent before. Never raises."""
    deadline = time.monotonic() + SECONDS
    # The link would lead to a report that was not stored.
    context = replace(context, link=None)

    def send_one(destination: Destination, alert: Alert) -> None:
        send(destination, endpoints(destination.conn_id), [alert], SECONDS)

    sendings = {}
    for destination, its_subscriptions in by_destination(subscriptions).items():
        if results := [result for result in report.results if wanting(its_subscriptions, [result])]:
            alert = report_alert(report, results, its_subscriptions, context)
            sendings[destination] = in_background(partial(send_one, destination, alert))
    _finish(sendings, deadline)


def _finish(jobs: Mapping[Any, Future[Any]], deadline: float) -> bool:
    """Wait for the jobs, log those that fail, and return whether none did."""
    wait(jobs.values(), deadline - time.monotonic())
    problems = {
        name: describe(error)
        for name, job in jobs.items()
        if (error := job.exception() if job.done() else DeliveryError("out of time"))
    }
    for name, problem in problems.items():
        log.warning("Alerts not sent: %s: %s", name, problem)
    return not problems


class _Courier:
    """Delivers to one destination."""

    def __init__(
        self, store: Store, endpoints: Endpoints, destination: Destination, deadline: float, retry_now: bool
    ) -> None:
        self.store = store
        self.endpoints = endpoints
        self.destination = destination
        self.deadline = deadline
        self.retry_now = retry_now
        self.endpoint: Endpoint | None = None
        self.counts_only = False

    def start(self, newest: datetime) -> Future[None]:
        return in_background(partial(self._run, newest))

    def _run(self, newest: datetime) -> None:
        """Go on until the alerts up to `newest` are sent, by this process or by another, or cannot be in time."""
        while True:
            with self.store.read() as connection:
                oldest = stored.oldest_waiting(connection, self.destination)
                turns = stored.load_turns(connection, self.destination)
            if oldest is None or oldest > newest:
                return
            # A turn is worth waiting for. A destination that failed is not: every gate would be slowed by it.
            patience = min(self._seconds_left() - _SHORTEST_SEND, INTERVAL.total_seconds())
            if self._pause(turns) > patience:
                log.warning(
                    "Alerts for %s wait in the store. The next gate or the watchdog sends them", self.destination
                )
                return
            if self._is_free(turns):
                self._take_turn()
            else:
                time.sleep(max(self._pause(turns), _POLL_SECONDS))

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic() - _TIME_TO_RECORD

    def _pause(self, turns: Turns) -> float:
        start = turns.rested_at - (BURST - 1) * INTERVAL
        if not self.retry_now:
            start = max(start, turns.retry_at)
        return max(0, (start - datetime.now(UTC)).total_seconds())

    def _is_free(self, turns: Turns) -> bool:
        return not self._pause(turns) and turns.held_until <= datetime.now(UTC)

    def _take_turn(self) -> None:
        with self.store.write() as connection:
            turns = stored.load_turns(connection, self.destination, lock=True)
            bodies = stored.waiting_bodies(connection, self.destination, _MOST_ALERTS_IN_A_MESSAGE)
            seconds = min(self._seconds_left(), _LONGEST_SEND)
            if not (bodies and self._is_free(turns) and seconds >= _SHORTEST_SEND):
                return
            # If this process dies, the hold runs out and the same alerts are sent again.
            held = replace(_spent(turns), held_until=datetime.now(UTC) + timedelta(seconds=seconds) + INTERVAL)
            stored.save_turns(connection, self.destination, held)
        batch = _next_message({key: Alert.from_json(body) for key, body in bodies.items()})
        failure = self._send(list(batch.values()), seconds)
        with self.store.write() as connection:
            if stored.load_turns(connection, self.destination, lock=True) == held:
                stored.save_turns(connection, self.destination, self._after(turns, failure))
            stored.record_attempt(connection, batch.keys(), str(failure) if failure else None)
        if failure:
            log.warning("Alerts not sent: %s: %s", self.destination, failure)
        else:
            log.info("Sent %d alert(s) to %s", len(batch), self.destination)
        self.retry_now = self.retry_now and not failure
        self.counts_only = isinstance(failure, ContentRefusedError)

    def _send(self, alerts: list[Alert], seconds: float) -> DeliveryError | None:
        end = time.monotonic() + seconds
        try:
            self.endpoint = self.endpoint or self.endpoints(self.destination.conn_id)
            send(self.destination, self.endpoint, alerts, end - time.monotonic(), counts_only=self.counts_only)
        except DeliveryError as error:
            return error
        except Exception as error:
            return DeliveryError(describe(error))
        return None

    def _after(self, turns: Turns, failure: DeliveryError | None) -> Turns:
        now = datetime.now(UTC)
        # Counted from the answer, since the service may have seen the message only then.
        turns = replace(_spent(turns), held_until=now)
        if failure is None:
            return replace(turns, retry_at=now, failures=0)
        if isinstance(failure, ContentRefusedError) and not self.counts_only:
            return replace(turns, retry_at=now)
        pause = min(FIRST_RETRY * 2 ** min(turns.failures, 10), LONGEST_RETRY)
        if failure.retry_after is not None:
            # Unlike a pause of our own choosing, this one binds `retry_now` too.
            turns = replace(turns, rested_at=max(turns.rested_at, now + failure.retry_after + (BURST - 1) * INTERVAL))
            pause = failure.retry_after
        return replace(turns, retry_at=now + pause, failures=turns.failures + 1)


def _next_message(waiting: Mapping[str, Alert]) -> dict[str, Alert]:
    """The oldest alert and those of its kind. None overtakes one on its partition, whose last word must be true."""
    kind = next(iter(waiting.values())).kind
    batch, passed_over = {}, set()
    for key, alert in waiting.items():
        if alert.kind == kind and alert.place not in passed_over:
            batch[key] = alert
        else:
            passed_over.add(alert.place)
    return batch


def _spent(turns: Turns) -> Turns:
    return replace(turns, rested_at=max(turns.rested_at, datetime.now(UTC)) + INTERVAL)
