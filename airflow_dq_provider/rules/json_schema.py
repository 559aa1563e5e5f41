"""JSON Schemas for editors, generated from the models."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from airflow_dq_provider.rules.fields import SYNONYMS
from airflow_dq_provider.rules.folder import SharedFile
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.rule import Rule
from airflow_dq_provider.rules.streams import TABLE_KEYS, StreamMonitor

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        """Only a default that can be typed as it is printed is shown."""
        inner = self.generate_inner(schema["schema"])
        default = schema.get("default")
        return {**inner, "default": default} if default != "" and isinstance(default, str | int | float) else inner


def rule_file_schema(kinds: Mapping[str, type[Rule]], stream_kinds: Mapping[str, type[Rule]]) -> Schema:
    definitions = _definitions([Monitor, StreamMonitor, *kinds.values(), *stream_kinds.values()])
    definitions |= {"TableRules": _rules(kinds), "StreamRules": _rules(stream_kinds)}
    monitor, stream = definitions["Monitor"], definitions["StreamMonitor"]
    include = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}], "description": "Files whose rules come first."}
    monitor["properties"] |= {"rules": _reference("TableRules"), "include": include}
    stream["properties"] |= {"rules": _reference("StreamRules"), "include": include}
    for key in TABLE_KEYS:
        del stream["properties"][key]
    # A file that is there to be included holds rules alone, or is a list of them.
    monitor["if"] = {"propertyNames": {"enum": ["rules", "include"]}}
    monitor["else"] = {"required": monitor.pop("required")}
    either = {"if": {"required": ["topic"]}, "then": _reference("StreamMonitor"), "else": _reference("Monitor")}
    root = {"if": {"type": "object"}, "then": either, "else": _reference("TableRules")}
    return _document("Data quality rules", root, definitions)


def shared_file_schema() -> Schema:
    definitions = _definitions([SharedFile])
    return _document("dq.yaml", definitions.pop("SharedFile"), definitions)


def _rules(kinds: Mapping[str, type[Rule]]) -> Schema:
    by_check = [
        {"if": {"properties": {"check": {"const": name}}, "required": ["check"]}, "then": _reference(kind.__name__)}
        for name, kind in kinds.items()
    ]
    rule = {
        "type": "object",
        "properties": {"check": {"enum": list(kinds)}, "template": _TEXT | {"description": "A template in dq.yaml."}},
        "oneOf": [{"required": ["check"]}, {"required": ["template"]}],
        "allOf": by_check,
    }
    return {"type": ["array", "null"], "items": rule}


def _document(title: str, root: Schema, definitions: Mapping[str, Schema]) -> Schema:
    return {"$schema": _Generator.schema_dialect, **root, "title": title, "$defs": definitions}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _definitions(models: list[type[BaseModel]]) -> dict[str, Schema]:
    _, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_Generator)
    definitions: dict[str, Schema] = schema["$defs"]
    for definition in definitions.values():
        _add_synonym(definition)
    return definitions


def _add_synonym(model: Schema) -> None:
    properties = model.get("properties", {})
    for key in SYNONYMS.keys() & properties:
        if key == "column":
            properties[key] = {"anyOf": [properties[key], {"type": "array", "items": properties[key], "maxItems": 1}]}
        properties[SYNONYMS[key]] = properties[key]
        if key in model.get("required", ()):
            model["required"].remove(key)
            model["oneOf"] = [{"required": [name]} for name in SYNONYMS]
