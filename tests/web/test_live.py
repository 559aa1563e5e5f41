"""The pages in a real Airflow under a base-URL prefix, over HTTP and in a browser."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from airflow_dq_provider.store.database import Store
from airflow_dq_provider.web.access import WRITE_HEADER
from airflow_dq_provider.web.app import create_app
from tests.gates import run_sql
from tests.servers.airflow import Airflow
from tests.servers.process import HOST

pytestmark = pytest.mark.live
PATIENCE = 120_000
PARTITION = "dt=20260102"
DAGS = f"""
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_dq_provider.operators import NullCheckOperator

for name in ("orders", "payroll"):
    with DAG(name):
        gate = NullCheckOperator(
            task_id="gate", conn_id="warehouse", table=name, partition="{PARTITION}", column="region", red="value > 5%"
        )
        gate >> EmptyOperator(task_id="report")
"""
# Airflow's simple manager has no permissions by DAG.
AUTH_MANAGER = """
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager

class ByDag(SimpleAuthManager):
    def is_authorized_dag(self, *, method, user, access_entity=None, details=None):
        if user.username == "nobody" or (user.username == "orders_team" and details and details.id != "orders"):
            return False
        return super().is_authorized_dag(method=method, user=user, access_entity=access_entity, details=details)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Both DAGs have been stopped by their gates. Only `orders` is ever released."""
    home = tmp_path_factory.mktemp("airflow")
    for name in ("orders", "payroll"):
        run_sql(home / "warehouse.db", f"CREATE TABLE {name} AS SELECT '20260102' AS dt, NULL AS region")
    (home / "config").mkdir()
    (home / "config/by_dag.py").write_text(AUTH_MANAGER)
    env = {"AIRFLOW_CONN_WAREHOUSE": f"sqlite:///{home}/warehouse.db", "AIRFLOW__CORE__AUTH_MANAGER": "by_dag.ByDag"}
    airflow = Airflow(home, env)
    airflow.add_dag("pipelines", DAGS)
    users = {"viewer": "viewer", "on_call": "user", "orders_team": "user", "nobody": "viewer"}
    with airflow.live(users=users, url_prefix="/af") as cluster:
        cluster.wait_for_dags("orders", "payroll")
        runs = [cluster.trigger(name) for name in ("orders", "payroll")]
        assert [run.wait() for run in runs] == ["failed", "failed"]
        yield cluster


def get(cluster, path, user="admin", **options):
    return cluster.request("GET", f"/data-quality/{path}", user=user, **options)


@pytest.fixture(scope="module")
def payroll(cluster):
    [report] = get(cluster, "api/results?dag_id=payroll").json()["reports"]
    return report


def payroll_state(cluster, payroll):
    return get(cluster, f"api/results/{payroll['id']}").json()["standing"]["state"]


def release(cluster, report, user, headers=None):
    path = f"/data-quality/api/tables/{report['table_id']}/release"
    return cluster.request("POST", path, user=user, headers=headers, json={"partition": PARTITION, "reason": "fine"})


def test_every_route_refuses_an_anonymous_request(cluster, payroll, store_url):
    routes = create_app(Store(store_url), None).openapi()["paths"]
    assert {"/", "/api/health", "/fixes.csv", "/static/{name}", "/api/tables/{table_id}/revoke"} <= routes.keys()
    for route, methods in routes.items():
        path = "/data-quality" + route.format(report_id=payroll["id"], table_id=payroll["table_id"], name="page.js")
        for method in methods:
            assert cluster.request(method, path, user=None).status_code == 401, route
            assert cluster.request(method, path, user=None, cookies={"_token": "made up"}).status_code == 403, route
    assert [get(cluster, path, user=None).status_code for path in ("docs", "openapi.json")] == [404, 404]


def test_people_see_only_the_results_of_their_dags(cluster, payroll):
    def dags_seen(user):
        return {report["dag_id"] for report in get(cluster, "api/results", user).json()["reports"]}

    assert (dags_seen("viewer"), dags_seen("orders_team")) == ({"orders", "payroll"}, {"orders"})
    assert get(cluster, f"results/{payroll['id']}", "orders_team").status_code == 404
    assert "payroll" not in get(cluster, "", "orders_team").text
    assert get(cluster, "", "nobody").status_code == 403


@pytest.mark.parametrize("user", ["viewer", "orders_team"])
def test_releasing_takes_the_right_to_edit_the_dag(cluster, payroll, user):
    assert release(cluster, payroll, user).status_code == 403
    assert payroll_state(cluster, payroll) == "blocked"


@pytest.mark.parametrize("headers", [{}, {WRITE_HEADER: "1", "Sec-Fetch-Site": "cross-site"}])
def test_a_cookie_alone_does_not_release(cluster, payroll, headers):
    assert release(cluster, payroll, None, {"Cookie": f"_token={cluster.token()}", **headers}).status_code == 403
    assert payroll_state(cluster, payroll) == "blocked"


def test_more_requests_than_the_server_has_threads_are_all_answered(cluster):
    with ThreadPoolExecutor(70) as pool:
        assert set(pool.map(lambda _: get(cluster, "api/tables").status_code, range(70))) == {200}


def test_the_plugin_imports_nothing_of_the_pages_in_a_task(cluster):
    code = "import sys, airflow_dq_provider.integration.plugin, airflow_dq_provider.operators; print(*sys.modules)"
    modules = cluster.airflow.command("python", "-c", code).stdout.split()
    assert [name for name in modules if name.startswith("airflow_dq_provider.web.")] == [
        "airflow_dq_provider.web.addresses"
    ]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test if our script fails, breaks the content policy, or one of our requests leaves the server."""
    faults = []
    with browser.new_context(viewport={"width": 1500, "height": 950}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: "page.js" in (fault.error.stack or "") and faults.append(fault.error))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.route(
            re.compile(rf"^https?://(?!{HOST}:)"), lambda route: (faults.append(route.request.url), route.abort())
        )
        yield context.new_page()
    assert faults == []


def sign_in(page, address, user):
    page.goto(address)
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(user)
    # Enter does nothing until the form has validated itself. A click waits for that.
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/auth/" not in url)


@pytest.mark.browser
def test_an_alerts_link_leads_through_signing_in_to_the_result(cluster, payroll, page):
    sign_in(page, f"{cluster.url}/data-quality/results/{payroll['id']}", "viewer")
    expect(page.get_by_role("heading", level=1)).to_contain_text("payroll")
    expect(page.get_by_text("Releasing takes permission")).to_be_visible()
    expect(page.get_by_role("button", name="Release")).to_have_count(0)
    page.get_by_role("link", name="Open in Airflow").click()
    expect(page.frame_locator("iframe").get_by_role("heading", level=1)).to_contain_text("payroll")


@pytest.mark.browser
def test_the_pages_open_in_airflows_frame_and_follow_its_theme(cluster, page):
    sign_in(page, f"{cluster.url}/", "viewer")
    page.get_by_role("link", name="Quality", exact=True).click()
    frame = page.frame_locator("iframe")
    expect(frame.locator("#attention")).to_contain_text("payroll")
    for theme in ("dark", "light"):
        page.evaluate("theme => localStorage.setItem('theme', theme)", theme)
        expect(frame.locator("html")).to_have_css("color-scheme", theme)

    frame.get_by_role("searchbox", name="Find a table").fill("payr")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"/af/plugin/data-quality/.*q=payr"))
    for link, text in [
        ("main.payroll", "Partitions by day"),
        ("Lineage", "No lineage is known"),
        ("Health", "No scores yet"),
        ("Results", "Checked until"),
        ("Overview", "Needs attention now"),
        (re.compile("Review main.payroll"), "Query for the problem rows"),
    ]:
        frame.get_by_role("link", name=link, exact=True).press("Enter")
        expect(frame.get_by_text(text)).to_be_visible()
    frame.locator("#standing").get_by_role("link", name="payroll.gate").click()
    expect(page).to_have_url(re.compile(r"^[^?]*:\d+/af/dags/payroll/runs/.*/tasks/gate"))


@pytest.mark.browser
def test_a_page_of_another_origin_cannot_release(cluster, payroll, page, tmp_path):
    """It is on another port of the same host, so the browser does send the cookie."""
    page.context.add_cookies([{"name": "_token", "value": cluster.token(), "url": f"{cluster.url}/"}])
    address = f"{cluster.url}/data-quality/api/tables/{payroll['table_id']}/release"
    # The browser may open a spare connection first, and send nothing on it.
    with ThreadingHTTPServer((HOST, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://{HOST}:{other.server_port}/")
        other.shutdown()
    send = """([address, partition]) => fetch(address, {
        method: "POST", mode: "no-cors", credentials: "include", body: JSON.stringify({partition, reason: "fine"})})"""
    with page.expect_response(address) as answer:
        page.evaluate(send, [address, PARTITION])
    assert answer.value.status == 403
    assert payroll_state(cluster, payroll) == "blocked"


@pytest.mark.browser
def test_a_red_task_leads_to_its_result_and_a_release_lets_the_run_go_on(cluster, page):
    [run] = cluster.runs("orders")
    sign_in(page, f"{cluster.url}/{run.path.replace('dagRuns', 'runs')}/tasks/gate/details", "on_call")
    link = page.get_by_role("link", name="Data quality result").first
    assert urlsplit(link.get_attribute("href")).path.startswith("/af/plugin/data-quality/")
    link.evaluate("link => link.removeAttribute('target')")
    link.click()
    frame = page.frame_locator("iframe")
    expect(frame.locator(".result")).to_contain_text("value > 5%")
    page.locator("iframe").element_handle().content_frame().wait_for_load_state()
    frame.get_by_label("Reason").fill("Regions arrive tomorrow")
    frame.get_by_role("button", name="Release", exact=True).press("Enter")
    expect(frame.locator("#standing")).to_contain_text(re.compile("Released by on_call.*Regions arrive tomorrow"))
    run.wait_for_task("report", "success")
    assert run.states() == {"gate": "success", "report": "success"}
