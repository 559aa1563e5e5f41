"""The demo's steps. Each prints what really happened, and fails if that is not what it tells."""

import shlex
from collections.abc import Mapping
from contextlib import closing
from datetime import date

from airflow_dq_provider.cli.health import print_ranking
from airflow_dq_provider.cli.output import print_report, print_table
from airflow_dq_provider.demo import DemoError
from airflow_dq_provider.demo.cluster import Cluster, Run
from airflow_dq_provider.demo.flights import BLIZZARD, DAY_AFTER, ORDINARY_DAY, count_rows
from airflow_dq_provider.demo.home import USER, Home, python
from airflow_dq_provider.demo.programs import started
from airflow_dq_provider.demo.receiver import Receiver
from airflow_dq_provider.demo.screen import Screen
from airflow_dq_provider.health.run import HealthRun
from airflow_dq_provider.model.report import Report
from airflow_dq_provider.model.result import Status
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.health import company_health, rank_tables, table_health
from airflow_dq_provider.store.reports import load_reports
from airflow_dq_provider.store.result_tables import reports

PIPELINE, CONSUMER = "dq_demo_flights", "dq_demo_airports"
SOURCE, REPORT, BOARD = "ods_flights", "ads_airline_report", "ads_airport_board"

_TASKS = {
    PIPELINE: ("load_flights", "check_ods", "clean_flights", "check_dwd", "build_report", "check_report"),
    CONSUMER: ("wait_for_inputs", "build_board"),
}
_STOPPED = dict.fromkeys(_TASKS[PIPELINE], "upstream_failed") | {"load_flights": "success", "check_ods": "failed"}
_HELD = {"wait_for_inputs": "running", "build_board": None}
_ENDED = {"success", "failed", "upstream_failed", "skipped"}
# A task in one of these has gone wrong, and Airflow would wait for minutes before it tried again.
_PUT_OFF = {"up_for_retry", "up_for_reschedule"}


class Story:
    def __init__(self, home: Home, cluster: Cluster, receiver: Receiver, screen: Screen) -> None:
        self._home, self._cluster, self._receiver, self._screen = home, cluster, receiver, screen

    def tell(self) -> None:
        self._ordinary_day()
        pipeline, consumer = self._blizzard()
        self._alert()
        self._held(consumer)
        self._screen.heading("What the red table reaches, from the SQL that the tasks ran")
        self._dq("impact", SOURCE, shows=(REPORT, BOARD, "cancelled"))
        self._release(pipeline, consumer)
        self._health()

    def say_what_next(self) -> None:
        self._screen.say(
            "",
            f"The DAGs, the rules and the logs are in {self._home.path}",
            "To see all this in Airflow's pages, run dq demo --ui (in a checkout: make ui).",
        )

    def leave_a_day_to_release(self) -> None:
        self._screen.heading(f"The next day, {DAY_AFTER}, is left for you to release")
        pipeline, _ = self._start(DAY_AFTER)
        self._finish(pipeline, _STOPPED)
        print_report(self._reports(pipeline)[0])

    def invite(self) -> None:
        self._screen.say("")
        self._screen.say(f"Open {self._cluster.url}/plugin/data-quality", style="bold")
        self._screen.say(f"Sign in as {USER} with the password {self._cluster.password}", "Press Ctrl-C to stop.")

    def _ordinary_day(self) -> None:
        self._screen.heading(f"An ordinary day: {ORDINARY_DAY}")
        pipeline, consumer = self._start(ORDINARY_DAY)
        self._finish(pipeline)
        found = self._reports(pipeline)
        rows = [(result.status, result.table, result.rule, result.message) for one in found for result in one.results]
        print_table(["Status", "Table", "Rule", "Finding"], rows)
        self._screen.say("")
        self._finish(consumer)
        self._show_built(ORDINARY_DAY, REPORT, BOARD)
        _require(not self._receiver.messages, f"an alert was sent on {ORDINARY_DAY}")

    def _blizzard(self) -> tuple[Run, Run]:
        self._screen.heading(f"A blizzard: {BLIZZARD}")
        pipeline, consumer = self._start(BLIZZARD)
        self._finish(pipeline, _STOPPED)
        report = self._reports(pipeline)[0]
        print_report(report)
        _require(any(result.blocks and result.status is Status.RED for result in report.results), "no rule is red")
        self._screen.say("")
        self._show_tasks(pipeline)
        self._show_not_built(BLIZZARD, REPORT)
        return pipeline, consumer

    def _alert(self) -> None:
        self._screen.heading(f"The alert, as the webhook at {self._receiver.url} got it")
        messages = self._receiver.messages
        _require(len(messages) == 1 and messages[0]["blocked"], f"one alert was due, and {len(messages)} came")
        self._screen.say(*(f"  {line}" for line in messages[0]["text"].splitlines()))

    def _held(self, consumer: Run) -> None:
        self._screen.heading("Another team's DAG is held")

        def reasons() -> list[str]:
            return [
                line for line in consumer.log("wait_for_inputs") if line.startswith("Waiting") and "blocked" in line
            ]

        with self._screen.waiting(f"Reading the sensor's log in {consumer.dag_id}"):
            self._cluster.wait_for(lambda: consumer.has_ended() or reasons(), "the sensor to see the block")
        self._require_states(consumer, _HELD)
        self._screen.say(*(f"  {sentence}" for sentence in reasons()[-1].split(". ")), "")
        self._show_tasks(consumer)
        self._show_not_built(BLIZZARD, BOARD)

    def _release(self, pipeline: Run, consumer: Run) -> None:
        self._screen.heading("The data is right, so the team on call releases it")
        decision = ("--by", "on-call", "--reason", "The blizzard cancelled them")
        self._dq("release", SOURCE, "--partition", f"dt={BLIZZARD}", *decision, "--resume", shows=("cleared",))
        self._screen.say("")
        self._finish(pipeline)
        self._finish(consumer)
        self._show_tasks(pipeline)
        self._show_tasks(consumer)
        self._show_built(BLIZZARD, REPORT, BOARD)

    def _health(self) -> None:
        self._screen.heading("The health of the tables")
        self._run_dq("health", "run", "--at", f"{BLIZZARD}T23:00Z")
        # Printed here, where the terminal's width is known.
        with closing(Store(self._home.store_url)) as store, store.read() as connection:
            ranked, _ = rank_tables(connection)
            tables = [health for one in ranked if (health := table_health(connection, one.table))]
            company = company_health(connection)
        scored = {health.table.name for health in tables if health.day == str(BLIZZARD)}
        _require(scored >= {SOURCE, REPORT, BOARD}, f"a table has no health score for {BLIZZARD}")
        print_ranking(HealthRun(str(BLIZZARD), tables, (), (), company.score if company else None), fixes=3)

    def _start(self, day: date) -> tuple[Run, Run]:
        return self._cluster.trigger(PIPELINE, day), self._cluster.trigger(CONSUMER, day)

    def _finish(self, run: Run, expected: Mapping[str, str] | None = None) -> None:
        """By default every task has to succeed."""
        with self._screen.waiting(f"Running {run.dag_id} for {run.day}") as tell:

            def has_ended() -> bool:
                states = run.states()
                tell(", ".join(task for task, state in states.items() if state in {"queued", "running"}))
                found = set(states.values())
                return bool(found & _PUT_OFF) or (found <= _ENDED and run.has_ended())

            self._cluster.wait_for(has_ended, f"the end of {run.dag_id}")
        self._require_states(run, expected or dict.fromkeys(_TASKS[run.dag_id], "success"))

    def _require_states(self, run: Run, expected: Mapping[str, str | None]) -> None:
        if run.states() != expected:
            raise _surprise(self._describe(run))

    def _describe(self, run: Run) -> str:
        return f"{_states_line(run)}. The logs for {run.day} are in {self._home.path / 'logs'}"

    def _show_tasks(self, run: Run) -> None:
        self._screen.say(_states_line(run))

    def _show_built(self, day: date, *tables: str) -> None:
        for table in tables:
            rows = count_rows(self._home.warehouse, table, day)
            _require(rows > 0, f"{table} was not built for {day}")
            self._screen.say(f"{table} is built: {rows} rows for {day}", style="bold green")

    def _show_not_built(self, day: date, table: str) -> None:
        rows = count_rows(self._home.warehouse, table, day)
        _require(rows == 0, f"{table} was built from blocked data")
        self._screen.say(f"{table} is not built: {rows} rows for {day}", style="bold red")

    def _reports(self, run: Run) -> list[Report]:
        """In the order of the gates."""
        with closing(Store(self._home.store_url)) as store, store.read() as connection:
            found = load_reports(connection, reports.c.run_id == run.id, limit=len(_TASKS[run.dag_id]))
        _require(bool(found), f"no gate stored a report for {run.day}")
        return found[::-1]

    def _dq(self, *arguments: str, shows: tuple[str, ...]) -> None:
        """Run a command as a user would, and print its output, which has to hold the texts in `shows`."""
        text = self._run_dq(*arguments)
        self._screen.say(*text.splitlines())
        for wanted in shows:
            _require(wanted in text, f"dq {arguments[0]} does not show '{wanted}'")

    def _run_dq(self, *arguments: str) -> str:
        self._screen.say(f"$ dq {shlex.join(arguments)}", style="bold")
        name = f"dq-{arguments[0]}"
        printed = self._home.log(name).with_suffix(".out")
        with (
            self._screen.waiting(f"Running dq {arguments[0]}", is_brief=True),
            printed.open("w") as output,
            started(self._home, name, python("airflow_dq_provider.cli", *arguments), output) as command,
        ):
            command.finish()
        return printed.read_text(encoding="utf-8")


def _states_line(run: Run) -> str:
    states = run.states()
    by_state: dict[str, list[str]] = {}
    for task in _TASKS[run.dag_id]:
        by_state.setdefault(states.get(task) or "not started", []).append(task)
    if len(by_state) == 1:
        return f"{run.dag_id}: all {len(states)} tasks {next(iter(by_state))}"
    return f"{run.dag_id}: " + "; ".join(f"{', '.join(tasks)} {state}" for state, tasks in by_state.items())


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise _surprise(otherwise)


def _surprise(what: str) -> DemoError:
    return DemoError(f"the demo did not go as it should: {what}")
