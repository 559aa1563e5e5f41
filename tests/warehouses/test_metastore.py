import shutil
from pathlib import Path

import pytest

from airflow_dq_provider.model.errors import CheckError
from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.warehouses import ENGINES
from airflow_dq_provider.warehouses.describe_formatted import parse_describe_formatted
from tests.warehouses.opening import on, opened


@on("hive", "spark")
def test_the_server_tells_which_it_is_and_expands_nothing(engine):
    with opened(engine.url.replace("spark://", "hive://")) as (_, warehouse):
        assert warehouse.dialect == engine.name
        assert warehouse.query("SELECT '${system:user.name}'") == [("${system:user.name}",)]


@on("hive", "spark")
def test_counts_and_sizes_follow_the_files(engine, warehouse):
    table = engine.table({"id": "int", "dt": "text"}, [(1, "1")], partition_by=["dt"])
    info, partition = warehouse.describe(table), Partition.parse("dt=1")
    count = f"SELECT COUNT(*) FROM {table} WHERE dt = '1'"
    folder = Path(ENGINES[engine.name].description(warehouse, info.parts, partition).location.removeprefix("file:"))
    [file] = [file for file in folder.iterdir() if not file.name.startswith((".", "_"))]
    assert warehouse.query(count) == [(1,)]

    # The metastore is not told, so its statistics are now wrong, and so is a session's list of files.
    shutil.copy(file, folder / f"copy-{file.name}")
    warehouse.describe(table)
    assert warehouse.query(count) == [(2,)]
    assert warehouse.size(info, partition) == 2 * file.stat().st_size

    for file in folder.iterdir():
        file.unlink()
    assert warehouse.size(info, partition) == 0

    shutil.rmtree(folder.parent)
    with pytest.raises(CheckError, match=r"cannot list|PATH_NOT_FOUND"):
        warehouse.size(info, partition)


@on("hive", "spark")
def test_a_description(engine, warehouse):
    table = f"{engine.make_schema()}.described"
    engine.run(f"""CREATE TABLE {table} (id bigint COMMENT 'the key', tags map<string,int>) COMMENT 'orders, "daily"'
        PARTITIONED BY (dt string COMMENT 'day', hh int) STORED AS TEXTFILE TBLPROPERTIES ('team' = 'a, b')""")
    found = ENGINES[engine.name].description(warehouse, table.split("."))
    assert found.columns == [
        ("id", "bigint", "the key"),
        ("tags", "map<string,int>", ""),
        ("dt", "string", "day"),
        ("hh", "int", ""),
    ]
    assert found.partition_columns == ["dt", "hh"]
    assert (found.comment, found.properties["team"], found.is_view) == ('orders, "daily"', "a, b", False)
    assert found.location.endswith("/described")
    assert found.details["Owner"]


@pytest.mark.parametrize("heading", [[("# col_name", "data_type", "comment")], []], ids=["hive 3", "hive 4"])
def test_the_layouts_of_later_hives(heading):
    found = parse_describe_formatted(
        [
            *heading,
            ("location", "string", r"\u4ed3\nplace"),
            ("", None, None),
            ("# Detailed Table Information", None, None),
            ("OwnerType:  ", "USER  ", None),
            ("Table Type:  ", "VIRTUAL_VIEW  ", None),
            ("Table Parameters:", None, None),
            ("", "comment  ", r"\uD83D\uDE00  "),
            ("# Storage Information", None, None),
            ("Storage Desc Params:", None, None),
            ("", "field.delim", ","),
        ]
    )
    assert found.columns == [("location", "string", "仓\nplace")]
    assert (found.properties, found.location, found.is_view) == ({"comment": "😀"}, "", True)
