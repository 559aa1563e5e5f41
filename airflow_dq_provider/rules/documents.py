"""YAML as it was typed: every scalar is text and knows its line. Limits apply while it is read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from airflow_dq_provider.rules.fields import typing_hint
from airflow_dq_provider.rules.problems import Located, Place, Problems

LARGEST_FILE = 5 * 1024 * 1024
DEEPEST_NESTING = 30
# Both count what an alias stands for, each time it is used.
MOST_VALUES = 250_000
MOST_CHARACTERS = 4 * LARGEST_FILE
TOO_MUCH = f"more than {MOST_VALUES:,} values or {MOST_CHARACTERS // 1024**2} MB"

YAML_SUFFIXES = (".yaml", ".yml")

_TOO_DEEP = f"the file nests more than {DEEPEST_NESTING} levels"
_NULLS = {"~", "null", "Null", "NULL"}
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _RefusedError(Exception):
    def __init__(self, message: str, line: int) -> None:
        self.message, self.line = message, line


def read_documents(path: Path, problems: Problems) -> list[Any]:
    """Return the documents that are not empty, or none if the file cannot be read."""
    file = str(path)
    try:
        if path.exists() and not path.is_file():
            raise _RefusedError("this is not a file", 0)
        with path.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
        if not content:  # as a failed copy leaves it, and its rules, defaults or gates would be gone unnoticed
            raise _RefusedError("the file is empty: delete it, or write a comment in it", 0)
        if len(content) > LARGEST_FILE:
            raise _RefusedError(f"the file is larger than {LARGEST_FILE // 1024**2} MB", 0)
        return _Reader(content, file, problems).documents()
    except OSError as error:
        problems.add(f"cannot be read: {error.strerror}", Place(file))
    except _RefusedError as error:
        problems.add(error.message, Place(file, error.line))
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        problems.add(f"this is not UTF-8 text ({error.reason}): save the file as UTF-8", Place(file, line))
    except yaml.MarkedYAMLError as error:
        problems.add(*_syntax_fault(error, content, file))
    return []


def _syntax_fault(error: yaml.MarkedYAMLError, content: bytes, file: str) -> tuple[str, Place]:
    numbers = [mark.line for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    if "simple key" in (error.context or "") or "quoted scalar" in (error.context or ""):
        numbers.reverse()
    if "nesting depth" in str(error.problem):  # the parser's own limit, met while it looks ahead
        return _TOO_DEEP, Place(file, numbers[0] + 1)
    lines = content.decode(errors="replace").splitlines()
    line = "".join(lines[numbers[0] : numbers[0] + 1])
    hint = typing_hint(line + "".join(lines[max(numbers[0] - 1, 0) : numbers[0]]))
    if re.match(r"[ -]*\t", line):
        hint = " (indent with spaces, not tabs)"
    elif line.startswith("```"):
        hint = " (remove Markdown's ``` lines)"
    elif not hint and re.search(r": +[>*%@`!]|\{.*\$[\[{]|: .*: ", line):
        hint = " (put the value in quotes)"
    return f"this is not valid YAML: {error.problem}{hint}", Place(file, numbers[0] + 1)


def _is_folded(scalar: Any) -> bool:
    breaks: int = scalar.end_mark.line - scalar.start_mark.line
    # A block starts on the line of its sign, and ends on the line after its last.
    return breaks > 0 and scalar.style != "|" and (scalar.style != ">" or breaks - (not scalar.end_mark.column) > 1)


@dataclass(frozen=True)
class _Anchored:
    value: Any
    values: int
    characters: int
    height: int


class _Reader:
    """Builds values from the parser's events, since PyYAML's own builder has no limits and drops repeated keys."""

    def __init__(self, content: bytes, file: str, problems: Problems) -> None:
        self._next = _Parser(content).get_event
        self._place, self._problems = Place(file), problems
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def documents(self) -> list[Any]:
        documents = []
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                documents.append(self._value(event, 0))
        return [document for document in documents if document not in ("", None)]

    def _value(self, event: Any, depth: int, *, may_be_null: bool = True) -> Any:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if (anchored := self._anchors.get(str(event.anchor))) is None:
                raise _RefusedError(f"*{event.anchor} has no anchor before it (if it is text, put it in quotes)", line)
            self._count(anchored.values, anchored.characters, depth + anchored.height, line)
            return anchored.value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _RefusedError(f"YAML tags such as {event.tag} are not read (if it is text, put it in quotes)", line)
        if not event.anchor:
            return self._written(event, depth, line, may_be_null)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        value = self._written(event, depth, line, may_be_null)
        sizes = self._values - values, self._characters - characters, self._deepest - depth
        self._anchors[event.anchor] = _Anchored(value, *sizes)
        self._deepest = max(deepest, self._deepest)
        return value

    def _written(self, event: Any, depth: int, line: int, may_be_null: bool) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, len(event.value), depth, line)
            if may_be_null and event.value in _NULLS and event.implicit[0]:
                return None
            if line != self._place.line:
                self._place = Place(self._place.file, line)
            return Located.at(event.value, self._place, is_folded=_is_folded(event))
        self._count(1, 0, depth, line)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        items = []
        while not isinstance(item := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(item, depth + 1, may_be_null=False))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: list[Any] = []
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key, line = self._value(event, depth, may_be_null=False), event.start_mark.line + 1
            if not isinstance(key, str):
                raise _RefusedError("a key must be text (put a value that starts with {{ in quotes)", line)
            value = self._value(self._next(), depth)
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(mapping, dict) for mapping in (value if isinstance(value, list) else [value])):
                    raise _RefusedError("<< takes keys with values, or a list of such", line)
            elif key in own:
                self._problems.add(f"the key '{key[:60]}' is repeated", key)
            else:
                own[key] = value
        for mapping in merged:
            for key, value in mapping.items():
                own.setdefault(key, value)
        return own

    def _count(self, values: int, characters: int, depth: int, line: int) -> None:
        self._values += values
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
            if depth > DEEPEST_NESTING:
                raise _RefusedError(_TOO_DEEP, line)
        if self._values > MOST_VALUES or self._characters > MOST_CHARACTERS:
            raise _RefusedError(f"with its aliases written out, the file holds {TOO_MUCH}", line)
