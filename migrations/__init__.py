"""Alembic's scripts. `index.database` runs them on start."""
