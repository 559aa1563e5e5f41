"""What the demo refuses, and what it leaves alone."""

import runpy
import socket
import subprocess
import tomllib
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import pytest

from airflow_dq_provider.cli import main
from airflow_dq_provider.demo import home as homes
from airflow_dq_provider.demo.home import claim_home, python
from airflow_dq_provider.model.errors import UsageError

PROJECT = Path(__file__).parents[2]


def test_a_second_run_replaces_only_its_own_home(tmp_path):
    with claim_home(tmp_path) as home:
        home.warehouse.touch()
    (tmp_path / "notes.txt").write_text("mine")
    with claim_home(tmp_path) as home:
        assert not any(home.path.iterdir())
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_that_it_did_not_make_is_left_alone(tmp_path):
    (tmp_path / "airflow").mkdir()
    (tmp_path / "airflow/airflow.cfg").write_text("mine")
    with pytest.raises(UsageError, match="files that the demo did not make"), claim_home(tmp_path):
        pass
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["airflow", "airflow.cfg"]


def test_a_link_in_place_of_its_home_is_not_followed(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/airflow.cfg").touch()
    with claim_home(tmp_path / "demo") as home:
        home.path.rmdir()
        home.path.symlink_to(tmp_path / "mine")
    with pytest.raises(UsageError, match="cannot be used"), claim_home(tmp_path / "demo"):
        pass
    assert (tmp_path / "mine/airflow.cfg").exists()


def test_a_running_demo_keeps_its_folder(tmp_path):
    with claim_home(tmp_path) as home:
        home.warehouse.touch()
        with pytest.raises(UsageError, match="a demo is running"), claim_home(tmp_path):
            pass
        assert home.warehouse.exists()


@pytest.mark.parametrize("name", ["file", "file/below", "100%", "what?", "$HOME"])
def test_an_unusable_folder_is_refused(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="give another --folder"), claim_home(tmp_path / name):
        pass


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        command = python("airflow_dq_provider.cli", "demo", "--port", port)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith(f"dq: port {port} cannot be used")


def test_without_the_extra_it_gives_the_install_command(tmp_path, monkeypatch, capsys):
    def missing(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(homes, "distribution", missing)
    assert main(["demo", "--folder", str(tmp_path / "demo")]) == 2
    assert "pip install 'airflow-dq-provider[demo]'" in capsys.readouterr().err
    assert not (tmp_path / "demo").exists()


def test_the_wheel_is_given_every_file_of_the_demo():
    wheel = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    files = [str(path.relative_to(PROJECT)) for path in PROJECT.glob("dags/dq_demo_*.py")] + ["example_rules/flights"]
    assert {file: f"airflow_dq_provider/demo/files/{file}" for file in files}.items() <= wheel["force-include"].items()


@pytest.mark.parametrize("name", ["dq_demo_flights", "dq_demo_airports"])
def test_the_dags_load_and_stay_idle_in_any_airflow(name):
    dag = runpy.run_path(str(PROJECT / "dags" / f"{name}.py"))["dag"]
    dag.validate()
    assert (dag.dag_id, dag.schedule) == (name, None)
