import pytest

from bot.github.mirror import Mirror
from bot.repairs import carrying
from worker.contract.patch import Change
from worker.contract.report import Fix, Origin
from worker.contract.request import Request


@pytest.fixture
def carry(hosted, remote, tmp_path, monkeypatch):
    """Carries a fix from the checked-out merge to the head. Returns the head's changes, and the bytes tested again."""

    def run(pull, edit, verdict=True, configure=lambda checkout: None):
        mirror, base, retested = Mirror(tmp_path / "mirror", remote), hosted.git("rev-parse", "main"), []
        mirror.fetch_pull(remote.pull(pull.number))
        tested = mirror.merge(pull.head, base)

        def confirm(_checkout, _request, changes, _green):
            retested.extend(change.after for change in changes)
            return verdict

        monkeypatch.setattr(carrying, "confirm", confirm)
        with mirror.checkout(tested, tmp_path / "checkouts") as checkout:
            configure(checkout)
            changes = edit((checkout / "f").read_bytes())
            fix = Fix(tuple(changes), "", Origin("search", ""), 1, (), 1, True)
            return carrying.fix_at_head(mirror, checkout, Request(base=base), fix, tested, pull.head), retested

    return run


def replacing(old, new):
    return lambda before: [Change("f", before, before.replace(old, new))]


@pytest.mark.parametrize("verdict", [True, False])
def test_a_fix_that_merges_to_other_bytes_is_tested_again(hosted, carry, verdict):
    """Among repeated lines, git can merge an insertion to another place than the one that was tested."""
    hosted.commit({"f": "a\nb\nb\nb\nb\n"})
    pull = hosted.open_pull({"other": "x\n"})
    hosted.commit({"f": "a\nb\na\nb\nb\nb\n"})
    changes, retested = carry(pull, lambda before: [Change("f", before, b"a\nb\na\nb\na\nb\nb\n")], verdict)
    assert retested == [b"a\nb\na\nb\nb\na\nb\n"]
    assert changes == ([Change("f", b"a\nb\nb\nb\nb\n", b"a\nb\nb\na\nb\nb\n")] if verdict else None)


def test_added_deleted_and_executable_files_are_carried_past_a_base_that_moved(hosted, carry):
    hosted.commit({"f": "a\nb\nc\nd\n", "old/file": "x\n", "run.sh": "true\n"})
    pull = hosted.open_pull({"other": "x\n"})
    hosted.commit({"f": "top\na\nb\nc\nd\n"})
    rest = [Change("old/file", b"x\n", None), Change("old", None, b""), Change("run.sh", b"true\n", b"true\n", True)]
    changes, retested = carry(pull, lambda before: replacing(b"d", b"D")(before) + rest)
    assert (changes, retested) == ([Change("f", b"a\nb\nc\nd\n", b"a\nb\nc\nD\n"), *rest], [])


@pytest.mark.parametrize(
    ("on_base", "change"),
    [
        ({"g": "newer\n"}, Change("g", b"newer\n", None)),
        ({"h": "new\n"}, Change("h", b"new\n", b"fixed\n")),
        ({"g": None}, Change("g", None, b"again\n")),
        ({"g": None}, Change("g/inner", None, b"")),
        ({}, Change("ignored", b"built\n", b"fixed\n")),
    ],
)
def test_a_file_that_the_head_does_not_hold_as_it_was_tested_is_not_carried(hosted, carry, on_base, change):
    hosted.commit({"f": "", "g": "older\n"})
    pull = hosted.open_pull({"other": "x\n"})
    hosted.commit(on_base)
    assert carry(pull, lambda _: [change]) == (None, [])


@pytest.mark.parametrize(
    ("attributes", "committed"),
    [
        ("text=auto eol=lf", b"a\r\nbug\r\nc\r\n"),
        ("text", b"a\r\nbug\r\nc\r\n"),
        ("text eol=crlf", b"a\r\nbug\r\nc\r\n"),
        ("text eol=crlf", b"a\nbug\nc\n"),
        ("text eol=crlf", b"a\r\nbug\nc\r\nbug\r\nd\n"),
        ("text=auto", b"a\nbug\r\nc\n"),
        ("ident", b"$Id$\nbug\n"),
        ("ident text=auto eol=lf", b"$Id$\r\nbug\r\n"),
        ("working-tree-encoding=ISO-8859-1", "é\nbug\n".encode()),
        ("filter=unknown", b"a\nbug\n"),
    ],
)
def test_attributes_change_no_byte_that_the_fix_does_not(hosted, carry, attributes, committed):
    pull = hosted.open_pull({"f": committed, ".gitattributes": f"f {attributes}\n"})
    changes, retested = carry(pull, replacing(b"bug", b"fix"))
    assert changes == [Change("f", committed, committed.replace(b"bug", b"fix"))]
    assert bool(retested) == ("ident" in attributes), "only an expanded $Id$ differs from what was tested"


def test_a_new_file_is_tested_again_as_git_will_check_it_out(hosted, carry):
    pull = hosted.open_pull({"f": "", ".gitattributes": "new text eol=crlf\n"})
    added = [Change("new", None, b"a\n")]
    assert carry(pull, lambda _: added) == (added, [b"a\r\n"])


def test_a_file_whose_content_a_filter_supplies_is_not_committed(hosted, carry):
    pull = hosted.open_pull({"f": "a pointer\n", ".gitattributes": "f filter=lfs\n"})
    fetched = carry(pull, replacing(b"bug", b"fix"), configure=lambda checkout: (checkout / "f").write_text("bug\n"))
    assert fetched == (None, [])
