"""`dq bindings`."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from airflow_dq_provider import settings
from airflow_dq_provider.checks.monitors import load_despite_problems
from airflow_dq_provider.cli.context import stored
from airflow_dq_provider.cli.output import print_json, print_table, warnings_to_stderr
from airflow_dq_provider.model.errors import StoreError, UsageError
from airflow_dq_provider.model.report_text import printable

if TYPE_CHECKING:
    from airflow_dq_provider.integration.bindings.advice import Writer
    from airflow_dq_provider.integration.bindings.survey import Attachment, Survey


def bindings(arguments: Namespace) -> int:
    with warnings_to_stderr():
        from airflow_dq_provider.integration.bindings.advice import find_writers
        from airflow_dq_provider.integration.bindings.survey import survey
        from airflow_dq_provider.integration.known_dags import AirflowDatabaseError

        if (folder := settings.rules_folder()) is None:
            raise UsageError("set [data_quality] rules_folder (AIRFLOW__DATA_QUALITY__RULES_FOLDER)")
        folder = folder.absolute()
        monitors, problems = load_despite_problems(folder)
        try:
            found = survey(folder, monitors, arguments.dags)
        except AirflowDatabaseError as error:
            raise AirflowDatabaseError(f"{error}; to read DAG files instead, give --dags") from None
        try:
            with stored() as connection:
                writers = list(find_writers(connection, folder, monitors, found.bindings))
        except StoreError as error:
            writers, problems = [], [*problems, f"nothing can be recommended: {error}"]

    if arguments.json:
        print_json(
            {
                "bindings": [_document(one, "task", "rules", "gate") for one in found.bindings],
                "schedules": [_document(one, "dag_id", "schedule") for one in found.schedules],
                "writers": list(map(_writer_document, writers)),
                "problems": problems,
            }
        )
    else:
        _print_attachments(found)
        _print_writers(writers)
        for problem in problems:
            print(printable(f"problem: {problem}"))
    return int(bool(problems) or any(one.is_fault for one in (*found.bindings, *found.schedules)))


def _print_attachments(found: "Survey") -> None:
    if found.bindings:
        rows = [(one.state, one.name, one.rules, one.detail or f"gate {one.gate}") for one in found.bindings]
        print_table(["State", "Task", "Rules", "Detail"], rows, "Bindings")
    if found.schedules:
        print("\n" * bool(found.bindings), end="")
        rows = [(one.state, one.name, one.schedule, one.detail or "") for one in found.schedules]
        print_table(["State", "DAG", "Schedule", "Detail"], rows, "Schedules")
    if not (found.bindings or found.schedules):
        print("The rules folder has no binding, and no monitor with a schedule.")


def _print_writers(writers: "list[Writer]") -> None:
    if writers:
        print()
        rows = [(one.table, one.task, _advice(one)) for one in writers]
        print_table(["Table", "Written by", "Advice"], rows, "From lineage")


def _advice(writer: "Writer") -> str:
    if writer.is_recommended:
        return f"add to bindings.yaml:  {writer.task}: {writer.rules}"
    return "bound" if writer.is_bound else "a gate in its DAG has checked the table"


def _document(attachment: "Attachment", name: str, *fields: str) -> dict[str, Any]:
    return {
        name: attachment.name,
        **{field: getattr(attachment, field) for field in (*fields, "state", "detail", "origin")},
        "tables": [monitor.table for monitor in attachment.monitors],
    }


def _writer_document(writer: "Writer") -> dict[str, Any]:
    return {
        "table": str(writer.table),
        "warehouse": writer.table.warehouse,
        "rules": writer.rules,
        "task": str(writer.task),
        "bound": writer.is_bound,
        "recommended": writer.is_recommended,
    }
