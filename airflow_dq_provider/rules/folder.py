"""The dq.yaml that the rule files of a folder share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from airflow_dq_provider.rules.asset import RETENTION
from airflow_dq_provider.rules.documents import read_documents
from airflow_dq_provider.rules.fields import Options, typing_hint
from airflow_dq_provider.rules.files import SHARED, files_named
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.rules.monitor import MonitorDefaults
from airflow_dq_provider.rules.problems import Place, Problems, find_key
from airflow_dq_provider.rules.templates import Template, overlaid


class SharedFile(Options):
    """dq.yaml: what the monitors of a folder share."""

    defaults: MonitorDefaults | None = Field(default=None, description="Keys for every monitor that lacks them.")
    templates: dict[str, Any] = Field(default={}, description="Named rules, or lists of rules, with parameters.")
    health: HealthSettings = Field(default_factory=HealthSettings)


@dataclass(frozen=True)
class Shared:
    defaults: Mapping[str, Any] = field(default_factory=dict)  # as typed
    templates: Mapping[str, Template] = field(default_factory=dict)  # by lower-case name
    health: HealthSettings = field(default_factory=HealthSettings)

    def applied_to(self, monitor: Mapping[str, Any]) -> dict[str, Any]:
        """A monitor's key replaces the default whole, but for `asset`, whose keys do so one by one."""
        merged = overlaid(self.defaults, monitor)
        key = find_key(monitor, "asset")
        own, shared = monitor.get(key), self.defaults.get(find_key(self.defaults, "asset"))
        if isinstance(own, Mapping) and isinstance(shared, Mapping):
            replaced = RETENTION if any(find_key(own, name) for name in RETENTION) else ()
            merged[key] = overlaid({name: value for name, value in shared.items() if name.lower() not in replaced}, own)
        return merged


def load_shared(folder: Path | None) -> Shared:
    """Read the folder's dq.yaml, if it has one. Raises UsageError."""
    problems = Problems()
    shared = read_shared(folder, Shared(), problems) if folder else Shared()
    problems.raise_if_any()
    return shared


def read_shared(folder: Path, outer: Shared, problems: Problems) -> Shared:
    """What the folder's dq.yaml says, over what an outer folder's does."""
    paths = files_named(folder, SHARED, problems)
    documents = [document for path in paths for document in read_documents(path, problems)]
    if not documents:
        return outer
    if len(documents) > 1:
        problems.add("a folder has one dq.yaml, of one document", documents[1] or Place(str(paths[-1])))
    if not isinstance(documents[0], Mapping):
        problems.add(f"must hold defaults, templates or health{typing_hint(str(documents[0]))}", Place(str(paths[0])))
        return outer
    document = {key: value for key, value in documents[0].items() if value != ""}
    valid = problems.validate(SharedFile, document)
    defaults, templates = (_section(document, name) for name in ("defaults", "templates"))
    own: dict[str, Template] = {}
    for name, body in templates.items():
        if name.lower() in own:
            problems.add(f"the template '{name}' is repeated", name)
        own[name.lower()] = Template.read(name, body, problems)
    return Shared(
        outer.applied_to(defaults) if valid else outer.defaults,
        {**outer.templates, **own},
        valid.health if valid and "health" in valid.model_fields_set else outer.health,
    )


def _section(document: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    section = document.get(find_key(document, name))
    return section if isinstance(section, Mapping) else {}
