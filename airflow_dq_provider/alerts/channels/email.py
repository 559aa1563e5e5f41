"""Email, through the function that the endpoint brings."""

import html
from smtplib import SMTPDataError

from airflow_dq_provider.alerts.channels.channel import Channel, ContentRefusedError, inert
from airflow_dq_provider.alerts.message import Line, Message
from airflow_dq_provider.model.errors import UsageError

# Some mail readers cut a longer message short.
_MOST_BYTES = 100_000


class Email(Channel):
    most_listed = 200

    def fits(self, message: Message) -> bool:
        return len(self._html(message).encode()) <= _MOST_BYTES

    def send(self, message: Message) -> None:
        if self.endpoint.send_mail is None:
            raise UsageError("the connection cannot send email")
        try:
            self.endpoint.send_mail(self.target.recipients, self.title(message), self._html(message))
        except SMTPDataError as error:
            if error.smtp_code >= 500:
                raise ContentRefusedError(f"refused: {error}") from None
            raise

    def _html(self, message: Message) -> str:
        lines = "".join(map(_paragraph, message.lines))
        return f'<h3>{html.escape(self.title(message))}</h3>\n<div style="white-space: pre-wrap">{lines}</div>'


def _paragraph(line: Line) -> str:
    text = html.escape(inert(line.text))
    return f'<div><a href="{html.escape(line.link)}">{text}</a></div>' if line.link else f"<div>{text}</div>"
