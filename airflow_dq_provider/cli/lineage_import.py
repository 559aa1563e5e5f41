"""`dq lineage import`."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from pathlib import Path

from airflow_dq_provider.cli.context import opened_store
from airflow_dq_provider.cli.output import print_json
from airflow_dq_provider.integration.connections import find_connection
from airflow_dq_provider.integration.lineage_catalog import StoredCatalog
from airflow_dq_provider.integration.lineage_sources import lineage_source, unreachable_source
from airflow_dq_provider.lineage.files import SCRIPT_SUFFIXES, LoggedQuery, find_files, read_log, read_script
from airflow_dq_provider.lineage.flow import Findings
from airflow_dq_provider.lineage.parsing.syntax import find_dialect
from airflow_dq_provider.lineage.work import Piece, Script, Work
from airflow_dq_provider.model.lineage import Flow, Job, Run
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.model.table import digest
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.jobs import forget_jobs, load_jobs, save_jobs
from airflow_dq_provider.store.runs import save_runs
from airflow_dq_provider.warehouses.source import Source

_PATIENCE = timedelta(minutes=10)
_UNNAMED = "imported"


@dataclass
class _Imported:
    flows: dict[Job, Flow] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def import_files(arguments: Namespace) -> None:
    find_dialect(arguments.dialect)
    files = find_files(arguments.path)
    with opened_store() as store:
        source = _source(arguments)
        root = arguments.path.absolute()
        prefix = f"{source.name}:{root.resolve().name}"
        with StoredCatalog(
            store, lambda _: source, _PATIENCE if arguments.url or arguments.conn_id else None
        ) as catalog:

            @cache
            def examine(sql: str) -> Findings:
                return catalog.examine(Work((Script("import", (Piece(sql),), arguments.dialect, arguments.database),)))

            imported = _Imported()
            for file in files:
                if file.suffix.lower() in SCRIPT_SUFFIXES:
                    name = Path(prefix, file.relative_to(arguments.path)).as_posix()
                    flow = imported.flows[Job("", name)] = examine(read_script(file)).flow
                    imported.problems += [f"{file}: {problem}" for problem in flow.problems]
                else:
                    if not (queries := read_log(file)):
                        imported.problems.append(f"{file}: it holds no query")
                    for query in queries:
                        _add_query(imported, file, query, examine(query.sql))
        with store.write() as connection:
            earlier = [job for job in load_jobs(connection, "").values() if job.task_id.startswith(f"{prefix}/")]
            gone = sorted(set(earlier) - imported.flows.keys())
            forget_jobs(connection, gone)
            save_jobs(connection, imported.flows)
            for job, flow in imported.flows.items():
                save_flow(connection, job, flow)
            save_runs(connection, imported.runs)
            catalog.save(connection)
    _print_summary(arguments, len(files), imported, gone)
    if not (arguments.url or arguments.conn_id or arguments.warehouse):
        print(
            f"These tables are in the warehouse '{_UNNAMED}', apart from those that tasks, gates and health scores "
            "know. To join them, import with --conn-id or --url.",
            file=sys.stderr,
        )


def _source(arguments: Namespace) -> Source:
    if arguments.url:
        from airflow_dq_provider.warehouses.urls import source_from_url

        return source_from_url(arguments.url)
    return (
        lineage_source(find_connection(arguments.conn_id))
        if arguments.conn_id
        else unreachable_source(arguments.warehouse or _UNNAMED)
    )


def _add_query(imported: _Imported, file: Path, query: LoggedQuery, findings: Findings) -> None:
    """A user's queries on the same tables are one job, whose flow is that of the latest."""
    flow = findings.flow
    imported.problems += [f"{file}: the query of {query.at.isoformat()}: {problem}" for problem in flow.problems]
    if not (flow.reads or flow.writes):
        return
    tables = [table.id for table in sorted(flow.reads)] + [""] + [table.id for table in sorted(flow.writes)]
    job = Job("", f"query-{digest(query.user, *tables)[:12]}", query.user)
    imported.flows[job] = flow
    run_id = digest(query.at.isoformat(), repr(findings.scans), repr(findings.written))
    imported.runs.append(
        Run(
            job=job,
            run_id=run_id,
            outcome="success",
            started_at=query.at,
            scans=findings.scans,
            written=findings.written,
        )
    )


def _print_summary(arguments: Namespace, files: int, imported: _Imported, gone: list[Job]) -> None:
    flows = imported.flows.values()
    counts: Mapping[str, int] = {
        "files": files,
        "queries": len(imported.runs),
        "tables": len({table for flow in flows for table in flow.reads | flow.writes}),
        "edges": len({(edge.source, edge.target) for flow in flows for edge in flow.edges}),
    }
    if arguments.json:
        print_json({**counts, "problems": imported.problems, "forgotten": list(map(str, gone))})
        return
    for line in (*imported.problems, *(f"Forgot {job}, which is not in this folder" for job in gone)):
        print(printable(line))
    print(", ".join(f"{name}: {count}" for name, count in {**counts, "problems": len(imported.problems)}.items()))
