"""The `health` part of dq.yaml."""

import re
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from airflow_dq_provider.model.errors import nearest_spelling
from airflow_dq_provider.model.health import FEATURES
from airflow_dq_provider.rules.fields import Duration, Options, Text, Texts
from airflow_dq_provider.rules.notify import Subscription

EVERY_DATABASE = "*"


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


Weight = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
# The store keeps runs and reads for 400 days.
Window = Annotated[int, Field(ge=1, le=400)]
Pattern = Annotated[Text, AfterValidator(_compiles)]


class Databases(Options):
    """Databases of one warehouse, all of whose tables are scored."""

    conn_id: Text | None = Field(None, description="May be left out when the command is given --url.")
    dialect: Text | None = None
    names: Texts = Field((), description="Default: the connection's own database. '*' is every one.")
    spark_ui: Text | None = Field(None, pattern=r"^https?://[^\s@]+$", description="Spark's status API, for skew.")


class Weights(Options):
    specification: Weight = 10
    storage: Weight = 30
    compute: Weight = 30
    quality: Weight = 15
    security: Weight = 15

    @model_validator(mode="after")
    def _counts_something(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("at least one weight must be above 0")
        return self


class Windows(Options):
    lifecycle_days: Window = Field(93, description="For lifecycle, and how far back reads and scans are looked at.")
    produces_data_days: Window = 15
    is_read_days: Window = 30
    runs_cleanly_days: Window = 3
    timeliness_days: Window = 7


class Limits(Options):
    similarity: Share = Field(0.5, description="From this share of common columns, two tables are duplicates.")
    brute_scan_days: int = Field(90, ge=1)
    brute_scan_gb: float = Field(100, ge=0, allow_inf_nan=False)
    skew: float = Field(0.2, ge=0, allow_inf_nan=False, description="How far over the mean the slowest may be.")
    skew_matters_after: Duration = Field(timedelta(minutes=1), description="A quicker instance is never skewed.")
    columns_used: Share = 0.5


class Layer(Options):
    """A table is in the layer if its name starts with one of `names` and `_`, or its database is called so."""

    names: Texts = Field(min_length=1)
    pattern: Pattern = Field(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", description="What the whole table name must match.")


class Exemption(Options):
    table: Text = Field(description="As database.table, where * stands for any text.")
    features: Texts = Field((), description="Default: the table is not scored at all.")
    reason: Text = Field(pattern=r"\S")

    @field_validator("features")
    @classmethod
    def _are_features(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in FEATURES:
                raise ValueError(f"'{name}' is not a health feature{nearest_spelling(name, FEATURES)}")
        return names

    def covers(self, database: str, name: str) -> bool:
        return fnmatchcase(f"{database}.{name}" if "." in self.table else name, self.table.lower())


_LAYERS = (("ods",), ("dim", "dwd"), ("dws", "dw"), ("dm",), ("ads", "rpt"))
_AUDIT_COLUMNS = ("etl_*", "dw_*", "_*", "created_at", "updated_at", "create_time", "update_time", "gmt_*", "load_time")


class HealthSettings(Options):
    databases: tuple[Databases, ...] = ()
    weights: Weights = Weights()
    windows: Windows = Windows()
    limits: Limits = Limits()
    layers: tuple[Layer, ...] = Field(tuple(Layer(names=names) for names in _LAYERS), description="Lowest first.")
    audit_columns: Texts = Field(_AUDIT_COLUMNS, description="Left out of similarity. * stands for any text.")
    service_accounts: Texts = Field(("hive", "airflow", "root", "postgres"), description="They count as no owner.")
    people_who_left: Texts = ()
    exemptions: tuple[Exemption, ...] = ()
    notify: tuple[Subscription, ...] = Field((), description="Who gets the nightly digest.")
    timeout: Duration = Field(timedelta(hours=2), description="For reading one database's catalog.")
    keep_days: int = Field(400, ge=2, le=36_500, description="For how long daily scores are kept.")

    @field_validator("databases", mode="before")
    @classmethod
    def _a_name_is_an_entry(cls, entries: Any) -> Any:
        if not isinstance(entries, list | tuple):
            return entries
        return [{"names": entry} if isinstance(entry, str) else entry for entry in entries]
