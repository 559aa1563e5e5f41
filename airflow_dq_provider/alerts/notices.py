"""Alerts that are not about a report's results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.wording import Wording, subject
from airflow_dq_provider.model.health import display_score
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.rules.notify import LATE


@dataclass(frozen=True, kw_only=True)
class Notice:
    kind: str
    key: str  # a destination gets one notice of a kind per key
    write: Callable[[Wording], list[str]]  # the title, then the lines
    category: str | None = None  # what a subscription's `when` must name; None reaches all that are given
    is_urgent: bool = False  # whether it mentions people
    table: str | None = None
    partition: str | None = None
    context: AlertContext = field(default_factory=AlertContext)


def late_notice(
    *,
    key: str,
    table: str,
    partition: str,
    due: datetime,
    blocked_gates: Sequence[str],
    awaited_gates: Sequence[str],
    context: AlertContext,
) -> Notice:
    def write(say: Wording) -> list[str]:
        gates = {"late_blocked": blocked_gates, "late_pending": awaited_gates}
        reasons = [say(phrase, text=say.names(names)) for phrase, names in gates.items() if names]
        return [
            say("late_title", subject=subject(table, partition)),
            say("late_due", time=f"{due:%Y-%m-%d %H:%M} {due.tzinfo}"),
            *(reasons or [say("late_unchecked")]),
        ]

    return Notice(
        kind=LATE,
        key=key,
        write=write,
        category=LATE,
        is_urgent=True,
        table=table,
        partition=partition,
        context=context,
    )


def ready_notice(*, key: str, table: str, partition: str) -> Notice:
    """The recovery from `late_notice`."""
    return Notice(
        kind="ready",
        key=key,
        write=lambda say: [say("ready_title", subject=subject(table, partition))],
        category=LATE,
        table=table,
        partition=partition,
    )


def health_notice(
    day: date,
    *,
    falls: Sequence[tuple[str, float, float]],
    fixes: Sequence[tuple[str, float, str]],
    unreachable: Sequence[str] = (),
    link: str | None = None,
) -> Notice:
    """A fall is a table, its earlier score and its present one. A fix is a table, the points to gain and what to do."""

    def write(say: Wording) -> list[str]:
        lines = [say("health_unreachable", text=say.names(unreachable))] if unreachable else []
        lines += [
            say("health_fall", table=table, before=display_score(old), after=display_score(new))
            for table, old, new in falls
        ]
        lines += [say("health_fix", table=table, points=f"{points:.1f}", fix=fix) for table, points, fix in fixes]
        return [say("health_title", day=day), *(lines or [say("health_quiet")])]

    # A second run of the day is worth another digest only if it could read other tables than the first.
    key = digest(day.isoformat(), *sorted(unreachable))
    return Notice(kind="health", key=key, write=write, context=AlertContext(link=link))


def trial_notice() -> Notice:
    return Notice(kind="test", key="", write=lambda say: [say("test_title"), say("test_line")], is_urgent=True)
