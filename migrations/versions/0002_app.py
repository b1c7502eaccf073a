"""The App's installations, controls, runs, offers and visits."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(**types: type[sa.types.TypeEngine]) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _pull(key: bool = False) -> list[sa.Column]:
    installed = sa.ForeignKey("installed.id", ondelete="CASCADE")
    return [
        sa.Column("repository", sa.BigInteger, installed, nullable=False, primary_key=key),
        sa.Column("number", sa.Integer, nullable=False, primary_key=key),
    ]


def upgrade() -> None:
    op.create_table(
        "installed",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        *_required(installation=sa.BigInteger, name=sa.Text, private=sa.Boolean, backfilled=sa.Boolean),
    )
    op.create_table(
        "controls",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("mode", sa.Text),
        sa.Column("run_seconds", sa.Integer),
        sa.Column("daily_seconds", sa.Integer),
        sa.Column("drafts", sa.Boolean),
        sa.Column("strangers", sa.Boolean),
    )
    op.create_table("mutes", *_pull(key=True), *_required(stopped=sa.Text, resumed=sa.Text))
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        *_pull(),
        *_required(head=sa.Text, cause=sa.Text, folder=sa.Text, tests=sa.JSON, started=sa.Double, seconds=sa.Double),
        *_required(outcome=sa.Text, summary=sa.Text, published=sa.Boolean, story=sa.JSON),
        sa.Index("runs_by_time", "started"),
        sa.Index("runs_by_pull", "repository", "number"),
    )
    op.create_table(
        "offers",
        sa.Column("id", sa.Integer, primary_key=True),
        *_pull(),
        sa.Column("run", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        *_required(head=sa.Text, fingerprint=sa.Text, kind=sa.Text, description=sa.Text),
        *_required(state=sa.Text, url=sa.Text, commit=sa.Text),
        sa.Index("offers_by_run", "run"),
        sa.Index("offers_by_pull", "repository", "number"),
    )
    op.create_table(
        "offered_files",
        sa.Column("offer", sa.Integer, sa.ForeignKey("offers.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        *_required(before=sa.LargeBinary, after=sa.LargeBinary),
    )
    op.create_table(
        "visits",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("repositories", sa.JSON),
        *_required(login=sa.Text, expires=sa.Double),
    )
    op.create_table("heartbeats", sa.Column("worker", sa.Text, primary_key=True), *_required(beats=sa.Integer))
