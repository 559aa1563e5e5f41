"""A Slack incoming webhook."""

import html
from typing import Any

from airflow_dq_provider.alerts.channels.channel import ContentRefusedError, DeliveryError, inert
from airflow_dq_provider.alerts.channels.http import HttpChannel
from airflow_dq_provider.alerts.message import Message

_HEADER_LENGTH = 150
_SECTION_LENGTH = 3000


class Slack(HttpChannel):
    # Far below 50 blocks of 3,000 characters.
    most_bytes = 40_000

    def url(self) -> str:
        return self.hook_url("https://hooks.slack.com", "/services")

    def payload(self, message: Message) -> dict[str, Any]:
        title = _escape(self.title(message))
        texts = _pack([_escape(inert(line.text)) for line in message.lines if not line.link])
        blocks = [_block("header" if len(title) <= _HEADER_LENGTH else "section", title)]
        blocks += [_block("section", text) for text in texts]
        # Only our own text goes into markup. The id of a user group starts with S.
        markup = [f"<{_escape(line.link)}|{line.text}>" for line in message.lines if line.link]
        markup += [f"<!subteam^{who}>" if who.startswith("S") else f"<@{who}>" for who in message.mention]
        markup += ["<!channel>"] * message.at_all
        if markup:
            blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": " ".join(markup), "verbatim": True}})
        return {"text": title, "mrkdwn": False, "unfurl_links": False, "blocks": blocks}

    def confirm(self, status: int, reply: str) -> None:
        if status == 400:
            raise ContentRefusedError(f"HTTP {status}: {reply}")
        if (status, reply.strip()) != (200, "ok"):
            raise DeliveryError(f"HTTP {status}: {reply}")


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _block(kind: str, text: str) -> dict[str, Any]:
    return {"type": kind, "text": {"type": "plain_text", "text": text, "emoji": False}}


def _pack(lines: list[str]) -> list[str]:
    sections: list[str] = []
    for line in lines:
        if sections and len(sections[-1]) + len(line) < _SECTION_LENGTH:
            sections[-1] += f"\n{line}"
        else:
            sections.append(line[:_SECTION_LENGTH])
    return sections
