import os
import time

from sqlalchemy import select
from sqlalchemy.orm import sessionmaker

from bot.jobs.retention import drop_old_runs, evict, using
from bot.store.ledger import DAY, Ledger
from bot.store.tables import Installed, Offer, OfferedFile, Run
from index.database import open_database
from tests.databases import database_url, postgres  # noqa: F401


def test_old_runs_lose_their_code_and_a_rejection_is_still_remembered(database_url, sargam_home):  # noqa: F811
    sessions = sessionmaker(open_database(database_url, sargam_home), expire_on_commit=False)
    ledger, where = Ledger(sessions, 1, 1), {"repository": 1, "number": 1, "head": "h"}
    ledger.add(Installed(id=1, installation=1, name="a/b", private=True))
    for cause, days, offered in [("old", 31, False), ("old offer", 31, True), ("new offer", 29, True)]:
        told = {"tests": ["t"], "summary": "code", "details": {"sites": ["co\0de\ud800"]}}
        ledger.add(run := Run(**where, **told, cause=cause, folder=".", started=time.time() - days * DAY))
        if offered:
            offer = {"fingerprint": cause, "kind": "", "description": "code", "state": "rejected"}
            ledger.add(Offer(**where, **offer, run=run.id, files=[OfferedFile(path="p", before=b"a", after=b"b")]))
    with sessions.begin() as session:
        drop_old_runs(session, 30)
        kept = session.execute(select(Run.cause, Run.summary, Run.details).order_by(Run.id)).all()
    assert kept == [("old offer", "", {}), ("new offer", "code", told["details"])]
    assert [(len(offer.files), offer.description) for offer in ledger.offers()] == [(0, ""), (1, "code")]
    assert ledger.was_rejected("old offer")


def test_the_least_recently_used_folders_go_first_but_never_one_in_use(tmp_path):
    folders = [tmp_path / "repositories" / name for name in ("busy", "stale", "older", "recent")]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "pack").write_bytes(os.urandom(100_000))
    with using(folders[0]):
        for folder in (folders[3], *folders[1:]):
            time.sleep(0.02)
            with using(folder):
                pass
        evict(tmp_path / "repositories", 500_000)
        assert all(folder.exists() for folder in folders)
        evict(tmp_path / "repositories", 250_000)
    assert [folder.name for folder in folders if folder.exists()] == ["busy", "recent"]
