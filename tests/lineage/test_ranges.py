import pytest

from airflow_dq_provider.lineage import parse_lineage
from airflow_dq_provider.lineage.ranges import is_known_to_read, later_partitions
from airflow_dq_provider.model.partition import Partition


def read_where(condition):
    return parse_lineage(f"select a from s where {condition}").statements[0].reads[0]


@pytest.mark.parametrize("day", ["20260103", "2026-01-03", "2026/01/03"])
@pytest.mark.parametrize(
    ("condition", "is_read"),
    [
        ("dt = '2026-01-03'", True),
        ("dt = 20260103", True),
        ("dt = '2026-01-03 00:00:00'", True),
        ("dt in ('20260102', '20260103') and dt = '2026-01-03'", True),
        ("dt between '2026-01-02 12:00:00' and '20260199'", True),
        ("dt > '' and dt < '2026-02'", True),
        ("dt = '2026-01-04'", False),
        ("dt >= '2026-01-03 00:00:01'", False),
        ("dt <= 20260102", False),
    ],
)
def test_every_spelling_of_a_day_is_that_day(day, condition, is_read):
    assert is_known_to_read(read_where(condition), Partition.parse(f"dt={day}")) is is_read


def test_later_partitions_are_spelt_as_the_gate_spells_them():
    later = later_partitions(read_where("dt in ('2026-01-02', '2026-01-03')"), Partition.parse("dt=20260102"))
    assert list(map(str, later)) == ["dt=20260103"]
