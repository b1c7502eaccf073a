import pytest

from index.corpus import Corpus
from tests.databases import database_url, postgres  # noqa: F401


@pytest.fixture
def corpus(database_url, sargam_home):  # noqa: F811
    """On SQLite, then on PostgreSQL."""
    opened = Corpus.open(database_url, sargam_home)
    yield opened
    opened.engine.dispose()


@pytest.fixture
def clone(tmp_path):
    return tmp_path / "clone"
