"""Templates: named rules with parameters."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.rules.dates import has_dates
from airflow_dq_provider.rules.fields import SYNONYMS, as_items, as_text
from airflow_dq_provider.rules.problems import Located, Problems, find_key, place_of
from airflow_dq_provider.rules.sql_text import LONGEST_SQL

_PLACEHOLDER = re.compile(r"\$\{(\w{1,100})\}")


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
        used = {name.lower() for text in _texts(self.rules) for name in _PLACEHOLDER.findall(text)}
        return self.defaults.keys() | {name for name in used if not _is_built_in(name)}

    def expand(self, use: Mapping[str, Any], known_keys: Container[str]) -> list[dict[str, Any]]:
        """The keys of `use` fill parameters, and otherwise replace the rules' own. Raises ValueError."""
        given = {key.lower(): value for key, value in use.items() if key.lower() in self.parameters}
        if len(given) < sum(key.lower() in self.parameters for key in use):
            raise ValueError(f"a parameter of the template {self.name} is repeated")
        arguments = {**self.defaults, **given}
        # Inside longer text an undeclared ${x} may be SQL's own, and stays. Alone, it can only be a parameter.
        alone = {match[1].lower() for text in _texts(self.rules) if (match := _PLACEHOLDER.fullmatch(text))}
        needed = self.defaults.keys() | (alone & self.parameters)
        if missing := sorted(name for name in needed if arguments.get(name) is None):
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
    return {**over, **{key: value for key, value in under.items() if find_key(over, str(key).lower()) is None}}


def _is_built_in(name: str) -> bool:
    return name.lower() == "tablename" or has_dates(f"${{{name}}}")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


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
    length = 0

    def argument(match: re.Match[str]) -> str:
        nonlocal length
        text = ", ".join(map(as_text, as_items(arguments.get(match[1].lower(), match[0]))))
        if (length := length + len(text)) > LONGEST_SQL:
            raise ValueError(f"the parameters make a text of more than {LONGEST_SQL:,} characters")
        return text

    return _PLACEHOLDER.sub(argument, value)
