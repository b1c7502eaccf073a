from dataclasses import asdict

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.orm import Session

from bot.store.policies import DEFAULT, policy_of, set_policy
from bot.store.tables import Installed, Offer, OfferedFile, Run, Table
from index.corpus import Corpus
from tests.databases import database_url, postgres  # noqa: F401
from worker.contract.patch import Change


def test_the_migrations_make_the_tables_that_the_code_expects(database_url, sargam_home):  # noqa: F811
    options = {"include_name": lambda name, kind, _: kind != "table" or name in Table.metadata.tables}
    with Corpus.open(database_url, sargam_home).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Table.metadata) == []


def test_an_offer_keeps_added_deleted_emptied_and_executable_files(database_url, sargam_home):  # noqa: F811
    changes = {Change("added", None, b"\0", True), Change("deleted", b"", None), Change("emptied", b"a", b"")}
    where = {"repository": 1, "number": 1, "head": ""}
    with Session(Corpus.open(database_url, sargam_home).engine) as session:
        for row in (
            Installed(id=1, installation=1, name="a/b", private=False),
            run := Run(cause="", folder=".", tests=[], started=0, **where),
        ):
            session.add(row)
            session.commit()
        files = [OfferedFile(**asdict(change)) for change in changes]
        session.add(offer := Offer(run=run.id, fingerprint="", kind="", description="", files=files, **where))
        session.commit()
        assert set(offer.changes) == changes


def test_a_repositorys_own_choice_beats_the_default_until_all_are_changed(sargam_home):
    with Session(Corpus.open(f"sqlite:///{sargam_home}/sargam.db", sargam_home).engine) as session:
        set_policy(session, "Team/Shop", {"mode": "auto", "run_seconds": 9})
        set_policy(session, DEFAULT, {"mode": "shadow"})
        assert [policy_of(session, name).mode for name in ("team/shop", "team/other")] == ["auto", "shadow"]
        set_policy(session, DEFAULT, {"mode": "off"}, everywhere=True)
        assert (policy_of(session, "team/shop").mode, policy_of(session, "team/shop").run_seconds) == ("off", 9)
