"""Offers that add, delete or make executable a file; where an offer was seen applied; jobs that are tried alone."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("offered_files") as files:
        files.alter_column("before", nullable=True)
        files.alter_column("after", nullable=True)
        files.add_column(sa.Column("executable", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("offers", sa.Column("applied_at", sa.Text, nullable=False, server_default=""))
    op.add_column("offers", sa.Column("unasked", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "solo_tries", sa.Column("job", sa.Text, primary_key=True), sa.Column("begun", sa.Integer, nullable=False)
    )
