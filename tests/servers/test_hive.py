import pytest
from pyhive.exc import OperationalError

from tests.engines import make_engine


@pytest.mark.engine
def test_statements_reach_hive_itself_and_not_spark(request):
    hive = make_engine("hive", request)
    assert hive.rows("SELECT version()")[0][0].startswith("2.3.9")
    with pytest.raises(OperationalError, match="Invalid function count_if"):
        hive.rows("SELECT count_if(true)")
