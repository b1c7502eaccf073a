import random

import pytest

from bot.github.remote import Poster
from bot.reviews.edits import lines_of
from bot.reviews.suggestions import in_diff, in_thread
from worker.contract.patch import Change

PLAIN = [b"x = 1", b"", b"", b"    return y", b"\ttab", b"```", b"````suggestion", b"~~~", b"  ", b"@@ -1 +1,99 @@"]
PLAIN += ["é = '𝄞'".encode(), b"-- dashes", b"++ pluses", b"> quote", b"<!-- open", b"trailing  ", b"@team \\"]
AWKWARD = [b"crlf\r", b"latin \xe9", b"form\x0cfeed", b"\xef\xbb\xbfbom", b"nul\x00", "line\u2028break".encode()]
WHOLE = {"a.py": "@@ -0,0 +1,4 @@\n+a\n+b\n+c\n+d"}
TWO_TYPOS = "@@ -1,4 +1,4 @@\n-1\n+a\n b\n-3\n+c\n d"


def random_line(chance, awkward):
    if awkward and chance.random() < 0.1:
        return chance.choice(AWKWARD) + b"\n"
    return (chance.choice(PLAIN) if chance.random() < 0.6 else b"line %d" % chance.randrange(999)) + b"\n"


def edited(chance, content, awkward, near=None):
    lines = lines_of(content)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at = chance.randint(0, len(lines)) if near is None else max(0, chance.choice(near) + chance.randint(-2, 2))
        lines[at : at + chance.randint(0, 2)] = [random_line(chance, awkward) for _ in range(chance.randint(0, 2))]
    return b"".join(lines).removesuffix(b"\n" if awkward and chance.random() < 0.3 else b"")


def test_every_review_is_accepted_and_applies_to_exactly_the_tested_bytes(github, hosted, remote):
    chance = random.Random(4)
    awkward = {f"dir é/f{number}.py": number % 3 == 0 for number in range(12)}
    suggested = refused = 0
    for _ in range(6):
        base = {
            path: b"".join(random_line(chance, odd) for _ in range(chance.randint(1, 40)))
            for path, odd in awkward.items()
        }
        hosted.commit(base)
        head = {path: edited(chance, content, awkward[path]) for path, content in base.items()}
        pull = hosted.open_pull(head)
        patches, poster, expected = remote.patches(pull.number), Poster(remote, pull.number, github.bot), dict(head)
        for number, (path, content) in enumerate(head.items()):
            near = [line for hunk in pull.hunks(path) for line in hunk] if number % 4 else None
            change = Change(path, content, edited(chance, content, awkward[path], near or None))
            if parts := in_diff([change], patches):
                poster.review(str(number), pull.head, "A fix", [part.as_comment() for part in parts])
                expected[path] = change.after
            suggested, refused = suggested + bool(parts), refused + (not parts)
        pull.apply_suggestions()
        assert {path: hosted.read(pull.head, path) for path in head} == expected
    assert not github.violations
    assert suggested > 25
    assert refused > 10


@pytest.mark.parametrize(
    ("after", "lines", "text"),
    [
        (b"a\nB\nc\nd\n", range(1, 2), "B\n"),
        (b"a\nc\nd\n", range(1, 2), ""),
        (b"a\nb\nnew\nc\nd\n", range(1, 2), "b\nnew\n"),
        (b"new\na\nb\nc\nd\n", range(1), "new\na\n"),
        (b"A\nb\nc\nD\n", range(4), "A\nb\nc\nD\n"),
        (b"a\n\nc\nd\n", range(2), "a\n\n"),
    ],
)
def test_each_kind_of_edit_becomes_one_small_suggestion(after, lines, text):
    [suggestion] = in_diff([Change("a.py", b"a\nb\nc\nd\n", after)], WHOLE)
    assert (suggestion.lines, suggestion.text) == (lines, text)


@pytest.mark.parametrize(
    ("before", "after", "patch"),
    [
        (b"a\r\nb\r\n", b"a\r\nB\r\n", "@@ -0,0 +1,2 @@\n+a\r\n+b\r"),
        (b"a\nb", b"a\nB", "@@ -0,0 +1,2 @@\n+a\n+b\n\\ No newline at end of file"),
        (b"a\nb\nc\n", b"a\nb\nC\n", "@@ -1 +1 @@\n-1\n+a"),
        (b"a\nb\nc\n", b"A\nB\nC\n", "@@ -1 +1 @@\n-1\n+a\n@@ -3 +3 @@\n-3\n+c"),
        (b"a\nb\nc\n", b"A\nb\nC\n", "@@ -1 +1 @@\n-1\n+a"),
        (b"a\n", b"A\n", ""),
        (b"a\n", None, "@@ -0,0 +1 @@\n+a"),
    ],
    ids=["crlf", "unterminated", "outside", "across hunks", "partly outside", "no patch", "deleted"],
)
def test_nothing_is_suggested_where_github_cannot_take_all_of_it(before, after, patch):
    assert in_diff([Change("a.py", before, after)], {"a.py": patch}) == []


@pytest.mark.parametrize(
    ("after", "parts"),
    [
        (b"A\nb\nC\nd\n", [(range(1), "A\n"), (range(2, 3), "C\n")]),
        (b"a\nB\nd\n", [(range(1, 2), "B\n"), (range(2, 3), "")]),
    ],
)
def test_no_suggestion_holds_a_deleted_line(after, parts):
    found = in_diff([Change("a.py", b"a\nb\nc\nd\n", after)], {"a.py": TWO_TYPOS})
    assert [(each.lines, each.text) for each in found] == parts


def test_a_reply_replaces_the_whole_of_its_thread_and_nothing_else():
    changes = [Change("a.py", b"a\nb\nc\nd\n", b"a\nb\nC\nmore\nd\n")]
    assert in_thread(changes, "a.py", range(1, 3), WHOLE["a.py"]).text == "b\nC\nmore\n"
    assert in_thread(changes, "a.py", range(2), WHOLE["a.py"]) is None
    assert in_thread(changes, "b.py", range(1, 3), WHOLE["a.py"]) is None
    assert in_thread(changes, "a.py", range(1, 3), TWO_TYPOS) is None
