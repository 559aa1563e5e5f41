"""What was not read tonight does not pass for tonight's score, and raises no other."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from airflow_dq_provider.api import open_store
from airflow_dq_provider.health.entry import Counters, Entry
from airflow_dq_provider.health.facts import Facts
from airflow_dq_provider.health.features import MEASURES
from airflow_dq_provider.health.snapshots import Snapshot
from airflow_dq_provider.model.errors import WarehouseUnavailableError
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.rules.health_settings import HealthSettings
from airflow_dq_provider.store.health_tables import groups
from airflow_dq_provider.warehouses.base import Warehouse


def break_table(site, name):
    """It is still listed, but its columns cannot be read."""
    site.sql(f"DROP TABLE {name}", f"CREATE VIEW {name} AS SELECT * FROM gone")
    site.monitor(name)


def test_a_table_that_was_not_read_is_dated_and_fails_a_threshold(sqlite, dq):
    sqlite.sql("CREATE TABLE fine (id INT)", "CREATE TABLE broken (id INT)")
    sqlite.score(days_ago=1)
    break_table(sqlite, "broken")
    sqlite.score(days_ago=0)
    assert f"main.broken (as of {sqlite.ago(1):%Y-%m-%d})" in dq("show")
    assert "main.fine (as of" not in dq("show")
    assert "Not read: main.broken" in dq("show", "broken", "--fail-under", 0, status=1)
    assert "Not read" not in dq("show", "fine", "--fail-under", 0)


def test_a_duplicate_stays_one_while_its_twin_cannot_be_read(sqlite):
    sqlite.sql(*(f"CREATE TABLE {name} (a INT, b INT, c INT)" for name in ("copy", "original")))
    sqlite.sql("CREATE TABLE other (x INT, y INT, z INT)")
    sqlite.score()
    break_table(sqlite, "original")
    assert sqlite.score().values("not_duplicated") == {"copy": 0, "other": 1}


def test_a_connection_lost_halfway_keeps_every_earlier_score(sqlite, dq, monkeypatch):
    sqlite.sql("CREATE TABLE first (id INT)", "CREATE TABLE second (id INT)")
    sqlite.score(days_ago=1)
    before, query = dq("show", "--json"), Warehouse.query_catalog

    def lose_connection(warehouse, sql):
        if "'second'" in sql:
            raise WarehouseUnavailableError("the connection was lost")
        return query(warehouse, sql)

    monkeypatch.setattr(Warehouse, "query_catalog", lose_connection)
    assert "the connection was lost" in dq("run", sqlite.rules, "--url", sqlite.url, status=1)
    assert dq("show", "--json", "--fail-under", 0, status=1) | {"problems": []} == before


def test_a_night_that_reads_nothing_gets_no_score(sqlite, dq, tmp_path):
    sqlite.sql("CREATE TABLE t (id INT)")
    sqlite.score(days_ago=1)
    (tmp_path / sqlite.url.removeprefix("sqlite:///")).rename(tmp_path / "moved")
    sqlite.score(days_ago=0)
    assert dq("show", "--json")["day"] == f"{sqlite.ago(1):%Y-%m-%d}"


def test_scores_say_so_once_the_nightly_run_has_stopped(sqlite, dq):
    sqlite.sql("CREATE TABLE t (id INT)")
    sqlite.score()
    assert "No health run" not in dq("show")
    with closing(open_store()) as store, store.write() as connection:
        connection.execute(groups.update().values(scored_at=sqlite.ago(3)))
    for words in (["show"], ["show", "t"]):
        assert f"No health run has scored anything since {sqlite.ago(3):%Y-%m-%d}" in dq(*words)


def test_a_mistyped_year_neither_wipes_the_history_nor_freezes_the_scores(sqlite, dq):
    sqlite.sql("CREATE TABLE t (id INT)")
    days = [sqlite.score(days_ago=3).done.day]
    sqlite.score(days_ago=-3650)
    days.append(sqlite.score().done.day)
    [table] = dq("show", "t", "--json")["tables"]
    assert (table["day"], list(table["history"])) == (days[-1], days)


def test_counters_that_rose_at_some_time_in_a_long_gap_prove_no_recent_use():
    now, entry = datetime.now(UTC), Entry(name="t", columns=(), counters=Counters(0, 0, 0))

    def values(gap):
        snapshot = Snapshot.first(entry, now - timedelta(200)).followed_by(entry, now - timedelta(gap), 0)
        snapshot = snapshot.followed_by(replace(entry, counters=Counters(5, 5, 0)), now, 0)
        watched = {"watched_since": now - timedelta(200)}
        facts = Facts(table=Table("w", "d", "t"), at=now, settings=HealthSettings(), snapshot=snapshot, **watched)
        return [MEASURES[name](facts).value for name in ("is_read", "produces_data", "lifecycle")]

    assert (values(gap=1), values(gap=100)) == ([1, 1, 1], [None, None, None])
