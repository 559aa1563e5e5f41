"""One reading against a rule's conditions."""

import math
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction

from airflow_dq_provider.checks.check import Check, Reading
from airflow_dq_provider.checks.dynamic import Bounds
from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.result import Status
from airflow_dq_provider.model.values import Value, display_share, exact, parse_time, to_json
from airflow_dq_provider.rules.conditions import Term

_SHOWN_STEP = Fraction(1, 20_000)  # half of the last decimal that a message shows


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    reading: Reading | None = None
    baseline: Fraction | None = None
    baseline_cycle: str | None = None
    bounds: tuple[float, float] | None = None  # in the value's own unit


def judge(
    rule: Check,
    reading: Reading,
    baseline: Fraction | None = None,
    baseline_cycle: str | None = None,
    bounds: Bounds | None = None,
) -> Verdict:
    """`bounds` are those of `expect: dynamic`, and are shares where the check has one."""
    if reading.value is None:
        return Verdict(Status.NO_BASELINE, rule.describe(reading), reading)
    if reading.other_rows is not None:
        baseline = Fraction(reading.other_rows)
    try:
        holds = {key: it.holds(lambda term: _measure(term, reading, baseline)) for key, it in rule.conditions.items()}
        texts = {key: condition.text for key, condition in rule.conditions.items()}
        if rule.is_dynamic:
            judged = _share(reading) if rule.has_share else _number(reading)
            holds["expect"] = bounds.low <= float(judged) <= bounds.high if bounds else None
            texts["expect"] = _describe_bounds(rule, bounds) if bounds else ""
    except CheckError as error:
        return Verdict(Status.ERROR, f"{rule.describe(reading)}: {error}", reading)

    if holds.get("red"):
        status, reason = Status.RED, f"red when {texts['red']}"
    elif holds.get("orange"):
        status, reason = Status.ORANGE, f"orange when {texts['orange']}"
    elif holds.get("expect") is False:
        status, reason = Status.ORANGE if "red" in holds else Status.RED, f"expected {texts['expect']}"
    elif None in holds.values():
        status, reason = Status.NO_BASELINE, "there is no baseline yet"
    else:
        status, reason = Status.PASS, f"expected {texts['expect']}" if rule.is_dynamic else ""
    scale = reading.whole if rule.has_share else 1
    return Verdict(
        status,
        "; ".join(filter(None, [_describe(rule, reading, baseline, baseline_cycle), reason])),
        reading,
        baseline,
        baseline_cycle,
        (bounds.low * scale, bounds.high * scale) if bounds else None,
    )


def _measure(term: Term, reading: Reading, baseline: Fraction | None) -> Fraction | float | None:
    if isinstance(reading.value, date) and term.subject == "value":
        return _as_digits(reading.value, term)
    value = _number(reading)
    if term.subject == "value":
        return _share(reading) if term.is_percent else value
    if baseline is None:
        return None
    if reading.other_rows is None:
        rise, change = value - baseline, abs(value - baseline)
    else:
        rise, change = (reading.rows or 0) - baseline, value
    difference = {"rise": rise, "drop": -rise, "change": change}[term.subject]
    return _ratio(difference, abs(baseline)) if term.is_percent else difference


def _number(reading: Reading) -> Fraction:
    if reading.value is None or isinstance(reading.value, date):
        raise CheckError("a time has no baseline; use freshness")
    return exact(reading.value)


def _share(reading: Reading) -> Fraction | float:
    return _ratio(_number(reading), Fraction(reading.whole))


def _ratio(part: Fraction, whole: Fraction) -> Fraction | float:
    return part / whole if whole else math.copysign(math.inf, part) if part else Fraction()


def _as_digits(moment: date, term: Term) -> Fraction:
    """A time as yyyymmdd[hh[mi[ss]]], with as many digits as the term's numbers have."""
    typed = [str(number) for number in term.numbers if number]
    if len({len(text) for text in typed}) > 1 or not all(text.isdecimal() and parse_time(text) for text in typed):
        raise CheckError("compare a time with one written as yyyymmdd or yyyymmddhhmiss")
    return Fraction(f"{moment.year:04}{moment:%m%d%H%M%S}"[: len(typed[0]) if typed else None])


def _describe(rule: Check, reading: Reading, baseline: Fraction | None, cycle: str | None) -> str:
    text = rule.describe(reading)
    if _looks_like_a_limit(rule, reading.value):
        text += f" ({to_json(reading.value)} unrounded)"
    if rule.has_share and reading.value and reading.whole:
        text += f" ({display_share(Fraction(_share(reading)))})"
    if baseline is None or reading.other_rows is not None:
        return text
    rise = _number(reading) - baseline
    size = f" {display_share(abs(rise / baseline))}" if baseline else ""
    movement = f"{'up' if rise > 0 else 'down'}{size} from {rule.shown(baseline)}" if rise else "unchanged"
    return f"{text}, {movement} ({cycle})" if cycle else f"{text}, {movement}"


def _looks_like_a_limit(rule: Check, value: Value | None) -> bool:
    """Whether rounding would give a message such as "the sum is 0.3; expected value = 0.3"."""
    if not isinstance(value, float | Decimal | Fraction):
        return False
    number = exact(value)
    terms = (term for condition in rule.conditions.values() for term in condition.terms if term.subject == "value")
    near = (limit for term in terms for limit in term.numbers if 0 < abs(limit - number) <= _SHOWN_STEP)
    return any(f"{float(limit):.4g}" == f"{float(number):.4g}" for limit in near)


def _describe_bounds(rule: Check, bounds: Bounds) -> str:
    ends = (Fraction(f"{end:.6g}") for end in (bounds.low, bounds.high))
    return " to ".join(map(display_share if rule.has_share else rule.shown, ends)) + ", from history"
