"""Alembic's entry point. It runs on the connection, and inside the lock, that `store.schema` holds."""

from alembic import context

from airflow_dq_provider.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
