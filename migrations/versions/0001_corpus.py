"""Repositories, and their commits, pull requests and patches; installations' habits."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _repository() -> sa.Column[int]:
    return sa.Column("repository", sa.Integer, sa.ForeignKey("repositories.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "repositories",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("installation", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("private", sa.Boolean, nullable=False),
        sa.Column("folder", sa.Text, nullable=False),
        sa.Column("serial", sa.Integer, nullable=False),
        sa.Column("tip", sa.Text),
        sa.Column("tip_moment", sa.BigInteger),
        sa.UniqueConstraint("installation", "name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "commits",
        _repository(),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("reverts", sa.Text),
        sa.Column("skipped", sa.JSON),
        sa.Column("functions", sa.LargeBinary),
    )
    op.create_index("commits_by_reverts", "commits", ["repository", "reverts"])
    op.create_table("pulls", _repository(), sa.Column("number", sa.Integer, primary_key=True, autoincrement=False))
    texts = ("commit", "path", "language", "function", "before", "after", "above", "below", "intent", "url")
    op.create_table(
        "patches",
        _repository(),
        sa.Column("serial", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("fingerprint", sa.BigInteger, nullable=False),
        sa.Column("moment", sa.BigInteger, nullable=False),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("shape", sa.Text, nullable=False),
        sa.Column("function_key", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
    )
    op.create_index("patches_by_fingerprint", "patches", ["repository", "fingerprint"], unique=True)
    op.create_index("patches_by_commit", "patches", ["repository", "commit"])
    op.create_table(
        "habits",
        sa.Column("installation", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("language", sa.Text, primary_key=True),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
