"""What is declared about a table: under `asset` in its monitor, or in its table properties."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from airflow_dq_provider.rules.fields import Options, Text

RETENTION = frozenset({"lifecycle_days", "permanent"})  # either replaces both
Permanence = Annotated[Literal["source", "whitelist", "cold_backup"], BeforeValidator(lambda word: str(word).lower())]
Days = Annotated[int, Field(ge=1, le=100_000)]


class Asset(Options):
    owner: Text | None = Field(None, description="The technical owner. Default: the catalog's.")
    business_owner: Text | None = None
    team: Text | None = None
    business_unit: Text | None = None
    department: Text | None = None
    catalog: Text | None = Field(None, description="The table's place in the data catalog, such as trade/orders.")
    level: Text | None = Field(None, description="The table's asset level, such as A2.")
    column_security: dict[Text, Text] | None = Field(None, description="Each sensitive column's security level.")
    lifecycle_days: Days | None = Field(None, description="For how many days data is kept.")
    permanent: Permanence | None = Field(None, description="Why data is kept for ever.")

    @model_validator(mode="after")
    def _has_one_retention(self) -> Self:
        if self.lifecycle_days and self.permanent:
            raise ValueError("give lifecycle_days or permanent, not both")
        return self

    def declared(self) -> dict[str, Any]:
        """The keys that are set. Blank text is not."""
        return {key: value for key, value in self if (value.strip() if isinstance(value, str) else value)}

    def over(self, other: "Asset") -> "Asset":
        """These declarations, with `other` filling their gaps."""
        own = self.declared()
        if own.keys() & RETENTION:
            own = dict.fromkeys(RETENTION) | own
        return other.model_copy(update=own)


def asset_from_properties(properties: Mapping[str, str]) -> tuple[Asset, list[str]]:
    """Return what a table's properties declare, and what is wrong with those that had to be left out."""
    values: dict[str, Any] = {
        key.lower(): text for key, text in properties.items() if key.lower() in Asset.model_fields
    }
    if "column_security" in values:
        with suppress(ValueError, RecursionError):  # left as text, it is refused below
            values["column_security"] = json.loads(values["column_security"])
    faults: list[str] = []
    while True:
        try:
            return Asset.model_validate(values), faults
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0]) if first["loc"] else "permanent"
            faults.append(f"the table property {key} was ignored: {first['msg'].removeprefix('Value error, ')}")
            del values[key]
