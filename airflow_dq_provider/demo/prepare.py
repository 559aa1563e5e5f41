"""The set-up, run as a program in the demo's environment: `prepare airflow RECEIVER_URL`, then `prepare flights`."""

import os
import runpy
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, time
from pathlib import Path

from airflow_dq_provider.demo.flights import BASELINE_DAYS, EARLIER_DAYS, create_warehouse
from airflow_dq_provider.demo.home import Home


def prepare_airflow(home: Home, receiver_url: str) -> None:
    """In one process, since each `airflow` command would spend seconds on imports."""
    from airflow.cli.cli_parser import get_parser
    from airflow.models.connection import Connection
    from airflow.utils.session import create_session

    for words in (["db", "migrate"], ["dags", "reserialize"]):
        arguments = get_parser().parse_args(words)
        arguments.func(arguments)
    with create_session() as session:
        session.add(Connection(conn_id="flights", conn_type="sqlite", host=str(home.warehouse)))
        session.add(Connection(conn_id="demo_receiver", conn_type="http", host=receiver_url))


def fill_earlier_days(home: Home) -> None:
    """Run the DAGs' own SQL and rules on the weeks before the story. As Airflow's tasks they would take minutes."""
    from airflow_dq_provider.api import run_monitors
    from airflow_dq_provider.checks.monitors import load_monitors
    from airflow_dq_provider.health_api import score_health

    dags = [runpy.run_path(str(home.dags / name))["dag"] for name in ("dq_demo_flights.py", "dq_demo_airports.py")]
    statements = [sql for dag in dags for task in dag.tasks for sql in getattr(task, "sql", ())]
    monitors = load_monitors([home.rules])
    with closing(sqlite3.connect(home.warehouse)) as warehouse:
        for day in (*BASELINE_DAYS, *EARLIER_DAYS):
            with warehouse:
                for statement in statements:
                    warehouse.execute(statement.replace("{{ ds }}", str(day)))
            if day in BASELINE_DAYS:
                continue
            for report in run_monitors(monitors, url=None, at=datetime.combine(day, time(), UTC)):
                if report.blocked:
                    raise SystemExit(f"{report.table} is blocked on {day}, which should be an ordinary day")
            score_health(home.rules, at=datetime.combine(day, time(23), UTC))


if __name__ == "__main__":
    demo_home = Home(Path(os.environ["AIRFLOW_HOME"]))
    if sys.argv[1] == "airflow":
        prepare_airflow(demo_home, sys.argv[2])
    else:
        create_warehouse(demo_home.warehouse)
        fill_earlier_days(demo_home)
