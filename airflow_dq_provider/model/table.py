"""A table's identity."""

import hashlib
from dataclasses import dataclass

# Of the tables that `keep_rows` makes.
KEPT_ROWS_PREFIX = "dq_rows_"


@dataclass(frozen=True, order=True)
class Table:
    """Warehouse, database and name. The last two are lower case, so that every spelling is one table."""

    warehouse: str
    database: str
    name: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "database", self.database.lower())
        object.__setattr__(self, "name", self.name.lower())

    def __str__(self) -> str:
        return f"{self.database}.{self.name}" if self.database else self.name

    @property
    def id(self) -> str:
        """The table's key in the store."""
        return digest(self.warehouse, self.database, self.name)


def digest(*parts: str) -> str:
    """Return a short stable key, which fits an index whatever the length of its parts."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]
