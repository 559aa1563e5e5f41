"""Tables on every engine, made with the drivers alone so that tests of the product do not rest on it."""

import re
import sqlite3
import uuid
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import count
from urllib.parse import unquote, urlsplit

import pytest

FILE_ENGINES = ("sqlite", "duckdb")
SERVER_ENGINES = ("postgres", "mysql", "spark", "hive", "trino")
TYPES = {
    "sqlite": {},
    "duckdb": {},
    "postgres": {"float": "real", "double": "double precision"},
    "mysql": {"text": "varchar(255)", "timestamp": "datetime(6)"},
    "spark": {"text": "string"},
    "hive": {"text": "string"},
    "trino": {"text": "varchar", "float": "real"},
}


def engine_params(*names):
    """Parameters for a fixture, with the servers marked."""
    return [pytest.param(name, marks=[pytest.mark.engine] * (name in SERVER_ENGINES)) for name in names]


class Engine:
    """A schema of its own on a server, or a file of its own."""

    def __init__(self, name, url):
        self.name, self.url = name, url
        self.schema = "main" if name in FILE_ENGINES else f"t_{uuid.uuid4().hex[:10]}"
        self._numbers = count(1)
        self._kept = None
        self._schemas = []

    def table(self, columns, rows=(), partition_by=(), name=None):
        """Create a table and return its qualified name. Only Hive, Spark and Trino store it in partitions."""
        partition_by = list(partition_by) if self.name in {"hive", "spark", "trino"} else []
        schema = self.make_schema("hive." if self.name == "trino" and partition_by else "")
        table = f"{schema}.{name or f'table{next(self._numbers)}'}"
        types = {column: TYPES[self.name].get(kind, kind) for column, kind in columns.items()}
        order = [column for column in columns if column not in partition_by] + partition_by
        self.run(self._create(table, {column: types[column] for column in order}, partition_by))
        rows = [row if isinstance(row, dict) else dict(zip(columns, row, strict=True)) for row in rows]
        if rows and self.name == "hive":
            self._insert_on_hive(table, types, partition_by, rows)
        elif rows:
            values = (", ".join(self.literal(row.get(column), types[column]) for column in order) for row in rows)
            self.run(f"INSERT INTO {table} VALUES " + ", ".join(f"({row})" for row in values))
        return table

    def make_schema(self, catalog=""):
        schema = catalog + self.schema
        if self.name in SERVER_ENGINES and schema not in self._schemas:
            self.run(f"CREATE SCHEMA {schema}")
            self._schemas.append(schema)
        return schema

    def run(self, sql):
        with self._cursor() as cursor:
            cursor.execute(sql)
            if self.name == "trino":
                cursor.fetchall()

    def rows(self, sql):
        with self._cursor() as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()]

    def quote(self, name):
        mark = "`" if self.name in {"mysql", "hive", "spark"} else '"'
        return mark + name.replace(mark, mark * 2) + mark

    def literal(self, value, type_name):
        if value is None:
            text = "NULL"
        elif isinstance(value, bool):
            text = str(value).upper()
        elif isinstance(value, float):
            text = self._text({"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value), str(value)))
            if self.name == "sqlite":
                text = {"nan": "NULL", "inf": "9e999", "-inf": "-9e999"}.get(str(value), str(value))
        elif isinstance(value, Decimal):
            text = self._text(f"{value:f}")
        else:
            text = self._text(str(value)) if isinstance(value, str | date | datetime) else str(value)
        return f"CAST({text} AS {type_name})" if self.name in {"hive", "spark", "trino"} else text

    def close(self):
        for schema in self._schemas:
            with suppress(Exception):
                self.run(f"DROP SCHEMA {schema}{'' if self.name == 'mysql' else ' CASCADE'}")
        if self._kept:
            self._kept.close()

    def _insert_on_hive(self, table, types, partition_by, rows):
        """In one job. Hive 2 takes no expressions in VALUES, and no decimals in stack()."""
        keys = [", ".join(f"{self.quote(key)} = {self._text(str(row[key]))}" for key in partition_by) for row in rows]
        columns = [column for column in types if column not in partition_by]
        carried = {column: "boolean" if types[column] == "boolean" else "string" for column in columns}
        values = (", ".join(self.literal(row.get(column), carried[column]) for column in columns) for row in rows)
        stacked = ", ".join(f"{keys.index(key)}, {row}" for key, row in zip(keys, values, strict=True))
        names = [f"c{position}" for position in range(len(columns))]
        stored = ", ".join(f"CAST({name} AS {types[column]})" for name, column in zip(names, columns, strict=True))
        inserts = (
            f"INSERT INTO TABLE {table} {key and f'PARTITION ({key})'} SELECT {stored} WHERE part = {keys.index(key)}"
            for key in dict.fromkeys(keys)
        )
        self.run(f"FROM (SELECT stack({len(rows)}, {stacked}) AS (part, {', '.join(names)})) s {' '.join(inserts)}")

    def _text(self, value):
        if self.name in {"hive", "spark", "mysql"}:
            return "'" + re.sub(r"[\\']", r"\\\g<0>", value).replace("\n", r"\n") + "'"
        return "'" + value.replace("'", "''") + "'"

    def _create(self, table, types, partition_by):
        def listed(names):
            return ", ".join(f"{self.quote(name)} {types[name]}" for name in names)

        if self.name == "hive":
            keys = f" PARTITIONED BY ({listed(partition_by)})" if partition_by else ""
            # Binary rows, since a text file cannot hold a line break.
            serde = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe' STORED AS SEQUENCEFILE"
            return f"CREATE TABLE {table} ({listed(name for name in types if name not in partition_by)}){keys} {serde}"
        suffix = " USING parquet" if self.name == "spark" else ""
        if partition_by and self.name == "spark":
            suffix += f" PARTITIONED BY ({', '.join(map(self.quote, partition_by))})"
        elif partition_by:
            suffix = f" WITH (partitioned_by = ARRAY[{', '.join(map(self._text, partition_by))}])"
        return f"CREATE TABLE {table} ({listed(types)}){suffix}"

    @contextmanager
    def _cursor(self):
        if self.name in FILE_ENGINES:
            # Not kept open: DuckDB's writer locks every reader out.
            with closing(self.connect()) as connection:
                yield connection.cursor()
        else:
            self._kept = self._kept or self.connect()
            with closing(self._kept.cursor()) as cursor:
                yield cursor

    def connect(self):
        """A new connection of the driver's own, which commits each statement."""
        url = urlsplit(self.url)
        server, path = {"host": url.hostname, "port": url.port}, url.path[1:]
        match self.name:
            case "sqlite":
                return sqlite3.connect(path, isolation_level=None)
            case "duckdb":
                import duckdb

                return duckdb.connect(path, config={"autoinstall_known_extensions": False})
            case "postgres":
                import psycopg

                return psycopg.connect(self.url, autocommit=True)
            case "mysql":
                import pymysql

                login = {"user": url.username, "password": unquote(url.password or "")}
                return pymysql.connect(**server, **login, database=path, autocommit=True)
            case "trino":
                from trino.dbapi import connect

                catalog, _, schema = path.partition("/")
                return connect(**server, user=url.username, catalog=catalog, schema=schema)
        from pyhive import hive

        connection = hive.connect(**server, username=url.username)
        connection.cursor().execute(f"SET {'spark.sql' if self.name == 'spark' else 'hive'}.variable.substitute=false")
        return connection


def make_engine(name, request):
    """An engine that lasts as long as the fixture or test that `request` belongs to. Mark a server's tests `engine`."""
    if name in FILE_ENGINES:
        folder = request.getfixturevalue("tmp_path_factory").mktemp(name)
        made = Engine(name, f"{name}:///{folder / 'warehouse.db'}")
        made.run("VACUUM")
    else:
        made = Engine(name, request.getfixturevalue(f"{name}_url"))
    request.addfinalizer(made.close)
    return made


@pytest.fixture(scope="module", params=engine_params(*FILE_ENGINES, *SERVER_ENGINES))
def engine(request):
    return make_engine(request.param, request)
