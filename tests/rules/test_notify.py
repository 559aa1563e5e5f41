from datetime import timedelta

import pytest
from pydantic import ValidationError

from airflow_dq_provider.rules.notify import Subscription


def subscribe(**options):
    return Subscription(**{"channel": "dingtalk", "conn_id": "robot", **options})


def test_the_default_is_the_six_categories_and_late():
    six = {f"{strength}_{status}" for strength in ("strong", "weak") for status in ("red", "orange", "error")}
    assert set(subscribe().when) == six | {"late"}


def test_spellings():
    found = subscribe(channel="DingTalk", when="Strong_Red", mention=[13800000000, "@oncall"], repeat_after="30min")
    assert (found.channel, found.when, found.mention) == ("dingtalk", ("strong_red",), ("13800000000", "oncall"))
    assert found.repeat_after == timedelta(minutes=30)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"channel": "pager"}, "dingtalk"),
        ({"when": ["strong_rde"]}, "did you mean 'strong_red'"),
        ({"when": []}, "at least one"),
        ({"conn_id": "https://robot.example/send"}, "id of an Airflow connection"),
        ({"mention": ["U1> <!channel"]}, "not a user id"),
        ({"mention": ["@all"]}, "use at_all"),
        ({"mention": [f"u{n}" for n in range(51)]}, "at most 50"),
        ({"to": ["a@example.com"]}, "is for email"),
        ({"channel": "email"}, "needs 'to'"),
        ({"channel": "email", "to": "a@example.com\nBcc: b@example.com"}, "not one email address"),
        ({"channel": "email", "to": "a@example.com", "at_all": True}, "cannot mention"),
        ({"language": "fr"}, "zh"),
    ],
)
def test_mistakes_are_explained(options, reason):
    with pytest.raises(ValidationError, match=reason):
        subscribe(**options)
