"""Templates: named rules with parameters."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.rules.dates import has_dates
from airflow_dq_provider.rules.documents import MOST_CHARACTERS, MOST_VALUES
from airflow_dq_provider.rules.fields import SYNONYMS, as_items, as_text
from airflow_dq_provider.rules.problems import Located, Problems, find_key, place_of

_PLACEHOLDER = re.compile(r"\$\{(\w{1,100})\}")


class Size(NamedTuple):
    values: int = 0
    characters: int = 0

    @classmethod
    def of(cls, value: Any) -> "Size":
        lengths = list(map(len, _texts(value)))
        return cls(len(lengths), sum(lengths))

    def plus(self, other: "Size", times: int = 1) -> "Size":
        return Size(self.values + times * other.values, self.characters + times * other.characters)

    @property
    def is_too_large(self) -> bool:
        return self.values > MOST_VALUES or self.characters > MOST_CHARACTERS


@dataclass(frozen=True)
class Template:
    name: str
    rules: tuple[Mapping[str, Any], ...]
    defaults: Mapping[str, Any]  # by declared parameter; None if it has to be given

    @classmethod
    def read(cls, name: str, body: Any, problems: Problems) -> "Template":
        """The body is a rule or a list of rules; or `parameters` beside a rule's keys or beside `rules`."""
        declared: Any = {}
        if isinstance(body, Mapping):
            body = dict(body)
            declared = body.pop(find_key(body, "parameters"), None) or {}
            if (key := find_key(body, "rules")) is not None:
                for other in body.keys() - {key, find_key(body, "description")}:
                    problems.add(
                        f"template {name}: unknown key '{other}'{nearest_spelling(other, ['parameters'])}", other
                    )
                body = body[key]
        rules = as_items(body)
        if not rules or not all(isinstance(rule, Mapping) and find_key(rule, "check") for rule in rules):
            problems.add(f"template {name}: must be a rule with 'check', or a list of such", name)
            rules = ()
        if not isinstance(declared, Mapping):
            declared = {str(parameter): None for parameter in as_items(declared)}
        for parameter in declared:
            if not re.fullmatch(r"\w+", parameter) or _is_built_in(parameter):
                problems.add(f"template {name}: a parameter cannot be named '{parameter[:60]}'", name)
        return cls(name, tuple(rules), {key.lower(): None if value == "" else value for key, value in declared.items()})

    @cached_property
    def parameters(self) -> set[str]:
        return self.defaults.keys() | {name for name in self._mentions if not _is_built_in(name)}

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(name.lower() for text in _texts(self.rules) for name in _PLACEHOLDER.findall(text))

    @cached_property
    def _needed(self) -> set[str]:
        # Inside longer text an undeclared ${x} may be SQL's own, and stays. Alone, it can only be a parameter.
        alone = {match[1].lower() for text in _texts(self.rules) if (match := _PLACEHOLDER.fullmatch(text))}
        return self.defaults.keys() | (alone & self.parameters)

    def size(self, use: Mapping[str, Any]) -> Size:
        """About that of what `expand` would give, which may be too much to make."""
        size = Size.of(self.rules).plus(Size(len(self.defaults)))
        for name, value in {**self.defaults, **{key.lower(): value for key, value in use.items()}}.items():
            size = size.plus(Size.of(value), self._mentions[name] if name in self.parameters else len(self.rules))
        return size

    def expand(self, use: Mapping[str, Any], known_keys: Container[str]) -> list[dict[str, Any]]:
        """The keys of `use` fill parameters, and otherwise replace the rules' own. Raises ValueError."""
        given = {key.lower(): value for key, value in use.items() if key.lower() in self.parameters}
        if len(given) < sum(key.lower() in self.parameters for key in use):
            raise ValueError(f"a parameter of the template {self.name} is repeated")
        arguments = {**self.defaults, **given}
        if missing := sorted(name for name in self._needed if arguments.get(name) is None):
            raise ValueError(f"the template {self.name} needs {', '.join(map(repr, missing))}")
        replacements = {key: value for key, value in use.items() if key.lower() not in self.parameters}
        for key in replacements:
            is_a_rules_key = key.lower() in known_keys or key.lower() in SYNONYMS
            if not is_a_rules_key and (hint := nearest_spelling(key[:60], self.parameters)):
                raise ValueError(f"unknown key '{key[:60]}'{hint}")
        rules = []
        for position, rule in enumerate(self.rules, 1):
            own = _filled(rule, arguments)
            merged = overlaid(own, replacements)
            if len(self.rules) > 1 and (key := find_key(replacements, "name")) and replacements[key]:
                merged[key] = f"{as_text(replacements[key])}: {own.get(find_key(own, 'name')) or position}"
            rules.append(merged)
        return rules


def overlaid(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of `over`, then those of `under` that it lacks in any spelling."""
    taken = {str(key).lower() for key in over}
    taken |= {SYNONYMS[name] for name in taken & SYNONYMS.keys()}
    return {**over, **{key: value for key, value in under.items() if str(key).lower() not in taken}}


def _is_built_in(name: str) -> bool:
    return name.lower() == "tablename" or has_dates(f"${{{name}}}")


def _texts(value: Any) -> Iterator[str]:
    """Every value below it, an empty text standing for one that is no text."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple) and value:
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    else:
        yield ""


def _moved(key: str, value: Any, arguments: Mapping[str, Any]) -> str:
    """A fault in a value that an argument went into is told at the argument."""
    names = _PLACEHOLDER.findall(value) if isinstance(value, str) else []
    places = [place for name in names if (place := place_of(arguments.get(name.lower())))]
    return Located.at(key, next((place for place in places if place.file != _file(key)), place_of(key)))


def _file(key: str) -> str | None:
    return place.file if (place := place_of(key)) else None


def _filled(value: Any, arguments: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {_moved(key, item, arguments): _filled(item, arguments) for key, item in value.items()}
    if isinstance(value, list):
        return [part for item in value for part in as_items(_filled(item, arguments))]
    if not isinstance(value, str):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return arguments.get(whole[1].lower(), value)
    used = [arguments.get(name.lower()) for name in _PLACEHOLDER.findall(value)]

    def argument(match: re.Match[str]) -> str:
        return ", ".join(map(as_text, as_items(arguments.get(match[1].lower(), match[0]))))

    is_folded = any(isinstance(text, Located) and text.is_folded for text in (value, *used))
    return Located.at(_PLACEHOLDER.sub(argument, value), place_of(value), is_folded=is_folded)
