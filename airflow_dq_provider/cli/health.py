"""`dq health run` and `dq health show`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing

import sqlalchemy as sa

from airflow_dq_provider.api import open_store
from airflow_dq_provider.cli.context import find_table
from airflow_dq_provider.cli.output import logs_to_stderr, print_json, print_table
from airflow_dq_provider.health.run import HealthRun
from airflow_dq_provider.health.scores import best_fixes
from airflow_dq_provider.health_api import score_health
from airflow_dq_provider.model.errors import DataQualityError, UsageError
from airflow_dq_provider.model.health import (
    DIMENSIONS,
    GROUPINGS,
    Fix,
    Problem,
    Scores,
    TableHealth,
    display_score,
    grade,
)
from airflow_dq_provider.model.report_text import printable
from airflow_dq_provider.model.values import display_bytes
from airflow_dq_provider.store import health as stored

_SCORE_HEADERS = ["Score", "Grade", *(name.capitalize() for name in DIMENSIONS)]
_NOT_MEASURED = "-"
_TREND_DAYS = 7


def run(arguments: Namespace) -> int:
    with logs_to_stderr():
        done = score_health(*arguments.rules, url=arguments.url, databases=arguments.database, at=arguments.at)
    if not (done.tables or done.problems):
        raise UsageError(
            "there is no table to score: give monitors, list databases under health in dq.yaml, or --database"
        )
    if arguments.json:
        print_json(done.to_dict())
    elif done.tables:
        print_ranking(done, limit=arguments.limit)
    _print_problems(done.problems)
    return _status(done.score, arguments.fail_under, done.problems) if done.tables else 1


def print_ranking(done: HealthRun, *, limit: int = 20, fixes: int = 3) -> None:
    """Print the tables, the worst first, and the most valuable fixes."""
    _print_tables(done.day, done.score, done.tables[:limit], len(done.tables))
    _print_fixes(best_fixes(done.tables, fixes))


def show(arguments: Namespace) -> int:
    with logs_to_stderr():
        store = open_store()
    with closing(store), store.read() as connection:
        if (company := stored.company_health(connection)) is None:
            raise DataQualityError("no table has a health score yet: run dq health run")
        day, problems = stored.latest_day(connection) or "", stored.load_problems(connection)
        score, stopped_since = company.score, stored.stopped_since(connection)
        if arguments.table:
            health = _show_table(connection, arguments)
            score, problems = health.score, [problem for problem in problems if problem.may_concern(health.table)]
        elif arguments.json:
            kinds = [arguments.by] if arguments.by else [company.by, *GROUPINGS]
            groups = [group for by in kinds for group in stored.rank_groups(connection, by)[0]]
            fixes = [fix.to_dict() for fix in stored.most_valuable_fixes(connection)]
            print_json(
                HealthRun(day, stored.rank_tables(connection)[0], groups, problems, company.score).to_dict()
                | {"fixes": fixes}
            )
        elif arguments.by:
            groups, total = stored.rank_groups(connection, arguments.by, limit=arguments.limit)
            rows = [(group.name, group.tables, *_score_cells(group)) for group in groups]
            headers = [arguments.by.replace("_", " ").capitalize(), "Tables", *_SCORE_HEADERS]
            print_table(headers, rows, _title(day, company.score, len(groups), total, "groups"))
        else:
            _print_tables(day, company.score, *stored.rank_tables(connection, limit=arguments.limit))
            _print_fixes(stored.most_valuable_fixes(connection, 5))
    _print_problems(problems)
    if stopped_since:
        print(f"No health run has scored anything since {stopped_since:%Y-%m-%d}.", file=sys.stderr)
    return _status(score, arguments.fail_under, problems)


def _show_table(connection: sa.Connection, arguments: Namespace) -> TableHealth:
    table = find_table(connection, arguments.table, arguments.conn_id)
    if (health := stored.table_health(connection, table)) is None:
        raise DataQualityError(f"{table} has no health score: give it a monitor, or list its database in dq.yaml")
    trend = {day: scores.score for day, scores in stored.table_trend(connection, table).items()}
    if arguments.json:
        print_json({"tables": [health.to_dict() | {"history": trend}], "groups": []})
        return health
    print_table(_SCORE_HEADERS, [_score_cells(health)], f"{table} in {table.warehouse} on {health.day}")
    if len(trend) > 1:
        print("History:", ", ".join(f"{day} {_number(score)}" for day, score in list(trend.items())[-_TREND_DAYS:]))
    print()
    rows = []
    for dimension, names in DIMENSIONS.items():
        for name in names:
            value, evidence, fix, points = health.features[name]
            shown = "not measured" if value is None else f"{value:.2f}"
            rows.append((dimension, name, shown, f"+{points:.1f}" if points else None, evidence, fix))
    print_table(["Dimension", "Feature", "Value", "Points", "Evidence", "What to do"], rows)
    return health


def _print_tables(day: str, score: float | None, tables: Sequence[TableHealth], total: int) -> None:
    is_mixed = len({health.table.warehouse for health in tables}) > 1
    rows = [
        (
            str(health.table)
            + f" in {health.table.warehouse}" * is_mixed
            + f" (as of {health.day})" * (health.day < day),
            *_score_cells(health),
            _NOT_MEASURED if health.bytes is None else display_bytes(health.bytes),
            health.groups["owner"],
        )
        for health in tables
    ]
    print_table(["Table", *_SCORE_HEADERS, "Size", "Owner"], rows, _title(day, score, len(tables), total, "tables"))
    if any(None in health.dimensions.values() for health in tables):
        print(f"{_NOT_MEASURED} is not measured. dq health show TABLE says why, and how to supply the evidence.")


def _print_fixes(fixes: Sequence[Fix]) -> None:
    if fixes:
        print()
        rows = [(fix.table, f"+{fix.points:.1f}", f"+{fix.company_points:.2f}", fix.evidence, fix.fix) for fix in fixes]
        print_table(["Table", "Points", "Overall", "Finding", "Fix"], rows, "The most valuable fixes")


def _print_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        print(f"Not read: {printable(problem)}", file=sys.stderr)


def _title(day: str, score: float | None, shown: int, total: int, what: str) -> str:
    rows = f"the worst {shown} of {total:,} {what}" if shown < total else "the worst first"
    return f"Health on {day}: {_number(score)} ({grade(score) or 'not measured'}), {rows}"


def _score_cells(scores: Scores) -> list[str | None]:
    return [_number(scores.score), scores.grade, *map(_number, scores.dimensions.values())]


def _number(score: float | None) -> str:
    return _NOT_MEASURED if score is None else display_score(score)


def _status(score: float | None, lowest: float | None, problems: Sequence[Problem] = ()) -> int:
    """A score that leaves something out is not known to be high enough."""
    return int(lowest is not None and (score is None or score < lowest or bool(problems)))
