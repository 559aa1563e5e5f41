import pytest

from airflow_dq_provider.lineage import parse_lineage

SCHEMA = {"s": ["a", "b", "m", "dt"], "u": ["a", "c", "dt"], "t": ["x", "y"], "p": ["x", "y", "dt"]}


@pytest.fixture
def parse():
    """Parse against the sources s and u, the target t, and the partitioned target p."""

    def parse(sql, dialect="hive", **options):
        return parse_lineage(sql, dialect=dialect, **{"schema": SCHEMA, **options})

    return parse


@pytest.fixture
def edges():
    """Spell column edges as `t.x<s.a+u.a t.y<s.b`."""

    def edges(found):
        targets = sorted({target for _, target in found.columns})
        return " ".join(f"{each}<" + "+".join(sorted(s for s, t in found.columns if t == each)) for each in targets)

    return edges
