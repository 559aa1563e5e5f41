"""The outbox: what waits to be sent, what was sent, and what each destination has been told."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from airflow_dq_provider.model.table import digest
from airflow_dq_provider.store.alert_tables import alerts, announcements, destinations
from airflow_dq_provider.store.database import upsert

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_DESTINATION = alerts.c["channel", "conn_id", "recipients"]
_is_waiting = alerts.c.sent_at.is_(None)


@dataclass(frozen=True, order=True)
class Destination:
    """A chat group, a webhook or a list of email recipients."""

    channel: str
    conn_id: str
    recipients: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return digest(self.channel, self.conn_id, *self.recipients)

    def __str__(self) -> str:
        return f"{self.channel} '{self.conn_id}'"


@dataclass(frozen=True)
class Delivery:
    """How far one alert has come."""

    destination: Destination
    kind: str
    created_at: datetime
    sent_at: datetime | None  # None while it waits
    attempts: int
    last_error: str | None
    sent_with: int | None  # how many alerts shared its message: more than one is a digest


@dataclass(frozen=True)
class Turns:
    """When a destination may next be sent to."""

    rested_at: datetime = _LONG_AGO  # when earlier messages stop counting against its rate limit
    held_until: datetime = _LONG_AGO  # while one process is sending
    retry_at: datetime = _LONG_AGO
    failures: int = 0  # in a row


@dataclass(frozen=True)
class Announcement:
    gravity: int
    run_id: str | None
    announced_at: datetime


def add_alert(
    connection: sa.Connection, destination: Destination, *, key: str, kind: str, body: str, report_id: str | None = None
) -> None:
    """A destination gets one alert per key, however often it is added."""
    row = {
        "id": digest(destination.id, kind, key),
        "destination_id": destination.id,
        "channel": destination.channel,
        "conn_id": destination.conn_id,
        "recipients": json.dumps(destination.recipients),
        "kind": kind,
        "report_id": report_id,
        "body": body,
        "created_at": datetime.now(UTC),
        "attempts": 0,
    }
    upsert(connection, alerts, [row], replace=False)


def waiting_destinations(connection: sa.Connection) -> dict[Destination, datetime]:
    """Return each destination that has alerts waiting, with the time of the newest."""
    newest = sa.func.max(alerts.c.created_at).label("newest")
    rows = connection.execute(sa.select(*_DESTINATION, newest).where(_is_waiting).group_by(*_DESTINATION))
    return {_destination(row): row.newest for row in rows}


def oldest_waiting(connection: sa.Connection, destination: Destination) -> datetime | None:
    query = sa.select(sa.func.min(alerts.c.created_at)).where(_is_waiting, alerts.c.destination_id == destination.id)
    oldest: datetime | None = connection.scalar(query)
    return oldest


def waiting_bodies(connection: sa.Connection, destination: Destination, limit: int) -> dict[str, str]:
    """Return the bodies of the oldest waiting alerts, in order, by id."""
    query = sa.select(alerts.c.id, alerts.c.body).where(_is_waiting, alerts.c.destination_id == destination.id)
    return {row.id: row.body for row in connection.execute(query.order_by(alerts.c.created_at).limit(limit))}


def record_attempt(connection: sa.Connection, ids: Collection[str], error: str | None) -> None:
    outcome = {"last_error": error} if error else {"sent_at": datetime.now(UTC), "sent_with": len(ids)}
    connection.execute(alerts.update().where(alerts.c.id.in_(ids)).values(attempts=alerts.c.attempts + 1, **outcome))


def load_turns(connection: sa.Connection, destination: Destination, *, lock: bool = False) -> Turns:
    """With `lock`, nobody else can change them until the transaction ends."""
    query = sa.select(*destinations.c["rested_at", "held_until", "retry_at", "failures"])
    query = query.where(destinations.c.id == destination.id)
    if lock:
        upsert(connection, destinations, [{"id": destination.id, **asdict(Turns())}], replace=False)
        query = query.with_for_update()
    row = connection.execute(query).first()
    return Turns(*row) if row else Turns()


def save_turns(connection: sa.Connection, destination: Destination, turns: Turns) -> None:
    upsert(connection, destinations, [{"id": destination.id, **asdict(turns)}])


def load_announcements(connection: sa.Connection, subject: str) -> dict[str, Announcement]:
    rows = connection.execute(sa.select(announcements).where(announcements.c.subject == subject))
    return {row.rule: Announcement(row.gravity, row.run_id, row.announced_at) for row in rows}


def save_announcements(
    connection: sa.Connection, subject: str, made: dict[str, Announcement], recovered: Collection[str]
) -> None:
    upsert(connection, announcements, [{"subject": subject, "rule": rule, **asdict(made[rule])} for rule in made])
    if recovered:
        connection.execute(
            announcements.delete().where(announcements.c.subject == subject, announcements.c.rule.in_(recovered))
        )


def report_deliveries(connection: sa.Connection, report_id: str) -> list[Delivery]:
    return _deliveries(connection, alerts.c.report_id == report_id)


def destinations_told(connection: sa.Connection, report_ids: Collection[str]) -> list[Destination]:
    query = sa.select(*_DESTINATION).where(alerts.c.report_id.in_(list(report_ids)))
    return sorted(map(_destination, connection.execute(query.distinct())))


def waiting_deliveries(connection: sa.Connection) -> list[Delivery]:
    return _deliveries(connection, _is_waiting)


def discard_waiting(connection: sa.Connection, conn_id: str) -> int:
    return connection.execute(alerts.delete().where(_is_waiting, alerts.c.conn_id == conn_id)).rowcount


def forget_before(connection: sa.Connection, time: datetime) -> None:
    """Delete old alerts that were sent. One that waits is never deleted."""
    connection.execute(alerts.delete().where(alerts.c.sent_at < time))
    connection.execute(announcements.delete().where(announcements.c.announced_at < time))


def _deliveries(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Delivery]:
    columns: Iterable[Any] = (column for column in alerts.c if column is not alerts.c.body)
    rows = connection.execute(sa.select(*columns).where(condition).order_by(alerts.c.created_at))
    return [
        Delivery(_destination(row), row.kind, row.created_at, row.sent_at, row.attempts, row.last_error, row.sent_with)
        for row in rows
    ]


def _destination(row: Any) -> Destination:
    return Destination(row.channel, row.conn_id, tuple(json.loads(row.recipients)))
