"""Conditions, such as `drop > 30% or rise > 200%`."""

import operator
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.rules.units import BYTES, SECONDS, Unit

LONGEST_CONDITION = 1000
SUBJECTS = ("value", "rise", "drop", "change")

Measured = Fraction | float

_COMPARISONS: dict[str, Callable[[Measured, Fraction], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
}
_SYNONYMS = {"==": "=", "<>": "!=", "≥": ">=", "≤": "<=", "≠": "!="}
_NUMBER = r"[-+]?(?:(?:[1-9][0-9]{0,2}(?:[,_][0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?"
_TOKEN = re.compile(rf"{_NUMBER}(?![0-9])|[a-z_]+|[<>=!]+|\S")


@dataclass(frozen=True)
class Term:
    """One comparison. Its numbers are in seconds or bytes, and 5% is 1/20."""

    subject: str
    operator: str  # a comparison, `between` or `not between`
    numbers: tuple[Fraction, ...]
    is_percent: bool = False
    unit: Unit | None = None

    def holds(self, measured: Measured) -> bool:
        if self.operator in _COMPARISONS:
            return _COMPARISONS[self.operator](measured, self.numbers[0])
        return (self.numbers[0] <= measured <= self.numbers[1]) == (self.operator == "between")


@dataclass(frozen=True)
class Condition:
    text: str
    alternatives: tuple[tuple[Term, ...], ...]  # terms joined by `and`, which binds tighter than `or`

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        if len(text) > LONGEST_CONDITION:
            raise ValueError(f"a condition may have at most {LONGEST_CONDITION:,} characters")
        # Only full-width forms are folded: folding everything would read 10² as 102.
        plain = re.sub("[！-～]", lambda sign: unicodedata.normalize("NFKC", sign[0]), " ".join(text.split()))
        tokens = deque(_SYNONYMS.get(token, token) for token in _TOKEN.findall(plain.lower()))
        alternatives = [[_term(tokens)]]
        while tokens:
            if _take(tokens, ("and", "or"), "'and' or 'or'") == "or":
                alternatives.append([])
            alternatives[-1].append(_term(tokens))
        return cls(plain, tuple(map(tuple, alternatives)))

    def __str__(self) -> str:
        return self.text

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for terms in self.alternatives for term in terms)

    def holds(self, measure: Callable[[Term], Measured | None]) -> bool | None:
        """None when the answer depends on a term that could not be measured."""

        def verdict(term: Term) -> bool | None:
            measured = measure(term)
            return None if measured is None else term.holds(measured)

        return _joined((_joined(map(verdict, terms), decisive=False) for terms in self.alternatives), decisive=True)


def _joined(verdicts: Iterable[bool | None], *, decisive: bool) -> bool | None:
    found = set(verdicts)
    if decisive in found:
        return decisive
    return None if None in found else not decisive


def _term(tokens: deque[str]) -> Term:
    subject = _take(tokens, SUBJECTS, "value, rise, drop or change")
    sign = _take(tokens, (*_COMPARISONS, "between", "not"), ">, >=, =, !=, <, <= or 'between'")
    if sign == "not":
        sign += " " + _take(tokens, ("between",), "'between'")
    amounts = [_amount(tokens)]
    if sign not in _COMPARISONS:
        _take(tokens, ("and",), "'and'")
        amounts.append(_amount(tokens))
    numbers = tuple(number for number, _ in amounts)
    # Zero is the same in every unit.
    kinds = {kind for number, kind in amounts if number or kind}
    if len(kinds) > 1:
        raise ValueError("both ends of 'between' need the same kind of unit")
    if numbers[0] > numbers[-1]:
        raise ValueError("the lower end of 'between' comes first")
    unit: Unit | None = "seconds" if "seconds" in kinds else "bytes" if "bytes" in kinds else None
    return Term(subject, sign, numbers, "%" in kinds, unit)


def _amount(tokens: deque[str]) -> tuple[Fraction, str]:
    if not (tokens and re.fullmatch(_NUMBER, tokens[0])):
        raise _unexpected(tokens, "a number", ())
    number = Fraction(re.sub("[,_]", "", tokens.popleft()))
    for kind, sizes in (("%", {"%": Fraction(1, 100)}), ("seconds", SECONDS), ("bytes", BYTES)):
        if tokens and tokens[0] in sizes:
            return number * sizes[tokens.popleft()], kind
    return number, ""


def _take(tokens: deque[str], choices: tuple[str, ...], wanted: str) -> str:
    if tokens and tokens[0] in choices:
        return tokens.popleft()
    raise _unexpected(tokens, wanted, choices)


def _unexpected(tokens: deque[str], wanted: str, choices: tuple[str, ...]) -> ValueError:
    if not tokens:
        return ValueError(f"the condition ends where {wanted} is expected")
    return ValueError(f"expected {wanted}, not '{tokens[0]}'{nearest_spelling(tokens[0], choices)}")
