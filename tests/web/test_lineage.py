"""The graph around a table."""

from itertools import combinations

from airflow_dq_provider.web.drawing.graph import WIDTH, lay_out
from tests.web.site import ORDERS, result, table

PATH = f"/tables/{ORDERS.id}/lineage"


def edges(graph):
    names = {node["id"]: node["table"].removeprefix("dwd.") for node in graph["nodes"]}

    def end(edge, side):
        return ".".join(filter(None, [names[edge[side]], edge[f"{side}_column"]]))

    return {
        f"{end(edge, 'source')} {'>' if edge['is_direct'] else '~'} {end(edge, 'target')}" for edge in graph["edges"]
    }


def test_the_graph_reaches_as_deep_as_asked_and_says_where_it_goes_on(site):
    for source, target in [("raw", "orders"), ("orders", "daily"), ("daily", "monthly"), ("monthly", "yearly")]:
        site.flow([table(source)], table(target))
    graph = site.json(PATH)
    assert edges(graph) == {"raw > orders", "orders > daily", "daily > monthly"}
    assert [node["table"] for node in graph["nodes"] if node["continues"]] == ["dwd.monthly"]
    assert "monthly > yearly" in edges(site.json(PATH, depth=3))
    assert [(row["table"], row["tasks"]) for row in graph["neighbours"]] == [
        ("dwd.raw", ["orders.load_orders"]),
        ("dwd.daily", ["orders.load_daily"]),
    ]


def test_cycles_and_self_reads_are_ordinary(site):
    site.flow([ORDERS, table("daily")], ORDERS)
    site.flow([ORDERS], table("daily"))
    graph = site.json(PATH, depth=4)
    assert edges(graph) == {"daily > orders", "orders > daily"}
    assert graph["reads_itself"]


def test_hundreds_of_neighbours_leave_a_readable_graph_with_the_troubled_ones_in_it(site):
    site.flow([table(f"source_{number:03}") for number in range(300)], ORDERS)
    site.report(1, result("red"), of=table("source_299"))
    graph = site.json(PATH)
    assert (graph["nodes"][1]["table"], graph["nodes"][1]["status"]) == ("dwd.source_299", "blocked")
    assert len(graph["nodes"]) - 1 + graph["left_out"][0]["tables"] == graph["paging"]["total"] == 300
    drawing = lay_out(graph["nodes"], graph["edges"], graph["left_out"])
    assert drawing.height < 750
    for one, other in combinations(drawing.boxes, 2):
        upper, lower = sorted([one, other], key=lambda box: box.y)
        assert abs(one.x - other.x) > WIDTH or upper.y + upper.height < lower.y
    assert edges(site.json(PATH, q="_150")) == {"source_150 > orders"}


def test_the_graph_opens_to_columns_and_follows_one(site):
    site.flow([table("raw")], ORDERS, direct={"cents": ["amount"], "id": ["id"]}, indirect={"state": ["filter"]})
    site.flow([ORDERS], table("daily"), direct={"amount": ["total"]}, indirect={"id": ["join"]})
    site.flow([table("daily")], table("monthly"), direct={"total": ["sum"], "day": ["month"]})
    site.flow([ORDERS], table("export"), complete=False)
    around = {"raw.state ~ orders", "orders ~ export"}
    amount = {"raw.cents > orders.amount", "orders.amount > daily.total"}
    key = {"raw.id > orders.id", "orders.id ~ daily"}
    assert edges(site.json(PATH, columns=1)) == around | amount | key
    assert edges(site.json(PATH, column="AMOUNT")) == around | amount | {"daily.total > monthly.sum"}
    assert edges(site.json(PATH, column="id")) == around | key | {"daily ~ monthly"}


def test_a_table_without_lineage_says_how_to_get_some(site):
    site.report(1)
    assert "dq lineage import" in site.html(PATH)
