"""The arguments of `dq lineage` and `dq impact`."""

from pathlib import Path
from typing import Any

from airflow_dq_provider.cli.arguments.common import add_command, add_conn_id_of_table, add_group, positive_count


def add_lineage_commands(commands: Any) -> None:
    impact = add_command(commands, "impact", "impact:impact", "Show what a failure of a table, column or task reaches")
    impact.add_argument("name", metavar="TABLE[.COLUMN]|DAG.TASK")
    add_conn_id_of_table(impact)

    lineage = add_group(commands, "lineage", "Trace, import and export lineage")

    for direction, verb in {"upstream": "is made from", "downstream": "feeds"}.items():
        trace = add_command(lineage, direction, "lineage:trace", f"Show what a table or column {verb}")
        trace.set_defaults(direction=direction)
        trace.add_argument("name", metavar="TABLE[.COLUMN]")
        trace.add_argument("--depth", type=positive_count, metavar="N", help="how many steps to follow (default: all)")
        trace.add_argument("--format", choices=["tree", "json", "mermaid"], default="tree")
        add_conn_id_of_table(trace)

    parse = add_command(lineage, "parse", "lineage_parse:parse", "Show the lineage of SQL files, and store nothing")
    parse.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parse.add_argument("--dialect", help="the SQL dialect, such as hive, spark, trino, postgres or mysql")
    parse.add_argument("--schema", type=Path, metavar="FILE", help="JSON that gives each table its columns, in order")
    parse.add_argument("--database", help="the database of unqualified tables")
    parse.add_argument("--var", action="append", default=[], metavar="NAME=VALUE", help="a value for ${NAME}")
    parse.add_argument("--strict", action="store_true", help="exit with status 1 if anything was not understood")

    load = add_command(lineage, "import", "lineage_import:import_files", "Load SQL files or query logs")
    load.add_argument("path", type=Path, metavar="FOLDER", help="a folder or one file: .sql, .hql, .csv or .jsonl")
    place = load.add_mutually_exclusive_group()
    place.add_argument("--conn-id", help="the Airflow connection of the warehouse that the SQL runs on")
    place.add_argument("--url", help="that warehouse's URL, without Airflow")
    place.add_argument("--warehouse", help="only a name for it: nothing is connected to (default: imported)")
    load.add_argument("--dialect", help="the SQL dialect (default: the warehouse's)")
    load.add_argument("--database", help="the database of unqualified tables (default: the warehouse's)")

    export = add_command(lineage, "export", "lineage:export", "Write all lineage for another tool", json=False)
    export.add_argument("--format", choices=["openlineage", "neo4j"], default="openlineage")
    export.add_argument("--output", type=Path, help="the file (default: standard output), or for neo4j the folder")
    export.add_argument("--namespace", default="default", help="the jobs' OpenLineage namespace (default: default)")

    add_command(lineage, "problems", "lineage:problems", "List the recorded SQL that was not understood")

    forget = add_command(lineage, "forget", "lineage:forget", "Remove a retired DAG, task or file", json=False)
    forget.add_argument("name", metavar="DAG[.TASK]")
