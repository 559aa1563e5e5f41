"""Rules and subscriptions from the rules folder."""

import os

import pytest

from tests.web.site import ORDERS, Site, result

RULES = """
table: DWD.Orders
conn_id: {conn_id}
notify: [{{channel: slack, conn_id: on_call, when: [strong_red]}}]
rules:
  - {{check: row_count, name: rows, red: value < {least}}}
  - {{check: null_count, column: id, name: ids, enabled: false}}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/orders.yaml").write_text(RULES.format(conn_id="warehouse", least=5))
    return tmp_path / "rules"


@pytest.fixture
def site(store_url, folder):
    site = Site(store_url, folder)
    site.report(1, result(), result("orange", rule="from an operator"))
    return site


def table_page(site):
    site.app.state.monitors.refresh()
    return site.json(f"/tables/{ORDERS.id}")


def test_a_table_has_the_rules_of_its_file_and_of_its_operators(site, folder):
    (folder / "elsewhere.yaml").write_text(RULES.format(conn_id="another_warehouse", least=99))
    page = table_page(site)
    assert [(rule["rule"], rule["status"], rule["enabled"]) for rule in page["rules"]] == [
        ("from an operator", "orange", True),
        ("rows", "pass", True),
        ("ids", "unchecked", False),
    ]
    assert page["subscriptions"] == [
        {"channel": "slack", "conn_id": "on_call", "recipients": [], "when": ["strong_red"]}
    ]
    assert ([monitor["origin"] for monitor in page["monitors"]], page["rules_notice"]) == (["orders.yaml:2"], None)


def test_an_edit_is_seen_and_a_broken_file_hides_no_other(site, folder):
    assert table_page(site)["rules"][1]["conditions"] == {"red": "value < 5"}
    (folder / "orders.yaml").write_text(RULES.format(conn_id="warehouse", least=7))
    os.utime(folder / "orders.yaml", (0, 0))
    assert table_page(site)["rules"][1]["conditions"] == {"red": "value < 7"}
    (folder / "broken.yaml").write_text("table: [")
    page = table_page(site)
    assert (len(page["rules"]), "dq validate" in page["rules_notice"]) == (3, True)
