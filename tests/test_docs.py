"""The examples and links of the README and of docs/."""

import argparse
import configparser
import re
import shlex
from dataclasses import dataclass, fields
from pathlib import Path

import pytest
import yaml
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from airflow.serialization.serialized_objects import DagSerialization

from airflow_dq_provider.checks.monitors import load_monitors
from airflow_dq_provider.cli.parser import build_parser
from airflow_dq_provider.model.result import Result
from airflow_dq_provider.provider_info import OPTIONS, SECTION
from airflow_dq_provider.rules.bindings import Bindings
from airflow_dq_provider.rules.monitor import Monitor
from airflow_dq_provider.rules.problems import Problems
from tests.gates import run_sql

PROJECT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(PROJECT)): path.read_text() for path in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"))
}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
SMALLEST_MONITOR = {"table": "orders", "conn_id": "warehouse", "rules": [{"check": "row_count"}]}


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file(self):
        """Where in the rules folder a first line such as `# rules/dq.yaml` puts it."""
        named = re.match(r"# rules/(\S+)\n", self.text)
        return named and named[1]


BLOCKS = [
    Block(page, text.count("\n", 0, found.start()) + 1, *found.groups())
    for page, text in sorted(PAGES.items())
    for found in FENCE.finditer(text)
]


def each_block(*languages, holding=""):
    chosen = [block for block in BLOCKS if block.language in languages and re.search(holding, block.text)]
    assert chosen
    return pytest.mark.parametrize("block", chosen, ids=str)


def prose(page):
    return FENCE.sub("", PAGES[page])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def commands(parser, words=()):
    """The words of each command that can be run."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        return {" ".join(words): parser}
    return {
        command: leaf
        for name, inner in groups[0].choices.items()
        for command, leaf in commands(inner, (*words, name)).items()
    }


@each_block("yaml")
def test_yaml_loads(block, tmp_path):
    for other in BLOCKS:
        if other.page == block.page and other.file:
            write(tmp_path / other.file, other.text)
    keys = set(next(yaml.safe_load_all(block.text)))
    if any("." in key for key in keys):
        write(tmp_path / "bindings.yaml", block.text)
        bindings, problems = Bindings(tmp_path), Problems()
        assert all(bindings.find(key, problems) for key in keys), problems.found
        return
    if block.file or keys & {"table", "topic"}:
        write(tmp_path / (block.file or "example.yaml"), block.text)
    elif keys <= set(Monitor.model_fields):
        write(
            tmp_path / "example.yaml",
            yaml.safe_dump({k: v for k, v in SMALLEST_MONITOR.items() if k not in keys}) + block.text,
        )
    else:
        write(tmp_path / "dq.yaml", block.text)
        write(tmp_path / "example.yaml", yaml.safe_dump(SMALLEST_MONITOR))
    assert load_monitors([tmp_path], rules_folder=tmp_path)


@each_block("python")
def test_python_runs_and_airflow_takes_its_dags(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__RULES_FOLDER", str(tmp_path))
    write(tmp_path / "orders.yaml", yaml.safe_dump(SMALLEST_MONITOR | {"schedule": "0 3 * * *", "timezone": "UTC"}))
    run_sql(tmp_path / "shop.db", "CREATE TABLE orders AS SELECT 1 AS id")
    dags = []
    monkeypatch.setattr(DAG, "__enter__", lambda dag, enter=DAG.__enter__: dags.append(dag) or enter(dag))
    # What an example may take for granted. A task joins the DAG of the first task that it is linked to.
    names = {name: EmptyOperator(task_id=name) for name in ("load", "load_orders", "report", "build_report")} | {
        "DAG": DAG
    }
    with DAG("example"):
        exec(compile(block.text, str(block), "exec"), names)
    for dag in (*dags, *(value for value in names.values() if isinstance(value, DAG))):
        dag.validate()
        dag.check_cycle()
        assert DagSerialization.to_dict(dag)["dag"]["dag_id"] == dag.dag_id


DQ_LINE = r"(?m)^ *(?:\$ )?(?:\w+=\S+ )*(?:airflow |\S*/)?dq ((?:.*\\\n)*.*)"


@each_block("sh", "console", "", holding=DQ_LINE)
def test_command_lines_parse(block):
    for line in re.findall(DQ_LINE, block.text):
        words = shlex.split(re.split(r" [>|] ", line.replace("\\\n", " "))[0], comments=True)
        assert build_parser("dq").parse_args(words).command


@pytest.mark.parametrize("page", sorted(PAGES))
def test_commands_and_options_in_prose_exist(page):
    known = commands(build_parser("dq"))
    for mention in re.findall(r"`dq ([a-z][^`]*)`", prose(page)):
        mention = " ".join(mention.split())
        meant = [
            known[name] for name in known if f"{mention} ".startswith(f"{name} ") or name.startswith(f"{mention} ")
        ]
        assert meant, mention
        assert set(re.findall(r"--[a-z-]+", mention)) <= set(meant[0]._option_string_actions), mention


@each_block("ini")
def test_settings_exist(block):
    settings = configparser.ConfigParser()
    settings.read_string(block.text)
    assert set(settings[SECTION]) <= set(OPTIONS)


def test_the_references_leave_nothing_out():
    assert [name for name in commands(build_parser("dq")) if f"| `dq {name}" not in PAGES["docs/commands.md"]] == []
    assert [field.name for field in fields(Result) if f"`{field.name}`" not in PAGES["docs/commands.md"]] == []
    assert [name for name in OPTIONS if f"| `{name}` |" not in PAGES["docs/production.md"]] == []


def test_the_paths_in_the_architecture_exist():
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", PAGES["docs/architecture.md"])
    assert paths
    assert [
        path for path in paths if not any((root / path).exists() for root in (PROJECT, PROJECT / "airflow_dq_provider"))
    ] == []


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (PROJECT / page).parent / path if path else PROJECT / page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", target.read_text()), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []
