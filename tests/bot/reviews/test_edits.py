import pytest

from bot.reviews.edits import fingerprint, follow, replay, state_of
from worker.contract.patch import Change

BEFORE = b"a\nb\nc\nd\n"


@pytest.mark.parametrize("after", [b"a\nb\nC\nd\n", b"a\nb\nnew\nc\nd\n", b"a\nb\nd\n", b"a\nb\nc\n", BEFORE + b"e\n"])
def test_an_offer_is_followed_through_unrelated_changes(after):
    change = Change("f", BEFORE, after)
    assert state_of([change], {"f": b"top\n" + BEFORE}) == "offered"
    assert state_of([change], {"f": b"top\n" + after}) == "applied"
    assert state_of([change], {"f": b"a\nb\nother\nlines\n"}) == "changed"
    assert replay(change, b"top\n" + BEFORE).after == b"top\n" + after
    assert fingerprint([change]) == fingerprint([Change("f", b"top\n" + BEFORE, b"top\n" + after)])


def test_half_of_a_fix_counts_as_changed():
    assert state_of([Change("f", BEFORE, b"A\nb\nc\nD\n")], {"f": b"A\nb\nc\nd\n"}) == "changed"


def test_an_edit_is_not_replayed_on_lines_that_differ():
    assert replay(Change("f", BEFORE, b"a\nB\nc\nd\n"), b"a\nother\nc\nd\n") is None


def test_lines_are_lost_once_something_comes_between_them():
    assert follow(range(1, 3), BEFORE, b"top\n" + BEFORE) == range(2, 4)
    assert follow(range(1, 3), BEFORE, b"a\nb\nnew\nc\nd\n") is None


def test_the_same_line_inserted_elsewhere_is_another_fix():
    here, there = Change("f", BEFORE, b"a\nx\nb\nc\nd\n"), Change("f", BEFORE, b"a\nb\nc\nx\nd\n")
    assert fingerprint([here]) != fingerprint([there])


def test_added_deleted_and_executable_files_count_towards_an_offers_state():
    changes = [Change("new", None, b""), Change("old", b"a\n", None), Change("run", b"a\n", b"a\n", executable=True)]
    fixed = {"new": b"", "old": None, "run": b"a\n"}
    assert state_of(changes, {"new": None, "old": b"a\n", "run": b"a\n"}) == "offered"
    assert state_of(changes, fixed, {"run"}) == "applied"
    assert state_of(changes, fixed) == state_of(changes, fixed | {"old": b""}, {"run"}) == "changed"


def test_emptying_deleting_and_making_executable_are_different_fixes():
    changes = [Change("f", b"a\n", b""), Change("f", b"a\n", None), Change("f", b"a\n", b"", executable=True)]
    assert len({fingerprint([change]) for change in changes}) == 3
