"""Alembic's entry point. `Store` supplies the connection, inside its own transaction."""

from alembic import context

from meterlens.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
