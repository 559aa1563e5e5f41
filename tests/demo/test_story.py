"""The demo notices when Airflow, the warehouse or the receiver disagree with what it is about to say."""

import sys

import pytest

from airflow_dq_provider.demo import DemoError
from airflow_dq_provider.demo.flights import BLIZZARD, create_warehouse
from airflow_dq_provider.demo.home import Home
from airflow_dq_provider.demo.programs import started
from airflow_dq_provider.demo.receiver import Receiver
from airflow_dq_provider.demo.screen import Screen
from airflow_dq_provider.demo.story import REPORT, Story


@pytest.fixture
def home(tmp_path):
    (tmp_path / "logs").mkdir()
    return Home(tmp_path)


@pytest.fixture
def story(home):
    return Story(home, None, Receiver("http://127.0.0.1/alerts", []), Screen())


def test_an_empty_report_is_not_called_built(story, home, capsys):
    create_warehouse(home.warehouse)
    with pytest.raises(DemoError, match="ads_airline_report was not built for 2013-02-08"):
        story._show_built(BLIZZARD, REPORT)
    assert capsys.readouterr().out == ""


def test_an_alert_that_did_not_come_fails_it(story):
    with pytest.raises(DemoError, match="one alert was due, and 0 came"):
        story._alert()


def test_a_program_that_fails_shows_the_end_of_its_log(home):
    command = [sys.executable, "-c", "raise SystemExit('no space left')"]
    with started(home, "set-up", command) as program, pytest.raises(DemoError) as failure:
        program.finish()
    assert str(failure.value) == f"set-up ended with status 1. The end of {home.log('set-up')}:\nno space left"
