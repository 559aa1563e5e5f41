"""Reading SQL files and query logs from outside Airflow."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from airflow_dq_provider.lineage.parsing.limits import MAX_SCRIPT_CHARACTERS
from airflow_dq_provider.model.errors import UsageError
from airflow_dq_provider.model.values import parse_time, to_zone

SCRIPT_SUFFIXES = (".sql", ".hql")
LOG_SUFFIXES = (".csv", ".jsonl")
_MOST_MEGABYTES = 200
_SQL_FIELDS = ("sql", "query", "query_text", "statement")
_TIME_FIELDS = ("time", "started_at", "start_time", "timestamp")
_USER_FIELDS = ("user", "user_name", "owner")


class LoggedQuery(NamedTuple):
    sql: str
    at: datetime
    user: str


def find_files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's SQL files and logs at any depth, leaving out hidden ones."""
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    inside = [file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts)]
    suffixes = SCRIPT_SUFFIXES + LOG_SUFFIXES
    if found := sorted(file for file in [path, *inside] if file.suffix.lower() in suffixes and file.is_file()):
        return found
    raise UsageError(f"{path}: found no file that ends in {', '.join(suffixes)}")


def read_script(path: Path) -> str:
    """Of a script that is too long, read only enough for the parser to refuse it."""
    return read_text(path, MAX_SCRIPT_CHARACTERS + 1)


def read_text(path: Path, most_characters: int | None = None) -> str:
    try:
        if path.stat().st_size > _MOST_MEGABYTES * 1_000_000:
            raise UsageError(f"{path} is larger than {_MOST_MEGABYTES} MB: split it")
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most_characters)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text")
    return text


def read_log(path: Path) -> list[LoggedQuery]:
    """Return the queries, oldest first. A time without a zone is in UTC, and a record with no SQL is left out."""
    records = _csv_records(path) if path.suffix.lower() == ".csv" else _json_records(path)
    queries = (_query(record, f"{path}:{line}") for line, record in records)
    return sorted(filter(None, queries), key=lambda query: query.at)


def _csv_records(path: Path) -> Iterator[tuple[int, Any]]:
    csv.field_size_limit(_MOST_MEGABYTES * 1_000_000)
    text = read_text(path).lstrip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.DictReader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        if text and {name.strip().lower() for name in reader.fieldnames or ()}.isdisjoint(_SQL_FIELDS):
            raise UsageError(f"{path}: its first line must be the header, with 'sql' and 'time'")
        for record in reader:
            if None in record:
                raise UsageError(f"{path}:{reader.line_num} has more fields than the header: put the SQL in quotes")
            if any(value and value.strip() for value in record.values()):
                yield reader.line_num, record
    except csv.Error as error:
        raise UsageError(f"{path}:{reader.line_num} is not CSV: {error}") from None


def _json_records(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise UsageError(f"{path}:{number} is not JSON: give each query as an object on one line") from None


def _query(record: Any, place: str) -> LoggedQuery | None:
    fields = {name.strip().lower(): value for name, value in record.items()} if isinstance(record, dict) else {}
    sql, time = _first(fields, _SQL_FIELDS), _first(fields, _TIME_FIELDS)
    if not sql and any(name in fields and isinstance(fields[name], str | None) for name in _SQL_FIELDS):
        return None
    if not (sql and time):
        raise UsageError(f"{place} needs the fields 'sql' and 'time', each with text")
    if not (at := parse_time(time.removesuffix(" UTC"))):
        raise UsageError(f"{place}: its time is not like 2026-01-02T03:00:00+08:00")
    at = to_zone(at, UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    return LoggedQuery(sql, at, _first(fields, _USER_FIELDS))


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> str:
    text = next((fields[name] for name in names if isinstance(fields.get(name), str)), "")
    # JSON can spell half a character, which no database stores.
    return text.encode(errors="replace").decode().strip()
