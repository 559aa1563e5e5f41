"""Whether a table keeps data for longer than it is read."""

from typing import NamedTuple

from airflow_dq_provider.health import usage
from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features.verdicts import full, partly, unmeasured, zero
from airflow_dq_provider.model.health import Feature
from airflow_dq_provider.model.values import counted

_YOUNG = 0.8
_KEEP_WATCHING = "Keep the listener on, or load older queries with dq lineage import."


class _Advice(NamedTuple):
    span: int
    days: int
    is_complete: bool  # False if some reads may reach further back


def lifecycle(facts: Facts) -> Feature:
    window, kept = facts.settings.windows.lifecycle_days, facts.asset.lifecycle_days
    if facts.entry.is_view:
        return unmeasured("a view stores nothing")
    if facts.asset.permanent:
        return full(f"kept for ever as {facts.asset.permanent}")
    is_read = facts.is_within(usage.last_read(facts), window)
    if is_read and not facts.partition_columns:
        return full(f"unpartitioned, and read within {window} days")
    advice, age = _advice(facts), usage.least_age(facts)
    days = f"lifecycle_days: {advice.days}" if advice and advice.is_complete else "lifecycle_days"
    set_lifecycle = f"Set {days} under asset and drop older data, or declare it permanent."
    if usage.created_at(facts) and age < window and not (kept and advice and kept <= advice.days):
        state = f"its lifecycle of {kept} days is not yet shown to be reasonable" if kept else "it has no lifecycle"
        fix = f"Wait for {window} days of reads, or declare it permanent." if kept and not advice else set_lifecycle
        return Feature(_YOUNG, f"{counted(age, 'day')} old, and {state}", fix)
    if facts.partition_columns and not kept:
        return zero("partitioned, with no lifecycle", set_lifecycle)
    if usage.days_unread(facts) >= window:
        return zero(f"not read in {window} days", "Drop it, or declare it permanent.")
    if kept and advice and (advice.is_complete or kept <= advice.days):
        evidence = f"keeps {kept} days; reads span up to {counted(advice.span, 'day')}, for which {advice.days} do"
        return partly(advice.days / kept, evidence, set_lifecycle)
    if is_read and usage.days_watched(facts) >= window:
        return unmeasured("not every read shows its dates", "Filter on the partition column with literal dates.")
    watched = usage.days_watched(facts) if is_read else usage.days_unread(facts)
    return unmeasured(f"reads have been watched for {watched} of {window} days", _KEEP_WATCHING)


def _advice(facts: Facts) -> _Advice | None:
    window = facts.settings.windows.lifecycle_days
    if usage.days_watched(facts) < window:
        return None
    reads = [(read, usage.days_read(facts, read)) for read in facts.reads if facts.is_within(read.at, window)]
    if not (spans := [usage.span(read, days) for read, days in reads if days]):
        return None
    return _Advice(max(spans), usage.recommended_days(max(spans)), is_complete=len(spans) == len(reads))
