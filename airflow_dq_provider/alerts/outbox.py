"""Decides who is told what, and stores that in the transaction that stores its cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC

import sqlalchemy as sa

from airflow_dq_provider.alerts.alert import RESULTS, Alert, AlertContext, gravity, status_of
from airflow_dq_provider.alerts.notices import Notice
from airflow_dq_provider.alerts.wording import Wording
from airflow_dq_provider.model.gate_state import PartitionState, Verdict
from airflow_dq_provider.model.report import Gate, Report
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
from airflow_dq_provider.store.gate_states import load_state


def enqueue(
    connection: sa.Connection, report: Report, subscriptions: Iterable[Subscription], context: AlertContext
) -> None:
    """Give each destination one alert with the report's new, worse, due and recovered findings, if there are any.

    Call it once the report has been recorded in its gate's state.
    """
    if not (destinations := by_destination(subscriptions)):
        return
    state = load_state(connection, report.table, report.partition)
    gate, run_id = (report.attempt.gate, report.attempt.run_id) if report.attempt else (None, None)
    # An attempt that was overtaken may have seen older data than the one that counts.
    is_current = all(own.report_id == report.id for own in state.gates if own.gate == gate)
    is_blocked_elsewhere = any(held.gate != gate and held.verdict is Verdict.BLOCKED for held in state.holding)
    # Of results that share a rule's name, the gravest speaks for it.
    gravest = {digest(result.rule): result for result in sorted(report.results, key=gravity)}
    passed = {rule for rule, result in gravest.items() if result.status is Status.PASS}
    failing = {rule for rule, result in gravest.items() if result.status not in {Status.PASS, Status.NO_BASELINE}}

    for destination, askers in destinations.items():
        subject = _subject(destination, report, gate)
        earlier = load_announcements(connection, subject)
        findings = [
            result
            for result in report.results
            for last in [earlier.get(digest(result.rule))]
            if any(_is_due(result, last, report, run_id, asker) for asker in wanting(askers, [result]))
        ]
        made = {
            digest(result.rule): Announcement(gravity(result), run_id, report.checked_at)
            for result in sorted(findings, key=gravity)
        }
        recovered = [rule for rule in gravest if is_current and rule in passed and rule in earlier]
        removed = earlier.keys() - gravest.keys() if is_current else set()
        save_announcements(connection, subject, made, [*recovered, *removed])
        if not (findings or recovered):
            continue
        alert = report_alert(report, findings + [gravest[rule] for rule in recovered], askers, context)
        alert = replace(alert, is_blocked_elsewhere=is_blocked_elsewhere)
        if recovered:
            own = failing | (earlier.keys() - passed - removed)
            alert = replace(alert, unrecovered=len(own) + _open_elsewhere(connection, destination, report, state))
        add_alert(connection, destination, key=report.id, kind=RESULTS, body=alert.to_json(), report_id=report.id)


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


def _subject(destination: Destination, report: Report, gate: Gate | None) -> str:
    """Two gates or monitors may each have a rule of the same name, and one's pass is not the other's recovery."""
    return digest(destination.id, report.table.id, report.partition.key, str(gate or report.monitor_id))


def _open_elsewhere(connection: sa.Connection, destination: Destination, report: Report, state: PartitionState) -> int:
    """How many rules of the partition's other gates block it, or were announced and have not recovered."""
    blocking = {held.gate: set(map(digest, held.rules)) for held in state.holding}
    return sum(
        len(blocking.get(gate, set()).union(load_announcements(connection, _subject(destination, report, gate))))
        for gate in {other.gate for other in state.gates} - {report.attempt and report.attempt.gate}
    )


def _is_due(
    result: Result, last: Announcement | None, report: Report, run_id: str | None, subscription: Subscription
) -> bool:
    if last is None or gravity(result) > last.gravity:
        return True
    if status_of(last.gravity) is Status.ERROR and result.status in {Status.ORANGE, Status.RED}:
        return True  # the error said nothing of the data
    is_retry = run_id is not None and run_id == last.run_id
    return not is_retry and report.checked_at - last.announced_at >= subscription.repeat_after
