"""Turns waiting alerts into one message that fits its channel. What it cannot list, it counts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from airflow_dq_provider.alerts.alert import RESULTS, Alert, gravity
from airflow_dq_provider.alerts.wording import Wording, shorten, subject
from airflow_dq_provider.model.result import Result, Status
from airflow_dq_provider.model.values import display
from airflow_dq_provider.rules.notify import MOST_MENTIONS

_LINE_LENGTH = 400
_MOST_TABLES_COUNTED = 5


@dataclass(frozen=True)
class Line:
    """`text` may hold anything, and must arrive as text. `link` is ours, and `text` then labels it."""

    text: str
    link: str | None = None


@dataclass(frozen=True, kw_only=True)
class Message:
    title: str
    lines: tuple[Line, ...]
    at_all: bool
    mention: tuple[str, ...]
    data: dict[str, Any]  # the same for programs


@dataclass(frozen=True)
class _Entry:
    """The unit that is either listed or counted: one result, or one notice."""

    alert: Alert
    result: Result | None = None
    is_superseded: bool = False

    @property
    def what(self) -> str:
        return self.result.status.value if self.result else self.alert.kind


def compose(alerts: Sequence[Alert], *, most_listed: int, fits: Callable[[Message], bool]) -> Message:
    """`alerts` are of one kind, oldest first."""
    writer = _Writer(alerts)
    for write in (writer.full, writer.short):
        sizes = range(1, min(most_listed, writer.size) + 1)
        # The whole may fit where a part does not, since it needs no line that counts the rest.
        if fits(message := write(sizes[-1])):
            return message
        if listed := bisect_left(sizes, True, key=lambda size: not fits(write(size))):
            return write(listed)
    return writer.counts()


def compose_counts(alerts: Sequence[Alert]) -> Message:
    """The last resort: it holds no name, value or link that a service could object to."""
    return _Writer(alerts).counts()


class _Writer:
    def __init__(self, alerts: Sequence[Alert]) -> None:
        self.alerts = alerts
        self.say = Wording(alerts[0].language)
        self.entries = _entries(alerts)
        self.is_one_notice = len(alerts) == 1 and alerts[0].kind != RESULTS
        self.size = max(1, len(alerts[0].lines)) if self.is_one_notice else len(self.entries)

    def full(self, count: int) -> Message:
        message = self.short(count)
        return replace(message, lines=(*message.lines, *self._context()))

    def short(self, count: int) -> Message:
        listed, rest = self.entries[:count], self.entries[count:]
        if self.is_one_notice:
            lines = list(self.alerts[0].lines[:count])
            if count < self.size:
                lines.append(self.say("more_lines", count=self.size - count))
        else:
            lines = [*self._blocked_reports(), *(line for entry in listed for line in self._lines(entry))]
            lines += self._unrecovered(listed)
        # The link leads to the worst report.
        link = self.entries[0].alert.context.link
        links = [Line(self.say("link"), link)] if link else []
        texts = [Line(shorten(line, _LINE_LENGTH)) for line in (*lines, *self._unlisted(rest))]
        return self._message(self._title(), [*texts, *links], listed, rest)

    def counts(self) -> Message:
        return self._message(self.say("counts_title", tally=self._tally(self.entries)), [], [], self.entries)

    def _message(self, title: str, lines: list[Line], listed: list[_Entry], rest: list[_Entry]) -> Message:
        people = dict.fromkeys(person for alert in self.alerts for person in alert.mention)
        return Message(
            title=f"{self.say('product')} {title}",
            lines=tuple(lines),
            at_all=any(alert.at_all for alert in self.alerts),
            mention=tuple(people)[:MOST_MENTIONS],
            data={
                "kind": self.alerts[0].kind,
                "blocked": any(alert.blocked for alert in self.alerts),
                "alerts": _as_data(listed),
                "unlisted": dict(Counter(entry.what for entry in rest)),
            },
        )

    def _title(self) -> str:
        first = self.alerts[0]
        if len(self.alerts) > 1:
            phrase = "digest_title" if first.kind == RESULTS else "notices_title"
            return self.say(phrase, count=len(self.entries), tally=self._tally(self.entries))
        if first.title:
            return first.title
        is_recovery = all(result.status is Status.PASS for result in first.results)
        if first.blocked or first.is_blocked_elsewhere:
            phrase = "still_blocked_title" if is_recovery else "blocked_title"
        elif is_recovery:
            phrase = "partly_recovered_title" if first.unrecovered else "recovered_title"
        else:
            phrase = "warning_title"
        return self.say(phrase, subject=subject(*first.place))

    def _unrecovered(self, listed: list[_Entry]) -> list[str]:
        """What a listed recovery leaves, unless a later alert has the last word on its partition."""
        latest = {alert.place: alert for alert in self.alerts}
        return [
            self.say("unrecovered", subject=subject(*place), count=latest[place].unrecovered)
            for place in dict.fromkeys(entry.alert.place for entry in listed if entry.what == Status.PASS)
            if latest[place].unrecovered
        ]

    def _blocked_reports(self) -> list[str]:
        if len(self.alerts) == 1 or self.alerts[0].kind != RESULTS:
            return []
        return [
            self.say("blocked_reports", blocked=sum(alert.blocked for alert in self.alerts), count=len(self.alerts))
        ]

    def _lines(self, entry: _Entry) -> list[str]:
        say, result = self.say, entry.result
        if result is None:
            return [f"• {entry.alert.title}", *(f"  {line}" for line in entry.alert.lines)]
        marks = [result.status.value, result.strength.value]
        marks += ["blocks"] * result.blocks + ["superseded"] * entry.is_superseded
        where = f"{subject(result.table, entry.alert.partition)} · " if len(self.alerts) > 1 else ""
        head = f"• {where}{shorten(result.rule, 120)} ({say('comma').join(map(say, marks))})"
        details = [result.message]
        if say.language != "en":
            # The check's own sentence is English, so it stays only where the figures do not say it all.
            details = [_figures(result, say), result.message if result.value is None or result.details else ""]
        return [head, *(f"  {detail}" for detail in details if detail)]

    def _unlisted(self, rest: list[_Entry]) -> list[str]:
        by_table = defaultdict(list)
        for entry in rest:
            by_table[entry.alert.table].append(entry)
        if len(self.alerts) > 1 and len(by_table) <= _MOST_TABLES_COUNTED and None not in by_table:
            return [
                self.say("unlisted_in", table=subject(table, None), tally=self._tally(entries))
                for table, entries in by_table.items()
            ]
        return [self.say("unlisted", tally=self._tally(rest))] if rest else []

    def _tally(self, entries: Iterable[_Entry]) -> str:
        counts = Counter(entry.what for entry in entries)
        return self.say("comma").join(self.say("tally", count=counts[what], what=self.say(what)) for what in counts)

    def _context(self) -> list[Line]:
        troubled = [entry.alert for entry in self.entries if entry.what != Status.PASS]
        contexts = dict.fromkeys(alert.context for alert in troubled)
        named: dict[str, Iterable[str | None]] = {
            phrase: [name for context in contexts for name in getattr(context, phrase)]
            for phrase in ("red_upstream_tables", "downstream_tables", "downstream_dags", "owners")
        }
        named |= {"gate": [alert.gate for alert in self.alerts], "checked_at": [self.alerts[-1].checked_at]}
        distinct = {phrase: list(dict.fromkeys(filter(None, names))) for phrase, names in named.items()}
        return [Line(self.say(phrase, text=self.say.names(names))) for phrase, names in distinct.items() if names]


def _entries(alerts: Sequence[Alert]) -> list[_Entry]:
    """Worst first. That loses the order in time, so a result that a later one replaces is marked."""

    def finding(alert: Alert, result: Result) -> tuple[str | None, ...]:
        return *alert.place, alert.gate, result.rule

    if alerts[0].kind != RESULTS:
        return [_Entry(alert) for alert in alerts]
    pairs = [(alert, result) for alert in alerts for result in alert.results]
    latest = {finding(alert, result): alert.id for alert, result in pairs}
    pairs.sort(key=lambda pair: -gravity(pair[1]))
    return [_Entry(alert, result, latest[finding(alert, result)] != alert.id) for alert, result in pairs]


def _figures(result: Result, say: Wording) -> str:
    measured = {"value": result.value, "rows": result.rows, "baseline": result.baseline}
    parts = {phrase: say(phrase, value=display(value)) for phrase, value in measured.items() if value is not None}
    if "baseline" in parts and result.baseline_cycle:
        parts["baseline"] += f" ({result.baseline_cycle})"
    if result.bounds:
        parts["bounds"] = say("bounds", low=display(result.bounds[0]), high=display(result.bounds[1]))
    conditions = [say(f"{name}_condition", text=text) for name, text in result.conditions.items()]
    return " · ".join([*parts.values(), *conditions])


def _as_data(entries: Iterable[_Entry]) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for entry in entries:
        alert = entry.alert
        if alert.id not in found:
            names = ("gate", "checked_at", "blocked", "unrecovered") if entry.result else ("title", "lines")
            found[alert.id] = {name: getattr(alert, name) for name in ("id", "table", "partition", *names)}
            found[alert.id] |= asdict(alert.context)
        if entry.result:
            values = {name: value for name, value in entry.result.to_dict().items() if name not in {"sql", "rows_sql"}}
            found[alert.id].setdefault("results", []).append(values)
    return list(found.values())
