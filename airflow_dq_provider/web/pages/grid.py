"""A table's partitions by day. A day with no report is a gap, never a pass."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from airflow_dq_provider.model.partition import EVERY_VALUE, Level, Partition
from airflow_dq_provider.model.values import parse_time
from airflow_dq_provider.store.browsing import Heading
from airflow_dq_provider.store.standings import STATUSES, TableStanding
from airflow_dq_provider.web.visit import Data

_MOST_ROWS = 48
_parse = lru_cache(maxsize=2048)(Partition.parse)  # every rule's chart asks about the same partitions
_DATED = re.compile(r"(19|20)\d\d([-/]?)\d\d\2\d\d")


def status_grid(last_words: Sequence[Heading], standing: TableStanding, days: int) -> Data:
    """A row for each run of partitions, such as `dt=*/hh=03`. A cell shows the worst of what falls on its day."""
    cells: dict[str, dict[date, list[Data]]] = defaultdict(lambda: defaultdict(list))

    def add(partition: Partition, scheduled_at: datetime, status: str, report_id: str | None) -> None:
        row, day = _place(partition, scheduled_at)
        cells[row][day].append({"status": status, "partition": partition.key, "report_id": report_id})

    for heading in last_words:
        status = "released" if heading.released else heading.status
        add(_parse(heading.partition), heading.scheduled_at, status, heading.id)
    for late in standing.late:
        add(late.state.partition, late.due, "late", None)
    for state in standing.held:
        add(state.partition, max(gate.scheduled_at for gate in state.holding), state.standing().value, None)
    if not cells:
        return {"days": [], "rows": [], "more_rows": 0}

    last = max(day for row in cells.values() for day in row)
    shown = [last - timedelta(back) for back in reversed(range(days))]
    rows = {name: [min(row[day], key=_rank, default=None) for day in shown] for name, row in cells.items()}
    worst_first = sorted((min(map(_rank, filter(None, row))), name) for name, row in rows.items() if any(row))
    kept = sorted(name for _, name in worst_first[:_MOST_ROWS])
    return {
        "days": shown,
        "rows": [{"partitions": name, "cells": rows[name]} for name in kept],
        "more_rows": len(worst_first) - len(kept),
    }


def subject_time(heading: Heading) -> datetime:
    """Where a result goes on a time axis: at the time that its partition's one level names, else as scheduled."""
    levels = _parse(heading.partition).levels
    time = _named_time(levels[0]) if len(levels) == 1 else None
    return time.replace(tzinfo=UTC) if time else heading.scheduled_at


def _named_time(level: Level) -> datetime | None:
    return parse_time(level.value) if _DATED.match(level.value) else None


def _rank(cell: Data) -> int:
    return STATUSES.index(cell["status"])


def _place(partition: Partition, scheduled_at: datetime) -> tuple[str, date]:
    """The day is the one that the partition names or, if it names none, the one that it was checked for."""
    for level in partition.levels:
        if time := _named_time(level):
            undated = replace(level, value=EVERY_VALUE, last=None)
            return Partition(tuple(undated if other is level else other for other in partition.levels)).key, time.date()
    return partition.key, scheduled_at.date()
