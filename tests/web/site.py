"""The pages on a real store, with the visitor given by the test. test_live.py covers how Airflow names the visitor."""

from datetime import UTC, datetime, timedelta

from fastapi.testclient import TestClient

from airflow_dq_provider.model.assignment import Assignment, Roster
from airflow_dq_provider.model.health import COMPANY, DIMENSIONS, GROUPINGS, Feature, GroupHealth, TableHealth
from airflow_dq_provider.model.lineage import Edge, Flow, Job
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Attempt, Gate, Report
from airflow_dq_provider.model.result import Result, Status, Strength
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.gates import begin_gate, complete_gate
from airflow_dq_provider.store.health_runs import save_groups, save_scores
from airflow_dq_provider.store.jobs import save_jobs
from airflow_dq_provider.store.reports import save_report
from airflow_dq_provider.web.access import WRITE_HEADER, Visitor, signed_in
from airflow_dq_provider.web.app import PAGES, create_app

ORDERS = Table("hive://warehouse", "dwd", "orders")
GATE = Gate("orders", "check")


def table(name):
    return Table(ORDERS.warehouse, "dwd", name)


def day(number):
    return datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(number - 1)


def result(status="pass", **fields):
    usual = {"table": "dwd.orders", "partition": None, "rule": "rows", "check": "row_count", "message": "10 rows"}
    usual |= {"value": 10, "strength": Strength.STRONG, "blocks": status == "red"}
    return Result(status=Status(status), **usual | fields)


class Site:
    def __init__(self, store_url, rules_folder=None):
        self.store = Store(store_url)
        self.app = create_app(self.store, rules_folder)
        self.client = TestClient(self.app)
        self.sign_in()

    def sign_in(self, reads=None, edits=None):
        """None is every DAG."""
        visitor = Visitor("on-call", reads and frozenset(reads), lambda dag_id: edits is None or dag_id in edits)
        self.app.dependency_overrides[signed_in] = lambda: visitor

    def html(self, path, code=200, /, **query):
        response = self.client.get(path, params=query or None, headers={"Accept": "text/html"})
        assert response.status_code == code, response.text[-2000:]
        return response.text

    def json(self, path, **query):
        """Also renders the page, so that every state under test goes through its template."""
        self.html(path, **query)
        return self.client.get(f"/api{path}", params=query or None).json()

    def change(self, action, partition, of=ORDERS, **body):
        address = f"/api/tables/{of.id}/{action}"
        return self.client.post(address, json={"partition": partition, **body}, headers={WRITE_HEADER: "1"})

    def every_page(self, report):
        names = {"report_id": report.id, "table_id": report.table.id}
        query = {"/task": vars(report.attempt.gate) | {"run_id": report.attempt.run_id}}
        query["/tables/{table_id}/partition"] = {"partition": report.partition.key}
        return [(path.format(**names), query.get(path, {})) for path in PAGES]

    def begin(self, number, of=ORDERS, gate=GATE, partition=None):
        parsed = Partition.parse(f"dt={day(number):%Y%m%d}" if partition is None else partition)
        cycle = parsed.key or day(number).isoformat()
        place = {"table": of, "partition": parsed, "cycle": cycle, "scheduled_at": day(number)}
        if gate is None:
            return place, None
        assignment = Assignment(**place, dag_id=gate.dag_id, run_id=f"run {number}", run_after=day(number))
        with self.store.write() as connection:
            return place, begin_gate(connection, assignment, gate, Roster())

    def report(self, number, *results, of=ORDERS, gate=GATE, partition=None, monitor_id=None):
        """A gate's report for the day of that number."""
        place, ticket = self.begin(number, of, gate, partition)
        attempt = gate and Attempt(gate, f"run {number}", 1)
        report = Report(
            **place, results=results or (result(),), conn_id="warehouse", attempt=attempt, monitor_id=monitor_id
        )
        with self.store.write() as connection:
            save_report(connection, report)
            if ticket:
                complete_gate(connection, report, ticket)
        return report

    def flow(self, sources, target, dag_id="orders", **columns):
        job = Job(dag_id, f"load_{target.name}", f"{dag_id}-team")
        edges = tuple(Edge(source, target, **columns) for source in sources)
        with self.store.write() as connection:
            save_jobs(connection, [job])
            save_flow(connection, job, Flow(frozenset(sources), frozenset([target]), edges))

    def score(self, scores, owner="data-eng", features=None, day="2026-01-02", dag_ids=()):
        """Scores by table. They share one owner, team and so on."""
        features = features or {"table_comment": Feature(0, "No comment.", "Add a comment.", 1.25)}
        dimensions = dict.fromkeys(DIMENSIONS, 66.67) | {"storage": None}
        shared = {
            "day": day,
            "dag_ids": dag_ids,
            "bytes": 8192,
            "groups": dict.fromkeys(GROUPINGS, owner),
            "features": features,
        }
        scored = [TableHealth(table=of, score=score, dimensions=dimensions, **shared) for of, score in scores.items()]
        groups = [
            GroupHealth(by=by, name=name, tables=len(scores), bytes=8192, score=61.5, dimensions=dimensions)
            for by, name in [(COMPANY, COMPANY), *shared["groups"].items()]
        ]
        with self.store.write() as connection:
            save_scores(connection, day, scored, scopes=())
            save_groups(connection, day, groups)
