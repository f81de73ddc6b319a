"""Alembic runs this file. `migrate.run_migrations` hands it a connection that holds the writers' lock."""

from alembic import context

from partwise.ledger.migrate import VERSION_TABLE
from partwise.ledger.schema import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, version_table=VERSION_TABLE.name
)
context.run_migrations()
