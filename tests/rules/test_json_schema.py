import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from airflow_dq_provider.checks.kinds import KINDS, STREAM_KINDS
from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.rules.files import is_rule_file
from airflow_dq_provider.rules.json_schema import rule_file_schema, shared_file_schema

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validators():
    schemas = {"rules": rule_file_schema(KINDS, STREAM_KINDS), "dq": shared_file_schema()}
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    return {name: Draft202012Validator(schema) for name, schema in schemas.items()}


def test_the_manuals_files_load_and_they_and_the_examples_fit_the_schemas(folder, validators):
    blocks = re.findall(r"```yaml\n# rules/(\S+)\n(.*?)```", (PROJECT / "docs/rules.md").read_text(), re.DOTALL)
    files = [folder.write(name, content) for name, content in blocks]
    assert len(load_monitors([folder.path])) >= 3
    for file in [*files, *PROJECT.glob("example_rules/**/*.y*ml")]:
        if is_rule_file(file) or file.stem == "dq":
            for document in yaml.safe_load_all(file.read_bytes()):
                validators["dq" if file.stem == "dq" else "rules"].validate(document)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("{table: t, block_on: weak_red, timeout: 60, rules: [{check: max, columns: [a], red: value > 1}]}", True),
        ("{table: t, rules: [{check: invalid_count, column: a, values: [1, NO, x], baseline: [1d]}]}", True),
        ("{topic: t, conn_id: k, rules: [{check: row_count, window: 5min}]}", True),
        ("{topic: t, conn_id: k, rules: [{check: schema}]}", False),
        ("{conn_id: a}", False),
        ("{table: t, partiton: dt=1}", False),
        ("{table: t, rules: [{check: rows}]}", False),
        ("{table: t, rules: [{name: a}]}", False),
        ("{table: t, rules: [{check: null_count}]}", False),
        ("{table: t, rules: [{check: row_count, regex: a}]}", False),
        ("{table: t, rules: [{check: row_count, strength: medium}]}", False),
        ("{table: t, notify: [{channel: pigeon, conn_id: a}]}", False),
    ],
)
def test_the_schema_tells_good_from_bad(validators, text, is_valid):
    assert validators["rules"].is_valid(yaml.safe_load(text)) is is_valid
