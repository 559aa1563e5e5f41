"""A migration that is cut short."""

from contextlib import closing, suppress

import pytest
import sqlalchemy as sa

from airflow_dq_provider.store.database import Store
from airflow_dq_provider.store.schema import VERSION_TABLE, known_revisions
from tests.gates import empty_store_url


class KilledError(Exception):
    pass


@pytest.mark.engine
def test_a_mysql_store_opens_although_its_migration_was_killed_after_every_step(request):
    url, steps = empty_store_url("mysql", request), set()

    def kill_after_a_new_step(connection, cursor, statement, *_):
        if statement.lstrip().startswith(("CREATE", "ALTER")) and statement not in steps:
            steps.add(statement)
            raise KilledError

    sa.event.listen(sa.Engine, "after_cursor_execute", kill_after_a_new_step)
    request.addfinalizer(lambda: sa.event.remove(sa.Engine, "after_cursor_execute", kill_after_a_new_step))
    revision = None
    with closing(Store(url)) as store:
        while revision is None:
            with suppress(KilledError), store.read() as connection:
                revision = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
                inspector = sa.inspect(connection)
                indexes = [index for table in inspector.get_table_names() for index in inspector.get_indexes(table)]
    assert revision == known_revisions()[-1]
    assert len(indexes) == sum(step.startswith("CREATE INDEX") for step in steps) > 0
