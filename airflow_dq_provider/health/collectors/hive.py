"""Hive and Spark, which have no bulk catalog: three statements for a table, however many partitions it has."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, cast
from urllib.parse import unquote

from airflow_dq_provider.health.collectors.base import Collector, Found, optional
from airflow_dq_provider.health.entry import Entry, dated_partitions
from airflow_dq_provider.model.errors import CheckError, WarehouseUnavailableError
from airflow_dq_provider.model.secrets import hide_secrets
from airflow_dq_provider.rules.asset import Asset
from airflow_dq_provider.warehouses.catalog import TableInfo
from airflow_dq_provider.warehouses.engines.metastore import MetastoreEngine

_GLOB_SIGN = re.compile(r"[\\*?\[\]{}]")
_MISSING_PATH = re.compile(r"PATH_NOT_FOUND|Path does not exist")
_LEVEL = re.compile(r"/([^/=]+)=([^/]*)")
# As Java prints a date. Its zone's name is ambiguous, and matters little to an age in days.
_ZONE_BEFORE_YEAR = re.compile(r" \S+ (?=\d{4}$)")


class _Files(NamedTuple):
    exist: bool | None
    bytes: int | None = None
    modified_at: datetime | None = None
    folders: tuple[tuple[dict[str, str], int], ...] = ()  # each partition's values and bytes, where those are listed


class HiveCollector(Collector):
    def databases(self) -> list[str]:
        return [name for name, *_ in self.query("SHOW DATABASES") if name not in {"information_schema", "sys"}]

    def entries(self, database: str, names: Collection[str], *, everything: bool) -> Found:
        listed = self.engine.table_names(self.warehouse, database.split("."))
        chosen = [name for name in listed if everything or name.lower() in names]
        return self.one_by_one(chosen, lambda name: self._entry((*database.split("."), name)))

    def _spellings(self, database: str) -> list[str]:
        # SHOW DATABASES leaves out those of Spark's other catalogs.
        return [database] if "." in database else super()._spellings(database)

    def _entry(self, parts: tuple[str, ...]) -> Entry:
        engine = cast(MetastoreEngine, self.engine)
        found = engine.description(self.warehouse, parts)
        entry = Entry(
            name=parts[-1],
            columns=tuple(self.column(*column) for column in found.columns),
            partition_columns=tuple(name.lower() for name in found.partition_columns),
            comment=found.comment,
            owner=found.details.get("Owner", ""),
            # The others may hold credentials.
            properties={key: value for key, value in found.properties.items() if key.lower() in Asset.model_fields},
            is_view=found.is_view,
            created_at=_java_time(found.details.get("CreateTime") or found.details.get("Created Time", "")),
        )
        if entry.is_view or not found.location:
            return entry
        is_spark = engine.name == "spark"
        files = optional(lambda: self._spark_files(found.location) if is_spark else self._hive_files(parts))
        files = files or _Files(None)
        folders = files.folders
        if entry.partition_columns and not any(values for values, _ in folders):
            # Hive tells only the whole size, which is then spread evenly.
            listed = optional(lambda: engine.partitions(self.warehouse, TableInfo(parts, ()))) or []
            each = (files.bytes or 0) // max(1, len(listed))
            folders = tuple(({level.column: level.value for level in it.levels}, each) for it in listed)
        day_column, days = dated_partitions(
            ({name: values[name] for name in entry.partition_columns if name in values}, size)
            for values, size in folders
        )
        return replace(
            entry,
            location=hide_secrets(found.location),
            location_exists=files.exist,
            bytes=files.bytes,
            modified_at=files.modified_at,
            day_column=day_column,
            days=days,
        )

    def _spark_files(self, location: str) -> _Files:
        """Lists the files without reading them. Statistics go stale, and outlive a deleted folder."""
        files = self.engine.quoted("binaryFile", _GLOB_SIGN.sub(r"\\\g<0>", location))
        try:
            rows = self.query(f"""
                SELECT regexp_extract(path, '(.*)/', 1), sum(length), max(unix_seconds(modificationTime))
                FROM {files} WHERE length > 0 GROUP BY 1""")
        except CheckError as error:
            if isinstance(error, WarehouseUnavailableError) or not _MISSING_PATH.search(str(error)):
                raise
            return _Files(False, 0)
        folders = tuple(
            ({key.lower(): unquote(unquote(value)) for key, value in _LEVEL.findall(path)}, size)
            for path, size, _ in rows
        )
        modified_at = datetime.fromtimestamp(max(at for _, _, at in rows), UTC) if rows else None
        return _Files(True, sum(size for _, size in folders), modified_at, folders)

    def _hive_files(self, parts: tuple[str, ...]) -> _Files:
        rows = self.query(f"SHOW TABLE EXTENDED IN {self.engine.quoted(parts[0])} LIKE {self.text(parts[1])}")
        values = dict(line.split(":", 1) for line, *_ in rows if line and ":" in line)
        size, updated = values.get("totalFileSize", ""), values.get("lastUpdateTime", "")
        if size == "unknown":
            return _Files(False)
        if not size.isdecimal():
            return _Files(None)
        has_data = int(size) and updated.isdecimal()
        return _Files(True, int(size), datetime.fromtimestamp(int(updated) / 1000, UTC) if has_data else None)


def _java_time(text: str) -> datetime | None:
    try:
        moment = datetime.strptime(_ZONE_BEFORE_YEAR.sub(" ", text), "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC)
    except ValueError:
        return None
    return moment if moment.year > 1970 else None


COLLECTOR = HiveCollector
