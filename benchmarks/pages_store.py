"""A made-up store of a large warehouse, for benchmarks.pages."""

import json
import random
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from airflow_dq_provider.model.health import COMPANY, DIMENSIONS, FEATURES, GROUPINGS, Feature, GroupHealth, TableHealth
from airflow_dq_provider.model.lineage import Edge, Flow, Job
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.result import Result, Status, Strength
from airflow_dq_provider.model.table import Table, digest
from airflow_dq_provider.store.deadlines import mark_late
from airflow_dq_provider.store.flows import save_flow
from airflow_dq_provider.store.gate_tables import gate_states, releases
from airflow_dq_provider.store.health_runs import save_groups, save_scores
from airflow_dq_provider.store.jobs import save_jobs
from airflow_dq_provider.store.result_tables import queries, reports, results
from airflow_dq_provider.store.tables import remember_tables

NOW = datetime(2026, 3, 1, 2, tzinfo=UTC)
DAGS, DAYS, RULES, HUB_NEIGHBOURS = 1000, 20, 5, 400
HOURLY_RULES, HOURLY_DAYS = 30, 90
COLUMNS = [f"column_{number:02}" for number in range(20)]


def make_tables(count):
    """The first is checked hourly, and the one in the middle has hundreds of neighbours on each side."""
    layers = ("ods", "dwd", "dws", "ads")
    return [Table("hive://warehouse", layers[4 * at // count], f"subject_{at:05}_di") for at in range(count)]


def dag_of(at):
    return f"pipeline_{at % DAGS:04}"


def report_id(table, time):
    return digest(table.id, time.isoformat())


def fill(store, tables):
    chance = random.Random(1)
    with store.write() as connection:
        remember_tables(connection, tables)
        for at, table in enumerate(tables):
            hours = range(24 * HOURLY_DAYS) if at == 0 else range(0, 24 * DAYS, 24)
            _add_reports(connection, at, table, [NOW - timedelta(hours=back) for back in hours], chance)
        _add_lineage(connection, tables, chance)
        _add_health(connection, tables, chance)
        for table in tables[7::50]:
            mark_late(connection, table, Partition.parse("dt=20260302"), due=NOW + timedelta(days=1))
        if connection.dialect.name == "postgresql":
            connection.execute(sa.text("ANALYZE"))


def _add_reports(connection, at, table, times, chance):
    """One report in a hundred is red, and has been released unless it is among a table's last five."""
    rows = {reports: [], results: [], queries: [], gate_states: [], releases: []}
    for time in times:
        partition = f"dt={time:%Y%m%d}" + (f"/hh={time:%H}" if at == 0 else "")
        status = chance.choices([Status.PASS, Status.ORANGE, Status.RED], [96, 3, 1])[0]
        key, is_red = report_id(table, time), status is Status.RED
        is_held = is_red and time in times[:5]
        shared = {"table_id": table.id, "partition_key": partition, "cycle": partition, "scheduled_at": time}
        shared |= {"dag_id": dag_of(at), "task_id": f"check_{at}", "map_index": -1, "run_id": time.isoformat()}
        verdict = {"status": status.value, "blocked": is_red, "released": is_red and not is_held}
        checked_at = time + timedelta(seconds=at)
        rows[reports].append(shared | verdict | {"id": key, "checked_at": checked_at, "seconds": 4, "try_number": 1})
        rows[queries].append({"report_id": key, "position": 0, "statement": f"SELECT COUNT(*) FROM {table}"})
        rows[gate_states].append(
            shared
            | {"gate_id": digest(str(at)), "verdict": "blocked" if is_red else "passed", "withheld": False}
            | {"run_after": time, "updated_at": checked_at, "report_id": key}
            | {"rules": json.dumps(["rule 0"] * is_red)}
        )
        if is_red and not is_held:
            accepted = [[[dag_of(at), f"check_{at}", -1], ["rule 0"]]]
            rows[releases].append(
                {name: shared[name] for name in ("table_id", "partition_key", "scheduled_at")}
                | {"id": key, "released_by": "on-call", "released_at": checked_at, "reason": "A holiday."}
                | {"accepted": json.dumps(accepted), "report_ids": json.dumps([key])}
            )
        for position in range(HOURLY_RULES if at == 0 else RULES):
            result = _result(table, partition, position, Status.PASS if position else status, chance)
            rows[results].append(
                {"report_id": key, "position": position, "rule": result.rule, "strength": "strong"}
                | {"status": result.status.value, "body": json.dumps(result.to_dict()), "query_positions": "[0]"}
            )
    for target, its_rows in rows.items():
        if its_rows:
            connection.execute(target.insert(), its_rows)


def _result(table, partition, position, status, chance):
    value = {Status.RED: 4000, Status.ORANGE: 7500}.get(status, 10_000) + chance.randrange(-500, 500)
    return Result(
        table=str(table),
        partition=partition,
        rule=f"rule {position}",
        check="row_count",
        strength=Strength.STRONG,
        status=status,
        message=f"{value:,} rows, against a baseline of 10,000",
        blocks=status is Status.RED,
        value=value,
        rows=value,
        baseline=10_000,
        conditions={"orange": "change > 20%", "red": "drop > 50%"},
    )


def _add_lineage(connection, tables, chance):
    middle = len(tables) // 2
    same_columns = {column: [column] for column in COLUMNS}
    for at, table in enumerate(tables[1:], 1):
        sources = set(chance.sample(tables[:at], min(at, HUB_NEIGHBOURS if at == middle else 3)))
        if middle < at <= middle + HUB_NEIGHBOURS:
            sources.add(tables[middle])
        job = Job(dag_of(at), f"load_{at}", f"team_{at % 40}")
        edges = tuple(Edge(source, table, same_columns, {COLUMNS[0]: ["join"]}) for source in sources)
        save_jobs(connection, [job])
        save_flow(connection, job, Flow(frozenset(sources), frozenset([table]), edges))


def _add_health(connection, tables, chance):
    def scores():
        return {"score": chance.uniform(40, 99), "dimensions": {name: chance.uniform(0, 100) for name in DIMENSIONS}}

    def feature():
        return Feature(1, "It is set.") if chance.random() < 0.7 else Feature(0, "Not set.", "Set it.", chance.random())

    scored = [
        TableHealth(
            table=table,
            day=NOW.date().isoformat(),
            bytes=int(10 ** chance.uniform(3, 13)),
            groups={grouping: f"{grouping}_{at % 40}" for grouping in GROUPINGS},
            features={name: feature() for name in FEATURES},
            **scores(),
        )
        for at, table in enumerate(tables)
    ]
    save_scores(connection, scored[0].day, scored, scopes=())
    names = [(COMPANY, COMPANY), *((by, f"{by}_{number}") for by in GROUPINGS for number in range(40))]
    for back in range(90):
        groups = [GroupHealth(by=by, name=name, tables=250, bytes=10**14, **scores()) for by, name in names]
        save_groups(connection, (NOW - timedelta(back)).date().isoformat(), groups)
