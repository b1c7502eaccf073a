"""Opens the database and brings its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from sqlalchemy import Connection, Engine, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError
lazy from alembic import command
lazy from alembic.config import Config
lazy from alembic.runtime.migration import MigrationContext
lazy from alembic.script import ScriptDirectory

from index.errors import SargamError

_MIGRATIONS = Path(__file__).parent.parent / "migrations"
_MIGRATION_LOCK = int.from_bytes(b"sargam")


def open_database(database_url: str, home: Path) -> Engine:
    engine = _engine(database_url)
    try:
        # SQLite fails at once, without waiting, when two processes switch a new file to WAL together.
        with FileLock(home / "migrations.lock"):
            if not _is_current(engine):
                _migrate(engine)
            if engine.name == "sqlite":
                with engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    except DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise SargamError(f"cannot open the database {engine.url} ({cause}); check SARGAM_DATABASE_URL") from None
    return engine


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction that, on SQLite too, covers its reads and its changes to the schema."""
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


def back_up(engine: Engine, file: Path) -> None:
    if engine.name != "sqlite":
        raise SargamError("this copies only SQLite; back PostgreSQL up with `pg_dump --format=custom`")
    if os.path.lexists(file):
        raise SargamError(f"{file} exists already; name a new file")
    try:
        # Written under another name and for its owner alone: a half-made copy must not pass for a backup.
        with TemporaryDirectory(dir=file.parent) as folder, engine.connect() as connection:
            (draft := Path(folder, "draft")).touch(0o600)
            connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            draft.replace(file)
    except (OSError, DBAPIError) as error:
        raise SargamError(f"cannot write {file} ({getattr(error, 'orig', None) or error.args[-1]})") from None


def _engine(database_url: str) -> Engine:
    try:
        url = make_url(database_url)
    except ArgumentError, ValueError:
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        patience = {"connect_timeout": url.query.get("connect_timeout", 10)}
        return create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, connect_args=patience)
    if not url or url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise SargamError("SARGAM_DATABASE_URL must look like sqlite:////path/file.db or postgresql://user@host/name")
    engine = create_engine(url, connect_args={"timeout": 120})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # `secure_delete` overwrites what is forgotten, where SQLite would otherwise leave it in free pages.
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON")
        # Each batch touches pages all over the fingerprint index; a short log would be copied back each time.
        connection.executescript("PRAGMA cache_size=-64000; PRAGMA wal_autocheckpoint=16000")

    return engine


def _is_current(engine: Engine) -> bool:
    """Asked without Alembic, which is slow to import. A revision's file starts with its number."""
    newest = max(_MIGRATIONS.glob("versions/[0-9]*.py")).name.partition("_")[0]
    with engine.connect() as connection:
        versioned = inspect(connection).has_table("alembic_version")
        return versioned and connection.scalar(text("SELECT version_num FROM alembic_version")) == newest


def _migrate(engine: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    with writing(engine) as connection:
        if engine.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        current = MigrationContext.configure(connection).get_current_revision()
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise SargamError(f"the database {engine.url} was written by a newer Sargam ({current}); upgrade this one")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
