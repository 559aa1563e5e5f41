"""Users' text stays text, in pages and in spreadsheets."""

import csv
import io
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.model.health import Feature, Problem
from airflow_dq_provider.model.report import Gate
from airflow_dq_provider.model.spreadsheets import as_cell
from airflow_dq_provider.model.table import Table
from airflow_dq_provider.store.alerts import Destination, add_alert
from airflow_dq_provider.store.health_runs import save_problems
from tests.web.site import ORDERS, result

MARKUP = "\"' planted><planted>{{7*7}}"


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def test_no_text_becomes_markup_on_any_page(site):
    odd = Table(MARKUP, MARKUP, MARKUP)
    texts = dict.fromkeys(["rule", "check", "message", "description", "value", "baseline_cycle", "rows_sql"], MARKUP)
    details = {MARKUP: MARKUP, "groups": [{MARKUP: {MARKUP: MARKUP}}], "added": [MARKUP]}
    red = result("red", **texts, baseline=MARKUP, sql=(MARKUP,), conditions={"red": MARKUP}, details=details)
    for partition in (f"dt={MARKUP}", f"dt=2{MARKUP}"):
        report = site.report(1, red, of=odd, gate=Gate(MARKUP, MARKUP), partition=partition)
    site.change("release", report.partition.key, of=odd, reason=MARKUP).raise_for_status()
    site.flow([odd], ORDERS, dag_id=MARKUP, direct={MARKUP: [MARKUP]})
    site.score({odd: 50}, owner=MARKUP, features={"table_comment": Feature(0, MARKUP, MARKUP, 1)})
    with site.store.write() as connection:
        add_alert(connection, Destination("email", MARKUP, (MARKUP,)), key="", kind="", body="", report_id=report.id)
        save_problems(connection, [Problem(MARKUP, MARKUP, MARKUP, MARKUP)])

    lineage = f"/tables/{odd.id}/lineage"
    more = [(lineage, {"columns": 1}), (lineage, {"column": MARKUP}), ("/health", {"group": "team", "name": MARKUP})]
    for path, query in [*site.every_page(report), *more]:
        page = Elements(site.html(path, **query, q=MARKUP))
        assert not any("planted" in name for name in page.names), path
        assert MARKUP in page.text, path


@pytest.mark.parametrize("path", ["/health.csv", "/health.csv?by=owner", "/fixes.csv"])
def test_no_exported_cell_is_a_formula(site, path):
    site.score({Table("@w", "", "=1+1"): 50}, owner="+订单", features={"naming": Feature(0, "-2", "\t=cmd", 1)})
    header, row = csv.reader(io.StringIO(site.client.get(path).content.decode("utf-8-sig")))
    assert len(header) == len(row)
    assert "'+订单" in row
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


def test_an_export_holds_every_match_and_keeps_numbers(site):
    site.score({Table("w", "dwd", f"t{number}"): number for number in range(60)})
    rows = list(csv.DictReader(io.StringIO(site.client.get("/health.csv?sort=-score").content.decode("utf-8-sig"))))
    first = site.json("/health", sort="-score")["ranking"][0]
    assert (len(rows), first["table"], first["score"]) == (60, "dwd.t59", 59)
    values = first | first["dimensions"]
    assert rows[0] == {name: "" if values[name] is None else str(values[name]) for name in rows[0]}


@given(st.text('=+-@ \t\r\n;"a1'))
def test_no_part_of_a_cell_starts_a_formula(text):
    cell = as_cell(text)
    assert cell.replace("'", "") == text
    assert not any(part.lstrip(' \t\r\n"').startswith(tuple("=+-@")) for part in cell.replace("\n", ";").split(";"))
