"""`dq lineage parse`: the lineage of SQL files, with no store and no warehouse."""

import argparse
import json
from pathlib import Path
from typing import Any

from airflow_dq_provider.cli.output import print_json
from airflow_dq_provider.lineage import Lineage, parse_lineage
from airflow_dq_provider.lineage.files import read_script, read_text
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.report_text import printable


def parse(arguments: argparse.Namespace) -> int:
    schema = _read_schema(arguments.schema) if arguments.schema else None
    variables = dict(map(_assignment, arguments.var))
    scripts = {
        path: parse_lineage(
            read_script(path),
            dialect=arguments.dialect,
            schema=schema,
            variables=variables,
            database=arguments.database,
        )
        for path in arguments.files
    }
    document = _document(scripts)
    if arguments.json:
        print_json(document)
    else:
        print("\n".join(map(printable, _lines(document))))
    return 1 if document["problems"] and arguments.strict else 0


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise UsageError("--var takes NAME=VALUE, such as dt=20260102")
    return name, value


def _read_schema(path: Path) -> dict[str, list[str]]:
    text = read_text(path)
    try:
        tables = json.loads(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: this is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        tables = None
    if not isinstance(tables, dict) or not all(
        isinstance(columns, list) and all(isinstance(column, str) for column in columns) for columns in tables.values()
    ):
        raise UsageError(f'{path} must give each table its columns, as in {{"dwd.orders": ["id", "amount", "dt"]}}')
    return {table.lower(): columns for table, columns in tables.items()}


def _document(scripts: dict[Path, Lineage]) -> dict[str, Any]:
    whole = Lineage(tuple(statement for script in scripts.values() for statement in script.statements))
    return {
        "reads": sorted(whole.reads),
        "writes": sorted(whole.writes),
        "columns": sorted(whole.columns, key=lambda edge: edge[::-1]),
        "indirect": sorted((str(source), target, clause) for source, target, clause in whole.indirect_edges),
        "problems": [
            {"file": str(path), **problem._asdict()} for path, script in scripts.items() for problem in script.problems
        ],
    }


def _lines(document: dict[str, Any]) -> list[str]:
    sections = {
        "Reads": document["reads"],
        "Writes": document["writes"],
        "Columns": [f"{source} -> {target}" for source, target in document["columns"]],
        "Columns that decide rows": [
            f"{source} -> {table} ({clause})" for source, table, clause in document["indirect"]
        ],
        "Problems": [f"{each['file']}:{each['line']}: {each['message']}" for each in document["problems"]],
    }
    lines = [line for title, rows in sections.items() if rows for line in (title, *(f"  {row}" for row in rows))]
    return lines or ["No statement reads or writes a table."]
