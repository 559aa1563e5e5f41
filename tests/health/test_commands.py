"""`dq health`, and the history behind it."""

from contextlib import closing

import pytest

from airflow_dq_provider.api import open_store
from airflow_dq_provider.model.health import FEATURES
from airflow_dq_provider.store import health as stored
from tests.engines import engine_params
from tests.gates import empty_store_url


@pytest.fixture
def shop(sqlite):
    sqlite.sql("CREATE TABLE dwd_orders (id INT)", 'CREATE TABLE "[red]odd\x1b" (id INT)')
    sqlite.monitor("dwd_orders", asset={"owner": "data-eng", "team": "orders", "level": "A2"})
    return sqlite


def test_run_prints_every_table_feature_and_group_and_show_agrees(shop, dq):
    ran = dq("run", shop.rules, "--url", shop.url, "--json")
    orders = ran["tables"][1]
    assert (orders["table"], orders["bytes"], orders["dimensions"]["storage"]) == ("main.dwd_orders", 4096, None)
    assert tuple(orders["features"]) == FEATURES
    assert {group["by"] for group in ran["groups"]} == {"company", "owner", "team", "business_unit", "department"}
    assert dq("show", "dwd_orders", "--json")["tables"] == [orders | {"history": {ran["day"]: orders["score"]}}]
    teams = dq("show", "--by", "team", "--json")["groups"]
    assert teams == [group for group in ran["groups"] if group["by"] == "team"]
    assert (teams[1]["name"], teams[1]["score"]) == ("orders", orders["score"])


def test_the_text_has_the_ranking_the_fixes_and_what_was_left_out(shop, dq):
    ranking = dq("run", shop.rules, "--url", shop.url)
    assert ranking.index("[red]odd") < ranking.index("main.dwd_orders") < ranking.index("The most valuable fixes")
    assert "\x1b" not in ranking
    assert dq("show").startswith(ranking.partition("The most")[0])
    assert "the worst 1 of 2 groups" in dq("show", "--by", "owner", "--limit", 1)
    [line] = [line for line in dq("show", "dwd_orders").splitlines() if "runs_cleanly" in line]
    assert all(words in line for words in ("not measured", "no Airflow task", "Fill the table"))


def test_a_url_alone_scores_its_own_database(shop, dq):
    assert len(dq("run", "--url", shop.url, "--json")["tables"]) == 2
    assert "there is no such database" in dq("run", "--url", shop.url, "--database", "nowhere", status=1)
    assert len(dq("run", "--url", shop.url, "--database", "*", "--json")["tables"]) == 2


def test_fail_under(shop, dq):
    score = dq("run", shop.rules, "--url", shop.url, "--json")["score"]
    for words in (("run", shop.rules, "--url", shop.url), ("show",)):
        dq(*words, "--fail-under", score)
        dq(*words, "--fail-under", score + 0.01, status=1)
    shop.monitor("missing")
    assert "Not read: main.missing" in dq("run", shop.rules, "--url", shop.url, "--fail-under", 0, status=1)


def test_mistakes_are_explained(shop, dq, tmp_path):
    assert "run dq health run" in dq("show", status=1)
    assert "only with a URL" in dq("run", shop.rules, "--database", "main", status=2)
    assert "no such file or folder" in dq("run", shop.rules / "nothing.yaml", "--url", shop.url, status=2)
    shop.settings(
        exemptions=[{"table": "t", "features": "namin", "reason": "old"}], layers=[{"names": "a", "pattern": "("}]
    )
    printed = dq("run", shop.rules, "--url", shop.url, status=2)
    assert all(words in printed for words in ("dq.yaml:", "did you mean 'naming'", "not a regular expression"))


@pytest.mark.parametrize("store_engine", engine_params("sqlite", "postgres", "mysql"))
def test_history_in_every_kind_of_store(shop, store_engine, request, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATA_QUALITY__STORE_URL", empty_store_url(store_engine, request))
    shop.monitor("dwd_orders", asset={"level": "A2"}, rules=[{"check": "row_count"}])
    shop.check("dwd_orders", days_ago=3)
    shop.task("load", "INSERT INTO dwd_orders SELECT id FROM dwd_orders", days_ago=3)
    table, before = shop.score(days_ago=1).tables["dwd_orders"].table, shop.tables["dwd_orders"].score
    shop.score(days_ago=0)
    shop.monitor("dwd_orders")
    shop.sql('DROP TABLE "[red]odd\x1b"')
    after = shop.score(days_ago=0).tables["dwd_orders"].score
    today = shop.done
    shop.score(days_ago=2)

    with closing(open_store()) as store, store.read() as connection:
        assert [scores.score for scores in stored.table_trend(connection, table).values()][1:] == [before, after]
        assert stored.biggest_falls(connection, today.day) == [(table, before, after)]
        assert stored.table_health(connection, table) == today.tables[0]
        assert (stored.company_health(connection).tables, stored.latest_day(connection)) == (1, today.day)
        best = stored.most_valuable_fixes(connection, 1)[0]
        assert (
            best.points
            == pytest.approx(best.company_points)
            == max(it.points for it in today.tables[0].features.values())
        )


def test_an_unreachable_warehouse_keeps_its_last_scores(shop, dq, tmp_path):
    shop.score(days_ago=1)
    file = tmp_path / shop.url.removeprefix("sqlite:///")
    file.rename(tmp_path / "moved")
    assert "does not exist" in dq("run", shop.rules, "--url", shop.url, status=1)
    shown = dq("show", "--json")
    assert [table["day"] for table in shown["tables"]] == [f"{shop.ago(1):%Y-%m-%d}"] * 2
    assert len(shown["problems"]) == 1
