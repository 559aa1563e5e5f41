import json
import uuid
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from airflow_dq_provider import run_checks
from airflow_dq_provider.api import open_store, open_warehouses
from airflow_dq_provider.cli import main
from airflow_dq_provider.health.collecting import collect
from airflow_dq_provider.health.targets import find_targets
from airflow_dq_provider.health_api import load_health_rules, score_health
from airflow_dq_provider.integration.lineage_catalog import StoredCatalog
from airflow_dq_provider.lineage.work import Piece, Script, Work
from airflow_dq_provider.model.lineage import Job, Run
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.jobs import save_jobs
from airflow_dq_provider.store.runs import save_runs
from airflow_dq_provider.warehouses.urls import source_from_url
from tests.engines import make_engine


class Site:
    """A database of a real engine, a rules folder that lists it, and ways to give it a past."""

    def __init__(self, engine, folder):
        self.engine, self.url, self.now = engine, engine.url, datetime.now(UTC)
        self.schema = engine.make_schema()
        self.rules = folder / "rules"
        self.rules.mkdir()
        self.settings()

    def sql(self, *statements):
        """`$` stands for the database."""
        for statement in statements:
            self.engine.run(self.placed(statement))

    def placed(self, sql):
        return sql.replace("$", self.schema)

    def settings(self, **health):
        (self.rules / "dq.yaml").write_text(yaml.safe_dump({"health": {"databases": [self.schema]} | health}))

    def monitor(self, name, **keys):
        file = self.rules / f"{name}.yaml"
        file.write_text(yaml.safe_dump({"table": f"{self.schema}.{name}", "timezone": "UTC"} | keys))
        return file

    def check(self, name, days_ago=0):
        return run_checks(self.rules / f"{name}.yaml", url=self.url, at=self.ago(days_ago))

    def ago(self, days):
        return self.now - timedelta(days=days)

    def day(self, days_ago):
        return f"{self.ago(days_ago):%Y%m%d}"

    def import_log(self, *queries):
        """Each query is its age in days and its SQL."""
        lines = [json.dumps({"time": self.ago(days).isoformat(), "sql": self.placed(sql)}) for days, sql in queries]
        (log := self.rules.parent / "queries.jsonl").write_text("\n".join(lines))
        assert main(["lineage", "import", str(log), "--url", self.url]) == 0

    def task(
        self,
        name,
        sql,
        days_ago=0.1,
        *,
        owner="data-eng",
        has_deadline=False,
        rows=None,
        seconds=1,
        outlets=(),
        **fields,
    ):
        """Record a run as the listener would have on an earlier day."""
        job, started_at = Job("etl", name, owner, has_deadline), self.ago(days_ago)
        usual = {"run_id": uuid.uuid4().hex, "outcome": "success", "ended_at": started_at + timedelta(seconds=seconds)}
        run = Run(job=job, started_at=started_at, **usual | fields)
        source = source_from_url(self.url)
        with closing(open_store()) as store, StoredCatalog(store, lambda _: source, timedelta(minutes=5)) as catalog:
            found = catalog.examine(
                Work((Script("warehouse", (Piece(self.placed(sql), rows=rows),)),), outlets=outlets)
            )
            with store.write() as connection:
                save_jobs(connection, [job])
                if run.outcome == "success":
                    save_flow(connection, job, found.flow, map_index=run.map_index)
                save_runs(connection, [replace(run, scans=found.scans, written=found.written)])
                catalog.save(connection)

    def collect(self, days_ago):
        """Read the catalog as if on an earlier night."""
        monitors, settings = load_health_rules([self.rules])
        with closing(open_store()) as store, open_warehouses(self.url) as warehouses:
            for target in find_targets(monitors, settings, warehouses, store, self.ago(days_ago))[0]:
                assert collect(target, settings, warehouses, store, self.ago(days_ago)).is_reached

    def score(self, days_ago=None):
        self.done = score_health(
            self.rules, url=self.url, at=datetime.now(UTC) if days_ago is None else self.ago(days_ago)
        )
        self.tables = {health.table.name: health for health in self.done.tables}
        return self

    def values(self, feature, *names):
        return {name: self.tables[name].features[feature].value for name in names or self.tables}

    def evidence(self, name, feature):
        return self.tables[name].features[feature].evidence


@pytest.fixture
def dq(capsys):
    """Runs `dq health`."""

    def run(*words, status=0):
        assert main(["health", *map(str, words)]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run


@pytest.fixture
def site_on(request, tmp_path):
    return lambda name: Site(make_engine(name, request), tmp_path)


@pytest.fixture
def sqlite(site_on):
    return site_on("sqlite")


@pytest.fixture
def postgres(site_on, postgres_url):
    return site_on("postgres")
