"""Each file in `formats` is a SQLite dump of a working App at the revision that names it. None is ever edited."""

import sqlite3
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, insert, select
from sqlalchemy.orm import Session

from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from bot.jobs.steps import STEPS
from bot.reviews.edits import fingerprint
from bot.store.ledger import Ledger
from bot.store.policies import policy_of
from bot.store.tables import Installed, Offer, Table
from index.corpus import Corpus
from index.schema import Base
from tests.bot.jobs.shop import BROKEN, FIXED
from tests.databases import database_url, postgres  # noqa: F401

ROOT = Path(__file__).parents[1]
formats = pytest.mark.parametrize("dump", sorted(ROOT.glob("tests/formats/*.sql")), ids=lambda dump: dump.stem)


def restored(dump, file):
    connection = sqlite3.connect(file)
    connection.executescript(dump.read_text())
    connection.close()
    return f"sqlite:///{file}"


def contents(engine, like=None):
    """Our own tables' rows. With `like`, only the columns that it has."""
    (tables := MetaData()).reflect(engine)
    ours = [table for table in tables.sorted_tables if table.name in {*Base.metadata.tables, *Table.metadata.tables}]
    with engine.connect() as connection:
        found = {table.name: [dict(row) for row in connection.execute(select(table)).mappings()] for table in ours}
    return {name: [{key: row[key] for key in like[name][0]} for row in found[name]] for name in like} if like else found


def copied_to_postgresql(rows, revision, url):
    config, tables = Config(), MetaData()
    config.set_main_option("script_location", str(ROOT / "migrations"))
    with create_engine(url).begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        tables.reflect(connection)
        for name, own in rows.items():
            connection.execute(insert(tables.tables[name]), own)


@formats
def test_an_old_database_opens_whole(dump, database_url, tmp_path):  # noqa: F811
    old = restored(dump, tmp_path / "old.db")
    before = contents(create_engine(old))
    assert all(before.values())
    if database_url.startswith("sqlite"):
        database_url = old
    else:
        copied_to_postgresql(before, dump.stem, database_url)

    corpus = Corpus.open(database_url, tmp_path)
    assert contents(corpus.engine, like=before) == before
    with Session(corpus.engine) as session:
        shop, offer = session.scalar(select(Installed)), session.scalar(select(Offer))
        assert [(change.before.decode(), change.after.decode()) for change in offer.changes] == [(BROKEN, FIXED)]
        assert (policy_of(session, shop.name).mode, policy_of(session, shop.name).run_seconds) == ("on-command", 120)
        assert fingerprint(offer.changes) == offer.fingerprint
    assert Ledger(lambda: Session(corpus.engine), shop.id, offer.number).is_muted()
    history = corpus.history(shop.name, installation=shop.installation, private=shop.private)
    assert history.search("RATE = 1")[0].patch.after == "RATE = RATE_TABLE[0]"
    history.prepare()


@formats
def test_jobs_that_were_waiting_can_still_be_read(dump, tmp_path):
    queue = Queue(ServiceSettings.model_construct(database_url=restored(dump, tmp_path / "old.db")))
    assert len({job.kind for job in queue.jobs() if type(job.task) in STEPS}) == 8
    queue.close()
