"""What the overview, the lists, a table and a result say."""

from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.store.alerts import Destination, add_alert, record_attempt, waiting_bodies
from airflow_dq_provider.store.deadlines import mark_late, save_watch
from tests.web.site import ORDERS, Site, day, result, table

TABLE = f"/tables/{ORDERS.id}"


def late(site, partition, since=None):
    with site.store.write() as connection:
        mark_late(connection, ORDERS, Partition.parse(partition), due=day(9), since=since)


@pytest.mark.parametrize(
    ("path", "advice"),
    [("/", "dq check"), ("/results", "dq check"), ("/tables", "dq health run"), ("/health", "dq health run")],
)
def test_an_empty_store_says_what_to_do(site, path, advice):
    page = site.html(path)
    assert advice in page
    assert "Nothing is blocked" not in page


def test_the_overview_lists_blocked_then_late_then_pending(site):
    blocked = site.report(1, result("red", message="0 rows"), result("orange", rule="nulls"), result(rule="fine"))
    site.report(2)
    site.begin(3)
    late(site, "dt=20260104")
    late(site, "dt=20260102")
    overview = site.json("/")
    assert overview["counts"] == {"blocked": 1, "late": 1, "pending": 1}
    assert [(row["partition"], row["state"]) for row in overview["attention"]] == [
        ("dt=20260101", "blocked"),
        ("dt=20260104", "unchecked"),
        ("dt=20260103", "pending"),
    ]
    first = overview["attention"][0]
    assert (first["report_id"], first["findings"][0]["message"], first["more_findings"]) == (blocked.id, "0 rows", 1)
    assert [report["id"] for report in overview["recent"]] == [blocked.id]


def test_the_overview_lists_a_resumed_gates_red_once(site):
    earlier = site.report(1, result("red"))
    site.report(2, result("red"))
    resumed = site.report(2, result("red"))
    other = site.report(2, result("red"), gate=Gate("audit", "check"))
    assert [report["id"] for report in site.json("/")["recent"]] == [other.id, resumed.id, earlier.id]


@pytest.mark.parametrize(
    ("hours", "said"), [(None, "no deadline is watched"), (2, "not watched since"), (0, "overdue")]
)
def test_nothing_is_late_only_while_the_watchdog_runs(site, hours, said):
    site.report(1)
    if hours is not None:
        with site.store.write() as connection:
            save_watch(connection, "a monitor", datetime.now(UTC) - timedelta(hours=hours))
    page = site.html("/")
    assert said in page
    assert ("Nothing is blocked, late or pending" in page) == (hours == 0)


def test_a_check_for_a_day_to_come_does_not_hide_todays_red(site):
    today = (datetime.now(UTC) - day(1)).days + 1
    site.report(today + 3650, gate=None)
    site.report(today + 1, result("red", blocks=False))
    assert site.json("/tables")["tables"][0]["status"] == "red"


def test_an_old_pass_of_a_whole_table_does_not_end_its_lateness(site):
    site.report(1, partition="")
    late(site, "", since=day(2))
    assert site.json(f"{TABLE}/partition")["standing"]["state"] == "unchecked"
    assert site.json("/")["counts"]["late"] == 1
    site.report(2, partition="")
    assert site.json("/")["counts"]["late"] == 0


def test_results_are_filtered_and_paged(site):
    for number in range(1, 53):
        site.report(number, gate=None)
    red = site.report(1, result("red"), of=table("users_100%"))

    def found(**query):
        return [report["id"] for report in site.json("/results", **query)["reports"]]

    assert found(status="problems") == found(status="red") == found(dag_id="orders") == [red.id]
    assert found(q="DWD.USERS") == found(q="%") == found(table_id=red.table.id) == [red.id]
    assert found(until="2020-01-01") == found(q="nothing") == []
    first, second = found(q="orders", until="", status=""), found(q="orders", page=2)
    assert (len(first), len(second), len({*first, *second})) == (50, 2, 52)
    assert 'href="/results?q=orders&amp;page=2"' in site.html("/results", q="orders")


def test_a_name_that_many_tables_share_finds_their_results_only(site):
    wanted = site.report(1, of=table("many_7"))
    site.report(1)
    site.score({table(f"many_{number}"): 50 for number in range(210)})
    assert [report["id"] for report in site.json("/results", q="many")["reports"]] == [wanted.id]


def test_a_table_is_as_bad_as_its_worst_gate_or_any_partition_still_held(site):
    site.report(1, result("red"), of=table("held"))
    site.report(5, of=table("held"))
    site.report(1, result("orange"), of=table("mended"))
    site.report(2, of=table("mended"))
    site.report(2, result("red", blocks=False), of=table("two_gates"), gate=Gate("audit", "check"), partition="")
    site.report(2, of=table("two_gates"))
    site.report(1, of=table("running"))
    site.begin(2, of=table("running"))
    site.score({table("unseen"): 99})

    def statuses(**query):
        return {row["table"].removeprefix("dwd."): row["status"] for row in site.json("/tables", **query)["tables"]}

    assert statuses(show="checked") == {"held": "blocked", "mended": "pass", "two_gates": "red", "running": "pending"}
    assert statuses(show="held").keys() == {"held", "running"}
    assert statuses(show="unchecked") == statuses(q="seen") == {"unseen": "unchecked"}


def test_yesterdays_pass_does_not_hide_that_a_table_is_late(site):
    site.report(1)
    late(site, "dt=20260102")
    page = site.json(TABLE, days=2)
    assert (page["status"], page["held"][0]["partition"]) == ("late", "dt=20260102")
    assert [cell["status"] for cell in page["grid"]["rows"][0]["cells"]] == ["pass", "late"]


def test_one_partitions_pass_does_not_hide_anothers_failure_in_the_same_run(site):
    site.report(1, result("orange"), partition="dt=20260101/region=north")
    site.report(1, partition="dt=20260101/region=south")
    page = site.json(TABLE)
    assert (page["status"], page["rules"][0]["status"]) == ("orange", "orange")


def test_outside_gates_only_the_same_monitor_replaces_a_failure(site):
    def statuses():
        page = site.json(TABLE, days=1)
        return {page["status"], page["rules"][0]["status"], page["grid"]["rows"][0]["cells"][0]["status"]}

    red = site.report(1, result("red"), result("red", rule="since removed"), gate=None, monitor_id="north")
    site.report(1, gate=None, monitor_id="south")
    assert (statuses(), site.json(f"/results/{red.id}")["later_report_id"]) == ({"red"}, None)
    site.report(1, gate=None, monitor_id="north")
    assert statuses() == {"pass"}


def test_the_grid_shows_gaps_and_each_days_last_word(site):
    site.report(1, result("red"))
    site.report(1)
    site.report(3, result("red"))
    site.report(4, result("red"))
    site.change("release", "dt=20260104", reason="a holiday")
    site.begin(5)
    grid = site.json(TABLE, days=5)["grid"]
    [row] = grid["rows"]
    assert (grid["days"][0], row["partitions"]) == ("2026-01-01", "dt=*")
    assert [cell and cell["status"] for cell in row["cells"]] == ["pass", None, "blocked", "released", "pending"]


def test_the_grid_has_a_row_for_each_hour_and_goes_by_the_partitions_date(site):
    site.report(9, partition="dt=2026-01-08/hh=00")
    site.report(9, result("orange"), partition="dt=2026-01-08/hh=01")
    grid = site.json(TABLE, days=1)["grid"]
    assert grid["days"] == ["2026-01-08"]
    assert {row["partitions"]: row["cells"][0]["status"] for row in grid["rows"]} == {
        "dt=*/hh=00": "pass",
        "dt=*/hh=01": "orange",
    }


def test_rules_come_from_the_latest_results_worst_first_with_their_history(site):
    site.report(1, result(value=1), result(rule="retired"))
    site.report(2, result(value=2))
    site.report(2, result(value=3), result("orange", rule="nulls", conditions={"orange": "value > 1%"}, rows=100))
    rules = site.json(TABLE)["rules"]
    assert [(rule["rule"], rule["status"]) for rule in rules] == [("nulls", "orange"), ("rows", "pass")]
    assert rules[0]["conditions"] == {"orange": "value > 1%"}
    assert [point["value"] for point in rules[1]["history"]] == [1, 3]


def test_a_result_gives_its_sql_its_reach_and_its_deliveries(site):
    groups = [{"group": {"region": "north"}, "status": "red", "value": 0}]
    red = result("red", sql=("SELECT 1",), rows_sql="SELECT 2", details={"groups": groups})
    report = site.report(1, result(rule="fine", sql=("SELECT 1",)), red)
    site.report(1, result("red"), of=table("source"))
    site.flow([table("source")], ORDERS)
    site.flow([ORDERS], table("daily"), dag_id="reporting")
    site.flow([table("daily"), table("monthly")], table("monthly"), dag_id="finance")
    chat = Destination("dingtalk", "robot")
    with site.store.write() as connection:
        add_alert(connection, chat, key=report.id, kind="results", body="{}", report_id=report.id)
        record_attempt(connection, waiting_bodies(connection, chat, 1), "connection refused")

    path = f"/results/{report.id}"
    found = site.json(path)
    assert [entry["rule"] for entry in found["results"]] == ["rows", "fine"]
    assert found["queries"] == ["SELECT 1"]
    reach = found["reach"]
    assert [row["table"] for row in reach["tables"]] == ["dwd.daily", "dwd.monthly"]
    assert (reach["dags"], reach["owners"]) == (["finance", "reporting"], ["finance-team", "reporting-team"])
    assert [row["table"] for row in reach["troubled_sources"]] == ["dwd.source"]
    for text in ("SELECT 2", "region = north", "Not sent yet, after 1 attempt: connection refused"):
        assert text in site.html(path)
    assert [(entry["conn_id"], entry["when"]) for entry in site.json(TABLE)["subscriptions"]] == [("robot", None)]


def test_an_old_pass_points_to_the_later_failure(site):
    old = site.report(1)
    new = site.report(1, result("red"))
    found = site.json(f"/results/{old.id}")
    assert (found["later_report_id"], found["standing"]["state"]) == (new.id, "blocked")


def test_a_tasks_address_leads_to_its_last_result(site):
    site.report(1, result("red"))
    last = site.report(1)
    task = {"dag_id": "orders", "run_id": "run 1", "task_id": "check"}
    assert site.client.get("/task", params=task).url.path == f"/results/{last.id}"
    assert "its log" in site.html("/task", **task, map_index=3)
    site.report(1, partition="dt=20251231")
    assert site.client.get("/task", params=task).url.path == "/task"
    assert "The list ends before this page" in site.html("/task", **task, page=2)


def test_a_task_that_did_not_run_shows_what_blocks_its_run(site):
    red = site.report(1, result("red"))
    site.report(2, result("red"))
    task = {"dag_id": "orders", "run_id": "run 1", "task_id": "further_down"}
    assert [report["id"] for report in site.json("/task", **task)["blocking_in_run"]] == [red.id]
    site.sign_in(reads={"another"})
    assert site.json("/task", **task)["blocking_in_run"] == []
    site.sign_in()
    site.report(1)
    assert site.json("/task", **task)["blocking_in_run"] == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/results/none", 404),
        ("/tables/none/lineage", 404),
        ("/static/..%2Fapp.py", 404),
        ("/docs", 404),
        ("/results?page=0", 400),
        ("/results?page=99999999999999999999", 400),
        ("/results?q=%00", 400),
        ("/results?until=yesterday", 400),
        ("/health?sort=weight", 400),
        ("/health?group=weight", 400),
        (f"{TABLE}/partition?partition=nonsense", 400),
        (f"{TABLE}/lineage?depth=50", 400),
        ("/?page=7&self=1&path=2", 200),
    ],
)
def test_odd_addresses_are_explained(site, path, status):
    site.report(1, result("red"))
    assert "<h1" in site.html(path, status)
    assert site.client.get(f"/api{path}").status_code == status


def test_a_store_that_cannot_be_read_is_not_shown_as_quiet(tmp_path):
    (tmp_path / "broken.db").write_text("not a database " * 100)
    assert "The state of the data is unknown" in Site(f"sqlite:///{tmp_path}/broken.db").html("/", 503)
