"""One real run of `dq demo --ui`, for a user whose own Airflow settings would break it."""

import os
import re
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import requests

from airflow_dq_provider.demo.home import claim_home, python
from tests.servers.process import is_alive, stop
from tests.waiting import wait_for

pytestmark = pytest.mark.live
GUIDE = Path(__file__).parents[2] / "docs/getting-started.md"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    user = tmp_path_factory.mktemp("user")
    folder = user / "my démo"
    with claim_home(folder) as earlier:
        (earlier.path / "airflow.db").write_text("left by a run that was cut short")
    settings = {
        "AIRFLOW_HOME": str(user / "airflow"),
        "AIRFLOW_CONFIG": str(user / "airflow.cfg"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{user}/airflow.db",
        "AIRFLOW__DATA_QUALITY__STORE_URL": f"sqlite:///{user}/dq.db",
        "AIRFLOW__DATA_QUALITY__LINEAGE_LISTENER": "False",
        "AIRFLOW_CONN_FLIGHTS": f"sqlite:///{user}/flights.db",
    }
    command = python("airflow_dq_provider.cli", "demo", "--ui", "--folder", str(folder))
    process = psutil.Popen(
        command, cwd=user, env=os.environ | settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    try:
        output = ""
        while "Ctrl-C" not in output and (line := process.stdout.readline()):
            output += line
        assert "Ctrl-C" in output, output
        family = process.children(recursive=True)
        hosts = {
            socket.laddr.ip
            for member in (process, *process.children())
            for socket in member.net_connections()
            if socket.status == psutil.CONN_LISTEN
        }
        pages = read_pages(output)
        process.send_signal(signal.SIGINT)
        output += process.stdout.read()
        yield SimpleNamespace(output=output, status=process.wait(), user=user, family=family, hosts=hosts, pages=pages)
    finally:
        stop(process)


def read_pages(output):
    url, name, password = re.search(r"Open (http://[^/]+).*\nSign in as (\S+) with the password (\S+)", output).groups()
    token = requests.post(f"{url}/auth/token", json={"username": name, "password": password}).json()["access_token"]
    headers = {"Authorization": f"Bearer {token}"}
    return {
        page: requests.get(f"{url}/data-quality/{page}", headers=headers).text for page in ("", "results?q=ods_flights")
    }


def test_it_tells_the_story_in_order(demo):
    story = [
        "ads_airline_report is built: 15 rows for 2013-02-07",
        "472 of 930 rows have a NULL dep_time",
        "ads_airline_report is not built: 0 rows for 2013-02-08",
        "Blocked: ods_flights dt=2013-02-08",
        "ads_airport_board is not built",
        "$ dq impact ods_flights",
        "is_cancelled",
        "was released by on-call",
        "ads_airport_board is built: 3 rows for 2013-02-08",
        "Health on 2013-02-08",
        "The most valuable fixes",
        "Set lifecycle_days",
    ]
    assert re.search(".*".join(map(re.escape, story)), demo.output, re.DOTALL), demo.output
    assert len(demo.output.splitlines()) < 140


def test_the_guide_quotes_it_truly(demo):
    excerpt = re.search(r"```text\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    assert [line for line in excerpt.splitlines() if line != "..." and line not in demo.output] == []


def test_the_pages_hold_weeks_of_results_and_a_day_to_release(demo):
    assert "dt=2013-02-09" in demo.pages[""]
    assert "dt=2013-01-17" in demo.pages["results?q=ods_flights"]


def test_it_keeps_to_its_folder_and_to_loopback(demo):
    assert [path.name for path in demo.user.iterdir()] == ["my démo"]
    assert demo.hosts == {"127.0.0.1"}


def test_ctrl_c_stops_everything(demo):
    assert (demo.status, demo.output.splitlines()[-1]) == (0, "Airflow has stopped.")
    wait_for(lambda: not any(map(is_alive, demo.family)), "its processes to end", seconds=60)
