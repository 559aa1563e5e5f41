"""Who is told of a monitor's findings: one entry under `notify`."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.model.result import Category
from airflow_dq_provider.rules.fields import Duration, Flag, Keyword, Options, Text, Texts

LATE = "late"
MOST_MENTIONS = 50
_OCCASIONS = (*(category.value for category in Category), LATE)
_USUAL_OCCASIONS = tuple(occasion for occasion in _OCCASIONS if occasion != Category.NO_BASELINE)
# A mention is pasted into a service's markup, and an address into a mail header.
_PERSON = re.compile(r"[\w+][\w.@-]{0,63}", re.ASCII)
_EMAIL_ADDRESS = re.compile(r"[\w.+'=%-]{1,64}@[\w.-]{1,255}", re.ASCII)

ChannelName = Annotated[Literal["dingtalk", "slack", "feishu", "wecom", "email", "webhook"], Keyword]


class Subscription(Options):
    channel: ChannelName
    conn_id: Text = Field(description="The Airflow connection that holds the address and the secrets.")
    when: Texts = Field(_USUAL_OCCASIONS, description=f"Any of: {', '.join(_OCCASIONS)}.")
    to: Texts = Field((), description="For email: the recipients.")
    at_all: Flag = Field(False, description="Mention everyone in the group.")
    mention: Texts = Field((), description="User ids or phone numbers to mention.")
    repeat_after: Duration = Field(timedelta(hours=1), description="How long the same finding is not sent again.")
    language: Annotated[Literal["en", "zh"], Keyword] = "en"

    @field_validator("conn_id")
    @classmethod
    def _is_an_id(cls, conn_id: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,250}", conn_id):
            # Not quoted, since it may be an address with a token in it.
            raise ValueError("must be the id of an Airflow connection, which holds the address")
        return conn_id

    @field_validator("when")
    @classmethod
    def _are_occasions(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        if not words:
            raise ValueError("must name at least one category")
        for word in words:
            if word.lower() not in _OCCASIONS:
                raise ValueError(f"'{word}' is not one of {', '.join(_OCCASIONS)}{nearest_spelling(word, _OCCASIONS)}")
        return tuple(word.lower() for word in words)

    @field_validator("to")
    @classmethod
    def _are_addresses(cls, addresses: tuple[str, ...]) -> tuple[str, ...]:
        for address in addresses:
            if not _EMAIL_ADDRESS.fullmatch(address):
                raise ValueError(f"'{address}' is not one email address")
        return addresses

    @field_validator("mention")
    @classmethod
    def _are_people(cls, people: tuple[str, ...]) -> tuple[str, ...]:
        if len(people) > MOST_MENTIONS:
            raise ValueError(f"takes at most {MOST_MENTIONS} people")
        people = tuple(person.removeprefix("@") for person in people)
        for person in people:
            if person.lower() in {"all", "channel", "here", "everyone"}:
                raise ValueError("to mention everyone, use at_all: true")
            if not _PERSON.fullmatch(person):
                raise ValueError(f"'{person}' is not a user id or a phone number")
        return people

    @model_validator(mode="after")
    def _suits_its_channel(self) -> Self:
        if self.channel != "email":
            if self.to:
                raise ValueError("'to' is for email: use 'mention' to reach people in a group")
        elif not self.to:
            raise ValueError("email needs 'to'")
        elif self.at_all or self.mention:
            raise ValueError("email cannot mention anyone: list them under 'to'")
        return self
