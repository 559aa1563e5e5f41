"""Judges each group against each baseline. The worst decides."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime
from fractions import Fraction
from itertools import chain
from typing import Any

from airflow_dq_provider.checks.baselines import Past
from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.dynamic import FEWEST_CYCLES, Bounds, learn_bounds
from airflow_dq_provider.checks.judging import Verdict, judge
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.measurement import Group
from airflow_dq_provider.model.result import Status
from airflow_dq_provider.model.values import exact, to_json

_LISTED_GROUPS = 50
_NAMED_GROUPS = 5


def judge_groups(
    rule: Check, readings: Mapping[Group, Reading | CheckError], past: Past, start: datetime
) -> tuple[Verdict, dict[str, Any]]:
    """Return the verdict, and details of the groups that did not pass. `start` is the cycle's."""
    if not rule.group_by:
        return _judge_group(rule, (), readings[()], past, start), {}
    vanished = Reading(0, 0) if rule.is_additive else CheckError("the group has no rows any more")
    every = {**dict.fromkeys(_awaited(rule, past), vanished), **readings}
    # () stands for "no group at all", which says nothing once there are some.
    verdicts = {
        group: _judge_group(rule, group, reading, past, start)
        for group, reading in every.items()
        if group or (group in readings and len(every) == 1)
    }
    ranked = sorted(verdicts, key=lambda group: _badness(verdicts[group]), reverse=True)
    failing = [group for group in ranked if verdicts[group].status is not Status.PASS]
    verdict = verdicts[ranked[0]]
    if not ranked[0]:
        return verdict, {}
    details = {
        "group_count": len(ranked),
        "failing_group_count": len(failing),
        "groups": [_entry(rule, group, verdicts[group]) for group in failing[:_LISTED_GROUPS]],
    }
    message = f"{_name(rule, ranked[0])}: {verdict.message}"
    if not failing:
        passing = f"all {len(ranked):,} groups pass, such as" if len(ranked) > 1 else "the only group is"
        return replace(verdict, message=f"{passing} {message}"), details
    others = [_name(rule, group) for group in failing[1:_NAMED_GROUPS]] + ["…"] * (len(failing) > _NAMED_GROUPS)
    also = f"; also {'; '.join(others)}" if others else ""
    return replace(verdict, message=f"{len(failing):,} of {len(ranked):,} groups do not pass. {message}{also}"), details


def _awaited(rule: Check, past: Past) -> Iterator[Group]:
    """The groups that are judged even if they have no rows now."""
    for reference in past.references:
        yield from reference.values
    cycles = [samples for _, samples in past.learnt_from]
    yield from cycles[-1] if cycles else ()
    if rule.is_additive and not rule.has_share:
        # Also one that was away last time, as over its weekend, if it is old enough to have bounds.
        older, recent = cycles[: 1 - FEWEST_CYCLES], cycles[1 - FEWEST_CYCLES :]
        established = set().union(*older)
        yield from filter(established.__contains__, dict.fromkeys(chain.from_iterable(recent)))


def _judge_group(rule: Check, group: Group, reading: Reading | CheckError, past: Past, start: datetime) -> Verdict:
    if isinstance(reading, CheckError):
        return Verdict(Status.ERROR, str(reading))
    bounds = _learn(rule, group, reading, past, start) if rule.is_dynamic else None
    absent = Fraction() if rule.is_additive else None
    verdicts = [
        judge(
            rule, reading, reference.values.get(group, absent) if reference.cycles else None, reference.cycles, bounds
        )
        for reference in past.references
    ]
    verdict = _worst(verdicts or [judge(rule, reading, bounds=bounds)])
    if verdict.status is not Status.NO_BASELINE or reading.value is None:
        return verdict
    lacking = [ref.name for ref, its in zip(past.references, verdicts, strict=True) if its.baseline is None]
    why = ", ".join(lacking) or f"dynamic needs {FEWEST_CYCLES} earlier cycles"
    return replace(verdict, message=f"{verdict.message} ({why})")


def _learn(rule: Check, group: Group, reading: Reading, past: Past, start: datetime) -> Bounds | None:
    values: list[tuple[datetime, float]] = []
    for time, samples in past.learnt_from:
        sample = samples.get(group)
        if rule.has_share:
            if sample and sample.whole:
                values.append((time, min(1.0, float(sample.value / sample.whole))))
        elif sample or (values and rule.is_additive):
            values.append((time, float(sample.value) if sample else 0.0))
    return learn_bounds(values, start, rows=reading.whole if rule.has_share else None)


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.status.severity)


def _badness(verdict: Verdict) -> tuple[int, Fraction]:
    value = verdict.reading.value if verdict.reading else None
    if value is None or isinstance(value, date):
        return verdict.status.severity, Fraction()
    return verdict.status.severity, abs(exact(value) - (verdict.baseline or 0))


def _name(rule: Check, group: Group) -> str:
    return ", ".join(
        f"{name}={'NULL' if value is None else value}" for name, value in zip(rule.group_by, group, strict=True)
    )


def _entry(rule: Check, group: Group, verdict: Verdict) -> dict[str, Any]:
    return {
        "group": dict(zip(rule.group_by, group, strict=True)),
        "status": verdict.status.value,
        "value": to_json(verdict.reading.value) if verdict.reading else None,
        "rows": verdict.reading.rows if verdict.reading else None,
        "baseline": to_json(verdict.baseline),
    }
