"""The tables. DuckDB generates them, and the other engines get copies. A size that exists is not made again."""

import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import duckdb
import psycopg
from pyhive import hive

from benchmarks.peers.rules import AT, PARENT, SOURCE, TABLE

DAYS = 31
_ROWS_PER_SENDER = 30
_TABLES = (TABLE, SOURCE, PARENT)
_KEYS = (
    f"{PARENT} ADD PRIMARY KEY (sender_id)",
    f"{TABLE} ADD PRIMARY KEY (parcel_id)",
    f"{TABLE} ALTER waybill SET NOT NULL, ALTER piece SET NOT NULL, ADD UNIQUE (waybill, piece)",
    f"{TABLE} ADD FOREIGN KEY (sender_id) REFERENCES {{schema}}.{PARENT}",
)


def parcels(rows, *, is_dirty):
    """Keys are scattered. Each kind of defect is in one row of every few thousand."""

    def spoilt(period, bad, good):
        return f"CASE WHEN n % {period} = {period // 7} THEN {bad} ELSE {good} END" if is_dirty else good

    sender = spoilt(2100, "NULL", spoilt(4300, "-1", f"hash(n, 1) % {rows // _ROWS_PER_SENDER}"))
    contact = spoilt(1100, "NULL", spoilt(2900, "'ask at the desk'", "'desk' || hash(n, 2) % 400000 || '@example.org'"))
    stage = spoilt(2600, "'lost'", "['booked', 'collected', 'sorted', 'delivered', 'returned'][n % 5 + 1]")
    moment = f"TIMESTAMP '{AT}' - INTERVAL {DAYS} DAY + to_seconds(n * {DAYS * 86400} // {rows})"
    return f"""
        SELECT ({spoilt(4700, "n - 1", "n")}) * 48271 % 4294967291 AS parcel_id,
            printf('WB%010d', n // 4 * 69621 % 2147483647) AS waybill,
            ({spoilt(8300, "(n + 1) % 4", "n % 4")} + 1)::INTEGER AS piece,
            ({sender})::INTEGER AS sender_id,
            {stage} AS stage,
            ['AIR', 'SEA', 'VAN'][n % 3 + 1] AS carrier,
            {contact} AS contact,
            ({spoilt(5300, "0", "n % 12 + 1")})::INTEGER AS items,
            ({spoilt(9700, "-1", "8 + hash(n, 3) % 90000 / 100")})::DECIMAL(12, 2) AS price,
            ({spoilt(7900, "2500", "n % 700 / 100")})::DECIMAL(12, 2) AS rebate,
            {moment} AS booked_at,
            ({moment})::DATE AS dt
        FROM range({rows}) AS numbers(n)"""


def duckdb_file(folder, rows):
    file = folder / f"parcels_{rows}.duckdb"
    with _unless_made(file) as unfinished:
        if unfinished:
            with duckdb.connect(unfinished) as database:
                database.execute(f"CREATE TABLE {TABLE} AS {parcels(rows, is_dirty=True)}")
                database.execute(f"CREATE TABLE {SOURCE} AS {parcels(rows, is_dirty=False)}")
                database.execute(f"""
                    CREATE TABLE {PARENT} AS SELECT n::INTEGER AS sender_id, 'sender ' || n AS name
                    FROM range({rows // _ROWS_PER_SENDER}) AS numbers(n)""")
    return file


def postgres_schema(url, folder, rows, *, has_keys=False):
    """With keys, the table is clean. Either way it is vacuumed, analysed and in the server's cache."""
    schema = f"{'keyed' if has_keys else 'plain'}_{rows}"
    with psycopg.connect(url, autocommit=True) as server:
        if not server.execute("SELECT to_regnamespace(%s)", [schema]).fetchone()[0]:
            print(f"Loading {schema} into PostgreSQL", file=sys.stderr)
            with server.transaction():
                server.execute(f"CREATE SCHEMA {schema}")
                for table in _TABLES:
                    _copy(server, folder, rows, SOURCE if has_keys and table == TABLE else table, f"{schema}.{table}")
                for key in _KEYS if has_keys else ():
                    server.execute(f"ALTER TABLE {schema}.{key.format(schema=schema)}")
            server.execute(f"VACUUM ANALYZE {', '.join(f'{schema}.{table}' for table in _TABLES)}")
            server.execute("CHECKPOINT")
        for table in _TABLES:
            server.execute(f"SELECT COUNT(*) FROM {schema}.{table}")
    return schema


def spark_schema(url, folder, rows):
    """Tables over Parquet files. The server's metastore is in memory, so they are declared at each start."""
    schema, address = f"plain_{rows}", urlsplit(url)
    with closing(hive.connect(address.hostname, address.port, username=address.username)) as server:
        server.cursor().execute(f"CREATE DATABASE IF NOT EXISTS {schema}")
        for table in _TABLES:
            file = folder / f"{table}_{rows}.parquet"
            with _unless_made(file) as unfinished:
                if unfinished:
                    _export(folder, rows, table, unfinished, "parquet")
            server.cursor().execute(f"CREATE TABLE IF NOT EXISTS {schema}.{table} USING parquet LOCATION '{file}'")
    return schema


def _copy(server, folder, rows, table, target):
    file = folder / "copy.csv"
    columns = _export(folder, rows, table, file, "csv")
    server.execute(f"CREATE TABLE {target} ({columns.replace('VARCHAR', 'TEXT')})")
    with file.open("rb") as source, server.cursor().copy(f"COPY {target} FROM STDIN (FORMAT csv, HEADER)") as copy:
        while block := source.read(2**20):
            copy.write(block)
    file.unlink()


def _export(folder, rows, table, file, file_format):
    """Return the table's columns with their types."""
    with duckdb.connect(duckdb_file(folder, rows), read_only=True) as database:
        database.execute(f"COPY {table} TO ? (FORMAT {file_format})", [str(file)])
        return ", ".join(f"{name} {kind}" for name, kind, *_ in database.execute(f"DESCRIBE {table}").fetchall())


@contextmanager
def _unless_made(file):
    """Yield where to write the file, or None if it exists. An interrupted run leaves no half of one."""
    if file.exists():
        yield None
        return
    print(f"Making {file.name}", file=sys.stderr)
    unfinished = file.with_stem("unfinished")
    unfinished.unlink(missing_ok=True)
    yield unfinished
    unfinished.rename(file)
