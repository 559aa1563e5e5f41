"""The 26 rules, which each contestant spells in its own way. The peers' environments import this too."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

AT = datetime(2026, 7, 1)
TABLE, SOURCE, PARENT = "parcels", "parcels_source", "senders"


@dataclass(frozen=True)
class Job:
    url: str
    schema: str
    folder: Path  # the contestant's own
    has_keys: bool = False

    @property
    def address(self):
        return urlsplit(self.url)

    @property
    def engine(self):
        return self.address.scheme.replace("postgresql", "postgres")

    @property
    def file(self):
        return Path(self.address.path[1:])


@dataclass(frozen=True)
class Rule:
    kind: str
    columns: tuple[str, ...] = ()
    low: int | None = None  # of the column for `range`, else of the value
    high: int | None = None
    values: tuple[str, ...] = field(default=())
    text: str = ""  # a regex or a condition

    @property
    def name(self):
        return "_".join((self.kind, *self.columns))

    @property
    def column(self):
        return self.columns[0]

    @property
    def oldest(self):
        """What freshness accepts."""
        return AT - timedelta(seconds=self.high)

    def accepts(self, value):
        if self.kind == "range" or self.low is self.high is None:
            return value == 0
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)


_REQUIRED = ("parcel_id", "waybill", "sender_id", "stage", "carrier", "contact", "price", "booked_at")
RULES = (
    Rule("rows", low=1),
    *(Rule("nulls", (column,)) for column in _REQUIRED),
    Rule("duplicates", ("parcel_id",)),
    Rule("duplicates", ("waybill", "piece")),
    Rule("range", ("items",), 1, 50),
    Rule("range", ("price",), 0, 5000),
    Rule("range", ("rebate",), 0, 500),
    Rule("range", ("piece",), 1, 9),
    Rule("values", ("stage",), values=("booked", "collected", "sorted", "delivered", "returned")),
    Rule("values", ("carrier",), values=("AIR", "SEA", "VAN")),
    Rule("regex", ("contact",), text="[^ @]+@[^ @]+[.][a-z]+"),
    Rule("at_most", ("rebate", "price"), text="rebate <= price"),
    Rule("min", ("price",), low=0),
    Rule("max", ("price",), high=5000),
    Rule("avg", ("price",), low=50),
    Rule("sum", ("price",), low=1),
    Rule("freshness", ("booked_at",), high=24 * 3600),
    Rule("row_difference"),
    Rule("orphans", ("sender_id",)),
)
STATISTICS = ("min", "max", "avg", "sum")
