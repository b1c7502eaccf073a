import resource
import signal
from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from bot.cli import fix as command
from bot.cli.app import app
from bot.cli.apply import apply_changes
from index.errors import SargamError
from tests.repositories import commit, write
from worker.contract.patch import Change, Patch
from worker.contract.report import Fix, Origin, Report

LARGE = b"new\n" * 2**18


@contextmanager
def no_room():
    """A limit on the size of files cuts a write short just as a full disk does."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(LARGE) // 2, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    "changes",
    [
        [Change("a.py", b"old\n", LARGE)],
        [Change("b.py", b"old\n", b"new\n"), Change("a.py", b"old\n", LARGE)],
        [Change("b.py", b"old\n", None), Change("c.py", None, LARGE)],
    ],
)
def test_without_room_every_file_stays_as_it_was(tmp_path, changes):
    write(tmp_path, {"a.py": "old\n", "b.py": "old\n"})
    with no_room(), pytest.raises(SargamError, match=f"cannot write the fix to {changes[-1].path}"):
        apply_changes(tmp_path, changes)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.py": "old\n", "b.py": "old\n"}


def test_a_file_keeps_its_mode(tmp_path):
    write(tmp_path, {"run.py": "old\n"})
    (tmp_path / "run.py").chmod(0o750)
    apply_changes(tmp_path, [Change("run.py", b"old\n", b"new\n")])
    assert ((tmp_path / "run.py").read_text(), (tmp_path / "run.py").stat().st_mode & 0o777) == ("new\n", 0o750)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_fix_that_cannot_be_written_is_shown_anyway(tmp_path, monkeypatch, options):
    commit(tmp_path, {"a.py": "edited meanwhile\n"})
    patch = Patch((Change("a.py", b"old\n", b"mended\n"),))
    found = Fix(patch.changes, patch.diff, Origin("search", ""), 0.9, ("test",), 1, True, ("pytest",))
    monkeypatch.setattr(command, "_repair", lambda *_: Report("fixed", fixes=(found,)))
    done = CliRunner().invoke(app, ["fix", str(tmp_path), "--apply", *options])
    assert "a.py changed during the repair" in str(done.exception)
    assert "+mended" in done.stdout
    assert "Written" not in done.stdout
