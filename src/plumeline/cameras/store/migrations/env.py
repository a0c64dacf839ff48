"""Alembic runs this with the connection that `Database` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="camera_schema")
context.run_migrations()
