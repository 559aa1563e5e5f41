"""Column types that behave alike on SQLite, PostgreSQL and MySQL."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

# MySQL's defaults would fold letter case in keys, cut text at 64 KB and drop fractions of a second.
TABLE_OPTIONS: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
Key = sa.String(32)
NAME_LENGTH = 250
Name = sa.String(NAME_LENGTH)


class LongText(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[str]:
        return sa.Text(2**24 - 1) if dialect.name in {"mysql", "mariadb"} else sa.Text()

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        # PostgreSQL cannot hold NUL.
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class WallClock(sa.TypeDecorator[datetime]):
    """A time without a zone."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[datetime]:
        if dialect.name in {"mysql", "mariadb"}:
            from sqlalchemy.dialects.mysql import DATETIME

            return dialect.type_descriptor(DATETIME(fsp=6))
        return dialect.type_descriptor(sa.DateTime())


class Instant(WallClock):
    """An aware time, stored in UTC."""

    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        utc = value.astimezone(UTC)
        # A plain datetime, since drivers do not know subclasses such as Airflow's pendulum.
        return datetime.combine(utc.date(), utc.time())

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)
