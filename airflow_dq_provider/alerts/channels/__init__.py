"""One module per channel."""

from airflow_dq_provider.alerts.channels.channel import Channel
from airflow_dq_provider.alerts.channels.dingtalk import DingTalk
from airflow_dq_provider.alerts.channels.email import Email
from airflow_dq_provider.alerts.channels.feishu import Feishu
from airflow_dq_provider.alerts.channels.slack import Slack
from airflow_dq_provider.alerts.channels.webhook import Webhook
from airflow_dq_provider.alerts.channels.wecom import WeCom

CHANNELS: dict[str, type[Channel]] = {
    "dingtalk": DingTalk,
    "slack": Slack,
    "feishu": Feishu,
    "wecom": WeCom,
    "email": Email,
    "webhook": Webhook,
}
