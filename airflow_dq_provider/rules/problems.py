"""What is wrong with rule files, gathered so that it can be reported at once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from airflow_dq_provider.model.errors import UsageError, nearest_spelling
from airflow_dq_provider.rules.fields import MOST_PROBLEMS, SYNONYMS, RefusedKey

Model = TypeVar("Model", bound=BaseModel)

_PLAIN_MESSAGES = {
    "bool": "must be true or false",
    "int": "must be a whole number",
    "model": "must be keys with values",
    "dict": "must be keys with values",
    "tuple": "must be a list",
    "list": "must be a list",
    "string": "must be one value",
}


@dataclass(frozen=True, order=True, slots=True)
class Place:
    file: str
    line: int = 0  # 0 for the file as a whole

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Located(str):
    """A key or a scalar that knows where it was typed, wherever defaults and templates take it."""

    __slots__ = ("is_folded", "place")
    place: Place | None
    is_folded: bool  # whether YAML joined lines of it

    @classmethod
    def at(cls, text: str, place: Place | None, *, is_folded: bool = False) -> Self:
        located = cls(text)
        located.place, located.is_folded = place, is_folded
        return located


def place_of(value: Any) -> Place | None:
    """A mapping or a list is where its first entry is."""
    while isinstance(value, Mapping | list | tuple) and value:
        value = next(iter(value))
    return value.place if isinstance(value, Located) else None


def find_key(mapping: Mapping[Any, Any], name: str) -> Any:
    """The key as it was typed, or None."""
    for wanted in (name, SYNONYMS.get(name)):
        for key in mapping:
            if str(key).lower() == wanted:
                return key
    return None


@dataclass(frozen=True)
class Problem:
    message: str
    place: Place | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message

    def to_dict(self) -> dict[str, Any]:
        file, line = (self.place.file, self.place.line or None) if self.place else (None, None)
        return {"file": file, "line": line, "message": self.message}


class RulesError(UsageError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return str(self.problems[0])
        return "\n  ".join([f"{len(self.problems)} problems:", *map(str, self.problems)])


class Problems:
    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}  # a fault in a shared file is met many times, and told once
        self.times_added = 0

    def add(self, message: str, where: Any = None) -> None:
        """`where` is a place, or anything read from a file."""
        self.times_added += 1
        printable = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", message)
        self._found[Problem(printable, where if isinstance(where, Place) else place_of(where))] = None
        if len(self._found) == MOST_PROBLEMS:
            raise RulesError([*self.found, Problem(f"stopped after {MOST_PROBLEMS} problems")])

    @property
    def found(self) -> list[Problem]:
        return sorted(self._found, key=lambda problem: problem.place or Place(""))

    def raise_if_any(self) -> None:
        if self._found:
            raise RulesError(self.found)

    def validate(self, model: type[Model], given: Any, *, unrendered: bool = False, label: str = "") -> Model | None:
        """Return the model, or None after adding every fault. `label` says what is meant where there are no lines."""
        try:
            return model.model_validate(given, context={"unrendered": unrendered})
        except ValidationError as error:
            for details in error.errors(include_url=False):
                place = _locate(given, details["loc"])
                self.add(("" if place else label) + _describe(details), place)
            return None


def _locate(value: Any, path: Sequence[int | str]) -> Place | None:
    place = place_of(value)
    for step in path:
        if isinstance(value, Mapping) and isinstance(step, str):
            key = next((key for key in value if key == step.rstrip()), None) or find_key(value, step)
            if key is None:
                break
            place, value = place_of(key) or place, value[key]
        elif isinstance(value, list | tuple) and isinstance(step, int) and step < len(value):
            place, value = place_of(value[step]) or place, value[step]
    return place


def _describe(details: ErrorDetails) -> str:
    keys, given, kind = [step for step in details["loc"] if isinstance(step, str)], details["input"], details["type"]
    message = details["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
    if isinstance(given, RefusedKey):
        message, keys = given.reason, keys[:-1]
    elif kind == "missing":
        message = f"'{keys.pop()}' is missing"
    elif kind in {"literal_error", "enum"}:
        choices, word = re.findall(r"'([^']*)'", details["ctx"]["expected"]), str(given)[:60]
        message = f"'{word}' is not one of {', '.join(choices)}{nearest_spelling(word, choices)}"
    elif kind == "too_short":
        message = "must not be empty"
    elif kind.endswith(("_type", "_parsing")):
        message = _PLAIN_MESSAGES.get(kind.partition("_")[0], message)
    return f"{'.'.join(keys)}: {message}" if keys else message
