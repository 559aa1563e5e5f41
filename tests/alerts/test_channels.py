import html
import json
import logging
import re
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.alerts.alert import AlertContext
from airflow_dq_provider.alerts.channels import CHANNELS, dingtalk, feishu
from airflow_dq_provider.alerts.channels.channel import DeliveryError, Target, inert
from airflow_dq_provider.alerts.endpoint import Endpoint
from airflow_dq_provider.alerts.outbox import report_alert
from airflow_dq_provider.alerts.sending import send
from airflow_dq_provider.store.alerts import Destination
from tests.alerts.receivers import CHAT_SERVICES, HTTP_SERVICES, SECRET, TOKEN, DingTalk, Feishu, Slack, Webhook, WeCom
from tests.alerts.samples import report, result, subscription

LINK = "https://airflow.example.com/data-quality/results/1"


def post(receiver, *results, connection=None, **options):
    its_report = report(*results)
    alert = report_alert(its_report, its_report.results, [subscription(receiver, **options)], AlertContext(link=LINK))
    send(Destination(receiver.channel, "robot"), Endpoint(**receiver.connection | (connection or {})), [alert], 30)


def test_signatures_match_known_values():
    assert dingtalk.sign("SECexample", 1700000000002) == "YT7/FZACkFUlBiZXsLLxEy2viBHwqjxxCGDe+4v2PGc="
    assert feishu.sign("demo", 1599360473) == "l1N0gAcBjdwBvGm1xMjOF0XSyaLRpR7tuO5dHfhAYc8="


@pytest.mark.parametrize("service", HTTP_SERVICES)
def test_the_service_takes_an_alert(service):
    with service() as receiver:
        post(receiver, result("late orders", "orange"), result())
    (text,) = map(html.unescape, receiver.texts)
    for part in ("Blocked: ods.orders dt=20260102", "(red, strong, blocks)", "7% are null", LINK):
        assert part in text
    assert text.index("region is filled") < text.index("late orders")


@pytest.mark.parametrize("service", [DingTalk, Feishu, Webhook])
def test_a_wrong_secret_is_a_failure(service):
    with service() as receiver, pytest.raises(DeliveryError, match=r"310000|19021|401"):
        post(receiver, connection={"extra": {"secret": "another secret", "X-Api-Key": TOKEN}})


@pytest.mark.parametrize("service", CHAT_SERVICES)
def test_a_wrong_token_is_a_failure(service):
    with service() as receiver, pytest.raises(DeliveryError, match=r"400101|93000|404"):
        post(receiver, connection={"password": "another-token"})


@pytest.mark.parametrize("service", CHAT_SERVICES)
def test_a_proxy_page_under_http_200_is_a_failure(service):
    with service() as receiver, pytest.raises(DeliveryError, match="Sign in"):
        receiver.fault = (200, "<html>Sign in</html>")
        post(receiver)


@pytest.mark.parametrize("service", [DingTalk, Feishu])
def test_a_robots_keyword_is_in_the_message(service):
    with service(keyword="告警") as receiver:
        post(receiver, connection={"extra": {"secret": SECRET, "keyword": "告警"}})
    assert len(receiver.texts) == 1


@pytest.mark.parametrize("service", HTTP_SERVICES)
def test_a_long_report_fits_and_counts_what_it_leaves_out(service):
    with service() as receiver:
        post(receiver, *(result(f"规则{n}" + "长" * 300, message='"<&值' * 500) for n in range(250)))
    (text,) = receiver.texts
    assert text.count("• 规则") + int(re.search(r"Not listed: (\d+) red", text)[1]) == 250
    assert "规则0" in text
    assert LINK in text


@pytest.mark.parametrize(("service", "seconds"), [(DingTalk, 600), (Feishu, 60), (WeCom, 60), (Slack, 5)])
def test_going_over_the_rate_limit_names_the_pause(service, seconds):
    with service() as receiver, pytest.raises(DeliveryError) as caught:
        receiver.limits = ((2, 60),)
        for _ in range(3):
            post(receiver)
    assert (len(receiver.texts), caught.value.retry_after) == (2, timedelta(seconds=seconds))


def test_retry_after_may_be_a_date():
    with Webhook() as receiver, pytest.raises(DeliveryError) as caught:
        later = datetime.now(UTC).replace(microsecond=0) + timedelta(minutes=30)
        receiver.fault = (503, "busy", ("Retry-After", format_datetime(later, usegmt=True)))
        post(receiver)
    assert later - datetime.now(UTC) <= caught.value.retry_after <= timedelta(minutes=30)


def test_a_redirect_is_not_followed():
    with Webhook() as receiver, Webhook() as elsewhere, pytest.raises(DeliveryError, match="307"):
        receiver.fault = (307, "", ("Location", f"{elsewhere.url}/alerts"))
        post(receiver)
    assert elsewhere.requests == 0


def test_each_service_gets_mentions_in_its_own_form():
    with DingTalk() as ding, WeCom() as wecom, Feishu() as lark, Slack() as slack:
        for receiver in (ding, wecom):
            post(receiver, at_all=True, mention=["13800000000", "oncall"])
        post(lark, at_all=True, mention=["ou_1"])
        post(slack, at_all=True, mention=["U01", "S02"])
    assert ding.messages[0]["at"] == {"isAtAll": True, "atMobiles": ["13800000000"], "atUserIds": ["oncall"]}
    assert wecom.messages[0]["text"]["mentioned_list"] == ["oncall", "@all"]
    assert wecom.messages[0]["text"]["mentioned_mobile_list"] == ["13800000000"]
    last_paragraph = lark.messages[0]["content"]["post"]["zh_cn"]["content"][-1]
    assert last_paragraph == [{"tag": "at", "user_id": "ou_1"}, {"tag": "at", "user_id": "all"}]
    assert slack.texts[0].endswith("<@U01> <!subteam^S02> <!channel>")


@pytest.mark.parametrize("service", CHAT_SERVICES)
@pytest.mark.parametrize(
    "value",
    ["<!channel>", "[x](http://y)", '<at user_id="all">', "@13800000000", "<@U01>", "www.y.example", "{{ 7*7 }}"],
)
def test_a_value_arrives_as_text(service, value):
    with service() as receiver:
        post(receiver, result(value, table=value, message=f"found {value}"))
    assert f"found {value}" in html.unescape(receiver.texts[0]).replace("\N{ZERO WIDTH SPACE}", "")
    sent = json.dumps(receiver.messages[0], ensure_ascii=False)
    assert not re.search(r"<!|<@|<at|\]\(|http://y|@138|www\.y", sent)


@given(st.text(st.sampled_from("<!@>[]():/aw.\n\r\N{RIGHT-TO-LEFT OVERRIDE} 中")))
def test_inert_text_is_one_line_without_markup(text):
    assert not re.search(r"[\n\r\u202e]|<[!@a/]|@\w|\]\(|://", inert(text))


@pytest.mark.parametrize("service", HTTP_SERVICES)
@pytest.mark.parametrize("fault", ["drop", (500, f"bad request with {TOKEN} signed by {SECRET}")])
def test_neither_an_error_nor_the_debug_log_holds_a_secret(service, fault, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "urllib3")
    with service() as receiver, pytest.raises(DeliveryError) as caught:
        receiver.fault = fault if fault == "drop" or "extra" in receiver.connection else (500, f"bad {TOKEN}")
        post(receiver)
    assert not re.search(f"{TOKEN}|{SECRET}", f"{caught.value} {caplog.text}")


def test_a_gateway_that_quotes_the_request_does_not_give_away_the_password():
    with Webhook() as receiver, pytest.raises(DeliveryError, match=r"denied: Basic \*\*\*$"):
        receiver.fault = (401, "denied: Basic c21zOmh1bnRlcjI=")
        post(receiver, connection={"login": "sms", "password": "hunter2"})


def test_chinese():
    with DingTalk() as robot:
        post(robot, result(baseline=12, baseline_cycle="dt=20260101"), language="zh")
    assert robot.texts[0].splitlines()[:3] == [
        "[数据质量] 已阻塞：ods.orders dt=20260102",
        "• region is filled (红色异常，强规则，阻塞)",
        "  实际值 70 · 基准值 12 (dt=20260101) · 红色阈值：value > 5%",
    ]


def test_the_webhook_carries_the_results_as_data():
    with Webhook() as receiver:
        post(receiver, result(sql=("SELECT 1",)))
    (alert,) = receiver.messages[0]["alerts"]
    assert (alert["table"], alert["partition"], alert["link"]) == ("ods.orders", "dt=20260102", LINK)
    assert (alert["results"][0]["status"], alert["results"][0]["value"], alert["blocked"]) == ("red", 70, True)
    assert "SELECT" not in json.dumps(alert)


DINGTALK = "https://oapi.dingtalk.com/robot/send?access_token=abc"
SLACK = "https://hooks.slack.com/services/T/B/x"
LARK = "https://open.larksuite.com/open-apis/bot/v2/hook/abc"


@pytest.mark.parametrize(
    ("channel", "connection", "url"),
    [
        ("dingtalk", {"conn_type": "dingding", "password": "abc"}, DINGTALK),
        ("dingtalk", {"host": "https://oapi.dingtalk.com/", "password": "abc"}, DINGTALK),
        ("dingtalk", {"conn_type": "dingding", "host": "oapi.dingtalk.com", "password": "abc"}, DINGTALK),
        ("dingtalk", {"password": DINGTALK}, DINGTALK),
        ("slack", {"conn_type": "slackwebhook", "password": "T/B/x"}, SLACK),
        ("slack", {"schema": "https", "host": "hooks.slack.com/services", "password": "/T/B/x"}, SLACK),
        ("slack", {"password": SLACK}, SLACK),
        ("feishu", {"conn_type": "http", "host": "https://open.larksuite.com", "password": "abc"}, LARK),
        ("wecom", {"password": "abc"}, "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=abc"),
        (
            "webhook",
            {"conn_type": "http", "host": "sms.example", "port": 81, "schema": "in"},
            "http://sms.example:81/in",
        ),
    ],
)
def test_the_address_of_an_existing_connection(channel, connection, url):
    """Only builds the address."""
    assert CHANNELS[channel](Target(Endpoint(**connection), (), 1)).url() == url
