from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.orm import Session

from bot.store.policies import DEFAULT, policy_of, set_policy
from bot.store.tables import Table
from index.corpus import Corpus
from tests.databases import database_url, postgres  # noqa: F401


def test_the_migrations_make_the_tables_that_the_code_expects(database_url, sargam_home):  # noqa: F811
    options = {"include_name": lambda name, kind, _: kind != "table" or name in Table.metadata.tables}
    with Corpus.open(database_url, sargam_home).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Table.metadata) == []


def test_a_repositorys_own_choice_beats_the_default_until_all_are_changed(sargam_home):
    with Session(Corpus.open(f"sqlite:///{sargam_home}/sargam.db", sargam_home).engine) as session:
        set_policy(session, "Team/Shop", {"mode": "auto", "run_seconds": 9})
        set_policy(session, DEFAULT, {"mode": "shadow"})
        assert [policy_of(session, name).mode for name in ("team/shop", "team/other")] == ["auto", "shadow"]
        set_policy(session, DEFAULT, {"mode": "off"}, everywhere=True)
        assert (policy_of(session, "team/shop").mode, policy_of(session, "team/shop").run_seconds) == ("off", 9)
