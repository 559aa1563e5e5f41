"""Decides who is told what, and stores that in the transaction that stores its cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC

import sqlalchemy as sa

from airflow_dq_provider.alerts.alert import RESULTS, Alert, AlertContext, gravity
from airflow_dq_provider.alerts.notices import Notice
from airflow_dq_provider.alerts.wording import Wording
from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.rules.notify import Subscription
from airflow_dq_provider.store.alerts import (
    Announcement,
    Destination,
    add_alert,
    load_announcements,
    save_announcements,
)

__all__ = ["AlertContext", "by_destination", "enqueue", "enqueue_notice", "notice_alert", "report_alert", "wanting"]


def enqueue(
    connection: sa.Connection, report: Report, subscriptions: Iterable[Subscription], context: AlertContext
) -> None:
    """Give each destination one alert with the report's new, worse, due and recovered findings, if there are any."""
    run_id = report.attempt.run_id if report.attempt else None
    # Two gates may each have a rule of the same name, and one's pass is not the other's recovery.
    gate = str(report.attempt.gate) if report.attempt else ""
    for destination, its_subscriptions in by_destination(subscriptions).items():
        subject = digest(destination.id, report.table.id, report.partition.key, gate)
        earlier = load_announcements(connection, subject)
        findings, recoveries = [], []
        for result in report.results:
            last = earlier.get(digest(result.rule))
            if result.status is Status.PASS and last:
                recoveries.append(result)
            elif any(_is_due(result, last, report, run_id, asker) for asker in wanting(its_subscriptions, [result])):
                findings.append(result)
        if findings or recoveries:
            made = {
                digest(result.rule): Announcement(gravity(result), run_id, report.checked_at) for result in findings
            }
            save_announcements(connection, subject, made, [digest(result.rule) for result in recoveries])
            body = report_alert(report, findings + recoveries, its_subscriptions, context).to_json()
            add_alert(connection, destination, key=report.id, kind=RESULTS, body=body, report_id=report.id)


def enqueue_notice(connection: sa.Connection, notice: Notice, subscriptions: Iterable[Subscription]) -> None:
    """Calling it again with the same notice adds nothing."""
    wanted = [asker for asker in subscriptions if notice.category is None or notice.category in asker.when]
    for destination, its_subscriptions in by_destination(wanted).items():
        body = notice_alert(notice, its_subscriptions).to_json()
        add_alert(connection, destination, key=notice.key, kind=notice.kind, body=body)


def by_destination(subscriptions: Iterable[Subscription]) -> dict[Destination, list[Subscription]]:
    grouped = defaultdict(list)
    for subscription in subscriptions:
        recipients = tuple(sorted(set(subscription.to)))
        grouped[Destination(subscription.channel, subscription.conn_id, recipients)].append(subscription)
    # Writers that lock rows in one order cannot deadlock.
    return dict(sorted(grouped.items()))


def wanting(subscriptions: Iterable[Subscription], results: Iterable[Result]) -> list[Subscription]:
    categories = {result.category for result in results}
    return [subscription for subscription in subscriptions if categories.intersection(subscription.when)]


def report_alert(
    report: Report, results: Sequence[Result], subscriptions: Sequence[Subscription], context: AlertContext
) -> Alert:
    alert = Alert(
        id=report.id,
        kind=RESULTS,
        language=subscriptions[0].language,
        context=context,
        table=results[0].table,
        partition=str(report.partition) or None,
        gate=str(report.attempt.gate) if report.attempt else None,
        checked_at=report.checked_at.astimezone(report.scheduled_at.tzinfo or UTC).isoformat(" ", "seconds"),
        blocked=report.blocked,
        results=tuple(
            replace(result, sql=(), rows_sql=None, message=hide_secrets(result.message)) for result in results
        ),
    )
    return _mentioning(alert, wanting(subscriptions, results))


def notice_alert(notice: Notice, subscriptions: Sequence[Subscription]) -> Alert:
    language = subscriptions[0].language
    title, *lines = notice.write(Wording(language))
    alert = Alert(
        id=digest(notice.kind, notice.key),
        kind=notice.kind,
        language=language,
        context=notice.context,
        table=notice.table,
        partition=notice.partition or None,
        title=title,
        lines=tuple(map(hide_secrets, lines)),
    )
    return _mentioning(alert, subscriptions if notice.is_urgent else [])


def _mentioning(alert: Alert, subscriptions: Sequence[Subscription]) -> Alert:
    people = dict.fromkeys(person for subscription in subscriptions for person in subscription.mention)
    return replace(alert, at_all=any(subscription.at_all for subscription in subscriptions), mention=tuple(people))


def _is_due(
    result: Result, last: Announcement | None, report: Report, run_id: str | None, subscription: Subscription
) -> bool:
    if last is None or gravity(result) > last.gravity:
        return True
    is_retry = run_id is not None and run_id == last.run_id
    return not is_retry and report.checked_at - last.announced_at >= subscription.repeat_after
