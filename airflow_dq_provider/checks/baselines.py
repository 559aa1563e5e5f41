"""Finds what each rule is compared with: earlier cycles whose data was not found bad."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction

from airflow_dq_provider.checks.check import Check
from airflow_dq_provider.checks.cycles import FURTHER_STEPS, MOST_STEPS, Choice, cycle_name
from airflow_dq_provider.checks.dynamic import MOST_CYCLES
from airflow_dq_provider.checks.earlier import EarlierPartitions
from airflow_dq_provider.checks.history import History, Sample
from airflow_dq_provider.checks.measure import Request
from airflow_dq_provider.checks.tables import Tables
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.measurement import Cycle, Group
from airflow_dq_provider.rules.baselines import Baseline

Usable = Sequence[tuple[Cycle, Mapping[Group, Sample]]]


@dataclass(frozen=True)
class Reference:
    """One baseline's value for each group. With no cycles there is no baseline."""

    name: str
    cycles: str | None = None
    values: Mapping[Group, Fraction] = field(default_factory=dict)


@dataclass(frozen=True)
class Past:
    references: Sequence[Reference] = ()
    learnt_from: Sequence[tuple[datetime, Mapping[Group, Sample]]] = ()  # for `expect: dynamic`, oldest first


def find_pasts(requests: Sequence[Request], history: History, tables: Tables) -> dict[int, Past | CheckError]:
    """Return the past of each rule that needs one, by the rule's id."""
    requests = [request for request in requests if request.rule.needs_history]
    if not requests:
        return {}
    history.load(span for request in requests for span in _spans(request.rule, history))
    choices = {id(request.rule): _choices(request.rule, history) for request in requests}
    history.load_holds(
        {cycle for each in choices.values() for cs in each.values() for choice in cs for cycle in choice}
    )

    earlier = EarlierPartitions(history, tables)
    # The first choice nearly always has rows, so the others are measured only when it has none.
    for depth in (1, None):
        gaps = [(request, _gaps(request.rule, choices[id(request.rule)], history, depth)) for request in requests]
        earlier.measure([(request, cycles) for request, cycles in gaps if cycles])

    def past(rule: Check) -> Past | CheckError:
        if error := earlier.errors.get(id(rule)):
            return type(error)(f"an earlier partition could not be measured for the baseline: {error}")
        usable = {name: _usable(rule, its_choices, history) for name, its_choices in choices[id(rule)].items()}
        for baseline in rule.baselines:
            tried = (cycle for choice in choices[id(rule)][str(baseline)] for cycle in choice)
            if not usable[str(baseline)] and any(history.is_held(rule, cycle) for cycle in tried):
                try:
                    usable[str(baseline)] = _before_the_bad_data(rule, baseline, history)
                except CheckError as error:
                    return error
        learnt_from = [(cycle.start, samples) for cycle, samples in usable.pop(None, ())[:MOST_CYCLES]]
        return Past([_reference(rule, str(name), found) for name, found in usable.items()], learnt_from[::-1])

    return {id(request.rule): past(request.rule) for request in requests}


def _spans(rule: Check, history: History) -> Iterator[tuple[Check, datetime, int]]:
    now = history.timeline.current.start
    for baseline in rule.baselines:
        yield rule, _before(now, history.timeline.reach(baseline)), MOST_STEPS if baseline.kind == "previous" else 0
    if rule.is_dynamic:
        # Twice as many, since some may be held or empty.
        yield rule, now, 2 * MOST_CYCLES


def _before(now: datetime, reach: timedelta) -> datetime:
    return now - min(reach, now - datetime.min)


def _before_the_bad_data(rule: Check, baseline: Baseline, history: History) -> Usable:
    """Without a baseline nothing would block, so a fault that lasted long enough would become the normal."""
    timeline = history.timeline
    reach, at_least = timeline.further_reach(baseline)
    history.load([(rule, _before(timeline.current.start, reach), at_least)])
    choice = timeline.further_back(baseline, history.known(rule))
    history.load_holds(choice)
    usable = _usable(rule, [choice], history)
    if not usable and (held := sum(history.is_held(rule, cycle) for cycle in choice)) > FURTHER_STEPS / 2:
        raise CheckError(
            f"no baseline {baseline}: {held:,} earlier cycles are blocked or pending, so release a good one"
        )
    return usable


def _choices(rule: Check, history: History) -> dict[str | None, list[Choice]]:
    """By the baseline's name, and under None for `expect: dynamic`."""
    known, timeline = history.known(rule), history.timeline
    choices: dict[str | None, list[Choice]] = {str(name): timeline.choices(name, known) for name in rule.baselines}
    if rule.is_dynamic:
        choices[None] = [[cycle] for cycle in timeline.latest(MOST_CYCLES, known)]
    return choices


def _gaps(rule: Check, choices: Mapping[str | None, list[Choice]], history: History, depth: int | None) -> list[Cycle]:
    """The cycles that history lacks and that come before any usable one, at most `depth` from each choice."""
    if not rule.can_measure_the_past():
        return []
    gaps = []
    for choice in (choice for its_choices in choices.values() for choice in its_choices):
        unknown = []
        for cycle in choice:
            if history.samples(rule, cycle):
                break
            if not history.has(rule, cycle) and not history.is_held(rule, cycle):
                unknown.append(cycle)
        gaps += unknown[:depth]
    return list(dict.fromkeys(gaps))


def _usable(rule: Check, choices: Sequence[Choice], history: History) -> Usable:
    firsts = (next(((c, found) for c in choice if (found := history.samples(rule, c))), None) for choice in choices)
    return [first for first in firsts if first]


def _reference(rule: Check, name: str, usable: Usable) -> Reference:
    if not usable:
        return Reference(name)
    totals: dict[Group, list[Fraction | int]] = {}
    for _, samples in usable:
        for group, sample in samples.items():
            totals.setdefault(group, []).append(sample.value)
    means = {
        group: Fraction(sum(values), len(usable) if rule.is_additive else len(values))
        for group, values in totals.items()
    }
    newest, oldest = cycle_name(usable[0][0]), cycle_name(usable[-1][0])
    return Reference(name, newest if len(usable) == 1 else f"mean of {len(usable)} cycles, {oldest} to {newest}", means)
