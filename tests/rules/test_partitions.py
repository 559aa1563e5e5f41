import re
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_dq_provider.model.partition import Partition
from airflow_dq_provider.rules.dates import has_dates, substitute_dates
from airflow_dq_provider.rules.partitions import PartitionExpression

NEW_YORK = ZoneInfo("America/New_York")
AT = datetime(2025, 11, 1, 2, 30, 45, tzinfo=ZoneInfo("Asia/Shanghai"))
parse = PartitionExpression.parse

EXPRESSIONS = {
    "$[yyyymmdd]": "20251101",
    "$[yyyy-mm-dd]": "2025-11-01",
    "$[yyyymm]": "202511",
    "$[yy]": "25",
    "$[yyyymmdd-1]": "20251031",
    "$[yyyy-mm-dd - 1]": "2025-10-31",
    "$[yyyy/mm/dd+1]": "2025/11/02",
    "$[yyyymmdd-7*2]": "20251018",
    "$[hh24]": "02",
    "$[mi]": "30",
    "$[ss]": "45",
    "$[hh24miss-1/24]": "013045",
    "$[hh24miss-30/24/60]": "020045",
    "$[yyyymmdd-1-3/24]": "20251030",
    "$[add_months(yyyymmdd,-1)]": "20251001",
    "$[add_months(yyyy-mm-dd, 12*1)-1]": "2026-10-31",
    "$[yyyymm01-1m]": "20251001",
    "$[yyyymmld-1m]": "20251031",
    "$[yyyy-mm-01]": "2025-11-01",
    "$[yyyy-mm-01-1m]": "2025-10-01",
    "$[yyyy-01-01]": "2025-01-01",
    "$[yyyy-mm-1]": "2025-10",
    "$[yyyy-mm-dd 00:00:00-1]": "2025-10-31 00:00:00",
    "$[yyyymmddhh24-3h]": "2025103123",
    "$[yyyy年mm月dd日]": "2025年11月01日",
    "${yyyymmdd}": "20251031",
    "$bizdate": "20251031",
    "${bizdate}": "20251031",
    "${bdp.system.bizdate}": "20251031",
    "${yyyymmdd-1}": "20251030",
    "${yyyymm}": "202510",
    "${yyyymm-1}": "202509",
    "${yyyy-1}": "2024",
    "$cyctime": "20251101023045",
    "${bdp.system.cyctime}": "20251101023045",
    "$[yyyyMMdd-1]": "20251031",
    "$[HHmmss]": "023045",
    "$[yyyy-MM-dd HH:mm:ss]": "2025-11-01 02:30:45",
}


@pytest.mark.parametrize(("text", "value"), EXPRESSIONS.items())
def test_a_date_expression_in_a_partition_and_in_sql(text, value):
    assert str(parse(f"dt={text}/region=cn").resolve(AT)) == f"dt={value}/region=cn"
    assert substitute_dates(f"dt = '{text}'", AT) == f"dt = '{value}'"


@pytest.mark.parametrize(
    ("text", "at", "value"),
    [
        ("$[add_months(yyyymmdd,-1)]", datetime(2025, 3, 31), "20250228"),
        ("$[yyyymmld]", datetime(2024, 2, 3), "20240229"),
        ("$[yyyymmdd-1]", datetime(2025, 3, 10, 0, 30, tzinfo=NEW_YORK), "20250309"),
        ("$[yyyymmdd-1]", datetime(2025, 11, 2, 23, 30, tzinfo=NEW_YORK), "20251101"),
        ("$[hh24-1/24]", datetime(2025, 3, 9, 3, 0, tzinfo=NEW_YORK), "01"),
        ("$[hh24-1/24]", datetime(2025, 11, 2, 1, 0, fold=1, tzinfo=NEW_YORK), "01"),
    ],
)
def test_month_ends_and_clock_changes(text, at, value):
    assert substitute_dates(text, at) == value


@pytest.mark.parametrize(
    "sql", ["'$[0]'", "'$[*].a'", "'$[0:2]'", "${x}", "${tableName}", "$1", "$bizdates", "'$[last]'"]
)
def test_sql_keeps_what_is_no_date(sql):
    assert (substitute_dates(sql, AT), has_dates(sql)) == (sql, False)


@pytest.mark.parametrize(
    ("text", "resolved", "period", "start"),
    [
        ("dt=$[yyyymmdd-3/24]/hh=$[hh24-3/24]/region=cn", "dt=20251031/hh=23/region=cn", "hour", (2025, 10, 31, 23)),
        ("dt=$[yyyymmdd-1]/hh=$[hh24]", "dt=20251031/hh=02", "hour", (2025, 10, 31, 2)),
        ("DT = '${yyyymmdd}'/hh=*", "dt=20251031/hh=*", "day", (2025, 10, 31)),
        ("dt=$[yyyymmdd-7]..$[yyyymmdd-1]", "dt=20251025..20251031", "day", (2025, 10, 31)),
        ("y=${yyyy}/m=${mm}", "y=2025/m=10", "month", (2025, 10, 1)),
    ],
)
def test_levels_period_and_start(text, resolved, period, start):
    expression = parse(text)
    assert (str(expression.resolve(AT)), expression.period, expression.start(AT)) == (
        resolved,
        period,
        datetime(*start),
    )


def test_the_whole_table():
    assert parse("NotAPartitionTable").resolve(AT) == Partition()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (f"dt={date}", "is not a date expression")
            for date in (
                "$[yyymmdd]",
                "$[yyyymmdd-]",
                "$[yyyymmdd-1",
                "$[yyyymmdd-1/0]",
                "$[yyyymmdd-1.5]",
                "$[yyyymmdd--1]",
                "$[yyyymmdd - 1.5]",
                "$[yyyymmdd1]",
                "$[yyyymmdd/24]",
                "$[yyyymmdd-99999999]",
                "${yyyymm-1/2}",
                "$bizdat",
                "${x}",
                "[yyyymmdd]",
            )
        ),
        ("$[yyyymmdd]", "not column=value"),
        ("dt>=20260101", "not column=value"),
        ("dt=1,hh=2", "join them with '/'"),
        ("dt=1/dt=2", "twice"),
        ("dt=*..3", "two ends"),
        ("dt=$[yyyymmdd-1]..$[yyyymmdd-7]", "ends before it starts"),
        ("dt={{ ds }}", "Jinja"),
        ("dt＝$[yyyymmdd]", "full-width"),
        pytest.param("dt=" + "1" * 1000, "at most 1,000", id="long"),
    ],
)
def test_a_partition_that_is_not_understood_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text)


def test_shape_ignores_offset_and_spelling_only():
    same = ["dt=$[yyyymmdd-1]/r=cn", "r=cn/DT=$bizdate", "dt=$[yyyyMMdd]/r='cn'"]
    assert len({parse(text).shape for text in same}) == 1
    assert parse("dt=$[yyyymmdd-7]..$[yyyymmdd-1]").shape == parse("dt=${yyyymmdd-7}..$[yyyymmdd-2]").shape
    others = [
        "dt=$[yyyymmdd]/r=us",
        "dt=$[yyyy-mm-dd]/r=cn",
        "dt=$[yyyymmdd-7]..$bizdate",
        "dt=$[yyyymmdd-3]..$bizdate",
    ]
    assert len({parse(text).shape for text in [same[0], *others]}) == 5


@pytest.mark.parametrize(
    ("constant", "a_day_earlier"),
    [
        ("dt=20251031/region=cn", "dt=20251030/region=cn"),
        ("dt=2025-10-31/hh=03", "dt=2025-10-30/hh=03"),
        ("year=2025/month=10/day=01", "year=2025/month=09/day=30"),
        ("month=202510/dt=20251001", "month=202509/dt=20250930"),
        ("dt=20251025..20251031", "dt=20251024..20251030"),
        ("dt=20251031/hh=00..23", "dt=20251030/hh=00..23"),
        ("batch=20200101/dt=20251031", "batch=20200101/dt=20251030"),
        ("month=2025-10", "month=2025-09"),
        ("shop=202510", "shop=202510"),
        ("dt=20251399", "dt=20251399"),
    ],
)
def test_a_constant_date_can_be_shifted(constant, a_day_earlier):
    anchored = parse(constant).anchored(AT)
    assert str(anchored.resolve(AT)) == constant
    assert str(anchored.resolve(AT - timedelta(days=1))) == a_day_earlier


moments = st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1))


@given(moments, st.integers(-900, 900), st.integers(-99, 99))
def test_offsets_agree_with_python(at, days, hours):
    wanted = at + timedelta(days=days, hours=hours)
    expression = parse(f"dt=$[yyyy-mm-dd{days:+}{hours:+}/24]/hh=$[hh24{days:+}{hours:+}/24]")
    assert str(expression.resolve(at)) == f"dt={wanted:%Y-%m-%d}/hh={wanted:%H}"
    assert expression.start(at) == wanted.replace(minute=0, second=0, microsecond=0)
    anchored = parse(str(expression.resolve(at))).anchored(at)
    assert (anchored.shape, anchored.start(at)) == (expression.shape, expression.start(at))


pieces = st.sampled_from(
    [
        "$[",
        "]",
        "${",
        "}",
        "$bizdate",
        "$[yyyymmdd",
        "yyyy",
        "mm",
        "ld",
        "hh24",
        "2025",
        "01",
        "/h=",
        "..",
        *"-+/*19m'=",
    ]
)


@given(st.lists(pieces | st.text(max_size=1), max_size=9), moments)
def test_any_text_is_refused_or_resolves_whole(words, at):
    try:
        expression = parse("dt=" + "".join(words))
    except ValueError as error:
        assert str(error)
        return
    resolved = expression.resolve(at)
    assert not {"[", "{"} & set(str(resolved))
    assert expression.anchored(at).resolve(at) == resolved
    assert expression.shape
    assert abs(expression.start(at).year - at.year) < 210


def test_the_manuals_table():
    manual = (Path(__file__).parents[2] / "docs/partitions.md").read_text()
    rows = dict(re.findall(r"^\| `(\$.*)` \| `(.*)` \|$", manual, re.MULTILINE))
    assert len(rows) > 15
    assert {text: substitute_dates(text, datetime(2026, 3, 1, 4, 15, 30)) for text in rows} == rows
