"""When each recent cycle of a monitor was ready."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

from airflow_dq_provider.health.facts import Cycle
from airflow_dq_provider.model.gate_state import GateState
from airflow_dq_provider.rules.deadlines import deadlines_between
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.store.browsing import Heading
from airflow_dq_provider.store.health_evidence import Span

# Enough to find the cycle before any other, even a yearly one.
_LONGEST_CYCLE = timedelta(days=367)
_SCHEDULED = attrgetter("scheduled_at")


class Past(NamedTuple):
    """What happened to a table. The keys are partitions'."""

    headings: Sequence[Heading]
    releases: Mapping[str, Sequence[Span]]
    holding: Mapping[str, Sequence[GateState]]


def cycles_between(monitor: Monitor, past: Past, after: datetime, until: datetime) -> list[Cycle]:
    """Those that fell due in that time, the latest first."""
    deadlines = deadlines_between(monitor, after - _LONGEST_CYCLE, until)
    by_partition = defaultdict(list)
    for heading in sorted(past.headings, key=_SCHEDULED):
        by_partition[heading.partition].append(heading)
    cycles, deadline = [], next(deadlines, None)
    while deadline and deadline.due > after and (previous := next(deadlines, None)):
        length = deadline.scheduled_at - previous.scheduled_at or timedelta(hours=1)  # as the clocks go back
        key, due = deadline.partition.key, deadline.due
        headings, releases, holding = by_partition[key], past.releases.get(key, ()), past.holding.get(key, ())
        if since := deadline.since:  # a check that comes more than a cycle late wins nothing
            headings = headings[slice(*(bisect_left(headings, at, key=_SCHEDULED) for at in (since, due + length)))]
            releases = [span for span in releases if span[0] >= since]
            holding = [state for state in holding if since <= state.scheduled_at <= due]
        cycles.append(Cycle(due, length, _ready_at(due, headings, releases, {state.gate for state in holding})))
        deadline = previous
    return cycles


def _ready_at(
    due: datetime, headings: Sequence[Heading], releases: Sequence[Span], awaited: Collection[object]
) -> datetime | None:
    """The first moment from `due` on at which every gate's last word was a pass, or a release was in force."""
    # A check by hand neither holds nor frees what gates watch.
    gated = [heading for heading in headings if heading.dag_id]
    counted = sorted(gated if gated or awaited else headings, key=attrgetter("checked_at"))
    checkers = {*awaited, *(heading.checker for heading in counted)}

    def is_ready(at: datetime) -> bool:
        has_passed: dict[object, bool] = {
            heading.checker: not heading.blocked for heading in counted if heading.checked_at <= at
        }
        is_released = any(start <= at and (end is None or at < end) for start, end in releases)
        return is_released or bool(checkers and all(map(has_passed.get, checkers)))

    changes = (*(heading.checked_at for heading in counted), *(start for start, _ in releases))
    return next(filter(is_ready, sorted({due, *(at for at in changes if at > due)})), None)
