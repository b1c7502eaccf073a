import multiprocessing
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import MetaData, text

from index.corpus import Corpus
from index.errors import SargamError
from index.schema import Base
from tests.index.histories import contents, edited


def test_migrations_build_the_declared_schema(corpus):
    ours = MetaData()
    for mapper in Base.registry.mappers:
        if mapper.class_.__module__ == "index.schema":
            mapper.local_table.to_metadata(ours)
    with corpus.engine.connect() as connection:
        options = {"include_name": lambda name, kind, _: kind != "table" or name in ours.tables}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), ours) == []


def test_processes_that_start_together_all_succeed(database_url, tmp_path):
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(4)

    def start(number):
        # Machines that share PostgreSQL have homes of their own.
        home = tmp_path / ("home" if database_url.startswith("sqlite") else str(number))
        home.mkdir(exist_ok=True)
        barrier.wait()
        Corpus.open(database_url, home).history("acme/shop")

    processes = [context.Process(target=start, args=(number,)) for number in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    assert [size.name for size in Corpus.open(database_url, tmp_path).sizes()] == ["acme/shop"]


def test_a_database_from_a_newer_release_is_refused_unharmed(corpus, database_url, sargam_home, clone):
    corpus.history("a").learn(edited(clone, ("x = 1", "x = 2")))
    before = contents(corpus)
    with corpus.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SargamError, match="newer Sargam"):
        Corpus.open(database_url, sargam_home)
    assert contents(corpus) == before


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://x/y", "sqlite://", "sqlite:///{home}/no/db", "sqlite:///{home}/text"]
)
def test_a_bad_url_is_named(url, sargam_home):
    (sargam_home / "text").write_text("not a database " * 100)
    with pytest.raises(SargamError, match="SARGAM_DATABASE_URL"):
        Corpus.open(url.format(home=sargam_home), sargam_home)


def test_an_unreachable_server_is_named_without_its_password(sargam_home):
    with pytest.raises(SargamError, match="cannot open") as raised:
        Corpus.open(f"postgresql://me:hunter22@/db?host={sargam_home}", sargam_home)
    assert "hunter22" not in str(raised.value)


def test_importing_the_corpus_does_not_import_torch():
    subprocess.run([sys.executable, "-c", "import sys, index.corpus; assert 'torch' not in sys.modules"], check=True)
