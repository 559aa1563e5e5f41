"""Scores on the pages."""

from datetime import UTC, datetime, timedelta

import pytest

from airflow_dq_provider.store.health_tables import groups
from tests.web.site import ORDERS, table

TABLE = f"/tables/{ORDERS.id}"


def test_health_is_ranked_sorted_and_searched(site):
    site.score({ORDERS: 80, table("users"): 40, table("events"): None})

    def ranked(**query):
        return [row.get("table") or row["name"] for row in site.json("/health", **query)["ranking"]]

    assert ranked() == ranked(group="team", name="data-eng") == ["dwd.users", "dwd.orders", "dwd.events"]
    assert ranked(sort="-score") == ["dwd.orders", "dwd.users", "dwd.events"]
    assert (ranked(q="use"), ranked(by="department")) == (["dwd.users"], ["data-eng"])
    assert ranked(group="team", name="x") == []
    assert site.json("/health")["fixes"][0]["fix"] == "Add a comment."
    assert site.json(TABLE)["health"]["features"]["table_comment"]["evidence"] == "No comment."
    assert "not measured" in site.html(f"/tables/{table('events').id}")


def test_a_dimension_has_the_digits_that_the_command_line_prints(site):
    site.score({ORDERS: 80})
    assert "<span>66.7</span>" in site.html("/health")


@pytest.mark.parametrize(("path", "said"), [("/health", "as of"), ("/tables", "as of"), (TABLE, "an earlier one")])
def test_a_score_that_the_last_run_did_not_renew_is_marked(site, path, said):
    site.score({ORDERS: 80})
    assert said not in site.html(path)
    site.score({table("users"): 40}, day="2026-01-03")
    assert site.html(path).count(said) == 1


@pytest.mark.parametrize("path", ["/", "/health", TABLE])
def test_scores_say_so_once_the_nightly_run_has_stopped(site, path):
    site.score({ORDERS: 80})
    assert "No health run" not in site.html(path)
    with site.store.write() as connection:
        connection.execute(groups.update().values(scored_at=datetime.now(UTC) - timedelta(days=3)))
    assert "No health run" in site.html(path)
