"""The compute features that come from runs, reads and the engine's counters."""

from tests.waiting import wait_for


def tables(site, *names):
    site.sql(*(f"CREATE TABLE $.{name} (id INT, dt TEXT)" for name in names))


def load(name):
    return f"INSERT INTO $.{name} VALUES (1, 'x')"


def test_produces_data_from_the_rows_that_runs_wrote(sqlite):
    tables(sqlite, "busy", "empty", "new", "uncounted", "stopped", "static")
    for name, rows in {"busy": 3, "empty": 0, "uncounted": None}.items():
        sqlite.task(name, load(name), 20, rows=3)
        sqlite.task(name, load(name), 14, rows=rows)
    sqlite.task("new", load("new"), 3, rows=0)
    sqlite.task("stopped", load("stopped"), 16, rows=3)
    expected = {"busy": 1, "empty": 0, "new": None, "uncounted": None, "stopped": 0, "static": None}
    assert sqlite.score().values("produces_data") == expected


def test_produces_data_from_checks_of_dated_partitions(sqlite):
    tables(sqlite, "filled", "empty", "new")
    sqlite.sql(f"INSERT INTO filled VALUES (1, '{sqlite.day(14.5)}')")
    for name, ages in {"filled": (14.5, 0), "empty": (14.5, 0), "new": (0,)}.items():
        sqlite.monitor(name, partition="dt=$[yyyymmdd]", rules=[{"check": "row_count"}])
        for age in ages:
            sqlite.check(name, age)
    assert sqlite.score().values("produces_data") == {"filled": 1, "empty": 0, "new": None}


def test_is_read_needs_thirty_days_of_watching(sqlite):
    tables(sqlite, "wanted", "unwanted", "reads_itself", "young", "static")
    for name in ("wanted", "unwanted"):
        sqlite.task(name, load(name), 29)
    sqlite.task("self", "INSERT INTO reads_itself SELECT * FROM reads_itself", 29)
    sqlite.task("young", load("young"), 1)
    sqlite.import_log((20, "SELECT id FROM wanted"))
    unknown = dict.fromkeys(("unwanted", "reads_itself", "young", "static"))
    assert sqlite.score().values("is_read") == unknown | {"wanted": 1}
    assert sqlite.score(days_ago=-2).values("is_read") == unknown | {"wanted": 1, "unwanted": 0, "reads_itself": 0}
    # By now the listener has been silent for weeks.
    assert set(sqlite.score(days_ago=-40).values("is_read").values()) == {None}


def test_postgres_counters_show_reads_and_writes_but_not_our_own_checks(postgres):
    def as_a_client(sql):
        with postgres.engine.connect() as client:
            client.execute(postgres.placed(sql))
            client.execute("SELECT pg_stat_force_next_flush()")

    def scans_of_checked():
        return postgres.engine.rows(postgres.placed("SELECT pg_stat_get_numscans('$.checked'::regclass)"))[0][0]

    tables(postgres, "queried", "checked", "idle", "reloaded")
    postgres.monitor("checked", rules=[{"check": "row_count"}, {"check": "duplicate_count", "column": "id"}])
    postgres.collect(days_ago=40)
    as_a_client("; ".join(map(load, ("checked", "idle", "reloaded"))))
    postgres.collect(days_ago=35)
    postgres.collect(days_ago=1)
    as_a_client(f"{load('queried')}; SELECT * FROM $.queried; DELETE FROM $.reloaded; {load('reloaded')}")
    postgres.check("checked")
    wait_for(scans_of_checked, "the scans, which the server counts as the check's connection ends")
    postgres.score()
    assert postgres.values("is_read") == {"queried": 1, "checked": 0, "idle": 0, "reloaded": None}
    assert postgres.values("produces_data") == {"queried": 1, "checked": 0, "idle": 0, "reloaded": 1}


def test_runs_cleanly(sqlite):
    tables(sqlite, "clean", "failed", "recovered", "retried", "never_ran_well", "dormant", "manual")
    for name in ("clean", "failed", "recovered", "retried"):
        sqlite.task(name, load(name))
    sqlite.task("failed", "", 2.9, outcome="failed")
    sqlite.task("recovered", load("recovered"), 3.1, outcome="failed")
    sqlite.task("retried", load("retried"), 1, outcome="failed", will_retry=True)
    sqlite.task("never", load("never_ran_well"), outcome="failed")
    sqlite.task("dormant", load("dormant"), 4)
    assert sqlite.score().values("runs_cleanly") == {
        **{"clean": 1, "recovered": 1, "retried": 1},
        **{"failed": 0, "never_ran_well": 0, "dormant": None, "manual": None},
    }
    assert (sqlite.tables["never_ran_well"].dag_ids, sqlite.tables["manual"].dag_ids) == (("etl",), ())


def test_owner_consistent(sqlite):
    owners = {"same": "ops, Data-Eng", "other": "ops", "left": "data-eng,old-team", "robot": "airflow"}
    tables(sqlite, "manual", *owners)
    sqlite.settings(people_who_left=["Old-Team"])
    for name, owner in owners.items():
        sqlite.monitor(name, asset={"owner": "airflow" if name == "robot" else "data-eng"})
        sqlite.task(name, load(name), owner=owner)
    assert sqlite.score().values("owner_consistent") == {"same": 1, "other": 0, "left": 0, "robot": 0, "manual": None}


def test_skew_is_judged_on_the_latest_run_and_only_when_it_matters(sqlite):
    times = {"skewed": (100, 100, 135), "even": (100, 100, 130), "quick": (1, 1, 59), "single": (500,)}
    tables(sqlite, *times)
    for name, seconds in times.items():
        for index, took in enumerate(seconds):
            sqlite.task(name, load(name), 2, run_id="old", map_index=index, seconds=900 * index)
            sqlite.task(name, load(name), 1, run_id="new", map_index=index, seconds=took)
    assert sqlite.score().values("no_skew") == {"skewed": 0, "even": 1, "quick": 1, "single": None}
