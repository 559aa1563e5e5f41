"""bindings.yaml: the rules that guard each task. Every DAG parse reads it, so an entry is validated when it is used."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import field_validator

from airflow_dq_provider.rules.documents import read_documents
from airflow_dq_provider.rules.fields import Name, Names, Options, typing_hint
from airflow_dq_provider.rules.files import BINDINGS, files_named
from airflow_dq_provider.rules.problems import Located, Place, Problems, place_of

_KEY = re.compile(r"[\w.-]+")
_SHAPE = "write one 'dag_id.task_id: rules.yaml' on each line"


class _Entry(Options):
    rules: Name
    allow_bypass: Names = ()
    dag_id: Name | None = None

    @field_validator("rules", mode="before")
    @classmethod
    def _is_one_path(cls, path: Any) -> Any:
        if isinstance(path, list):
            raise ValueError("must be one path: for several monitors, name a folder, or divide one file with ---")
        # YAML joins an indented line to the one before, where a binding would be lost.
        if isinstance(path, str) and re.search(r"[\x00-\x1f]|\.ya?ml\s", path.strip(), re.IGNORECASE):
            raise ValueError(f"'{path[:80]}' is not one path{typing_hint(path)}")
        return path


@dataclass(frozen=True)
class Binding:
    key: Located  # dag_id.task_id, where either may hold dots
    rules: str  # a file or a folder, from the rules folder
    allow_bypass: frozenset[str]  # the tasks that may run although the gate has blocked
    dag_id: str | None = None  # where the key would fit two DAGs


class Bindings:
    """The entries of a rules folder's bindings.yaml. Raises UsageError if any task might lose its gate unnoticed."""

    def __init__(self, folder: Path) -> None:
        self._entries: dict[str, tuple[Located, Any]] = {}
        self._keys_by_start: dict[str, list[str]] = {}
        problems = Problems()
        for path in files_named(folder, BINDINGS, problems):
            for document in read_documents(path, problems):
                self._add(document, path, problems)
        problems.raise_if_any()

    @property
    def keys(self) -> list[Located]:
        return [key for key, _ in self._entries.values()]

    def of_dag(self, dag_id: str, problems: Problems) -> dict[str, Binding]:
        """By task id, whether or not the DAG has that task."""
        keys = [key for key in self._keys_by_start.get(dag_id.partition(".")[0], ()) if key.startswith(f"{dag_id}.")]
        found = {key.removeprefix(f"{dag_id}."): self.find(key, problems) for key in keys}
        return {task_id: one for task_id, one in found.items() if one and one.dag_id in {None, dag_id}}

    def find(self, key: str, problems: Problems) -> Binding | None:
        """None if there is no such entry, or if it is at fault, which is added to `problems`."""
        if key not in self._entries:
            return None
        typed, value = self._entries[key]
        given = value if isinstance(value, Mapping) else {Located.at("rules", typed.place): value or ""}
        faults = Problems()
        entry = faults.validate(_Entry, given)
        if entry and entry.dag_id and not key.startswith(f"{entry.dag_id}."):
            entry = None
            faults.add("dag_id: must be the start of the key", typed)
        for fault in faults.found:
            problems.add(f"{key}: {fault.message}", fault.place or typed)
        return Binding(typed, entry.rules, frozenset(entry.allow_bypass), entry.dag_id) if entry else None

    def _add(self, document: Any, path: Path, problems: Problems) -> None:
        if not isinstance(document, Mapping):
            problems.add(_SHAPE + typing_hint(str(document)), place_of(document) or Place(str(path)))
            return
        for key, value in document.items():
            if not (_KEY.fullmatch(key) and "." in key.strip(".")):
                problems.add(f"'{key[:80]}' is not a dag_id.task_id{typing_hint(key) or f': {_SHAPE}'}", key)
            elif key in self._entries:
                problems.add(f"the key '{key}' is repeated", key)
            else:
                self._entries[key] = key, value
                self._keys_by_start.setdefault(key.partition(".")[0], []).append(key)
