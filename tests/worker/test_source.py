import os
import random

from index.git import git
from index.parsing.source import Edit, Source
from tests.repositories import commit, write
from worker.contract.patch import Change, unified

SAVINGS = (("utf-8", ""), ("utf-8-sig", ""), ("latin-1", "# coding: latin-1"))
PATHS = ("a.py", "a b/c.py", "é.py", 'say "x".py', "tab\t.py")


def test_an_edit_keeps_all_other_bytes_and_its_diff_applies(tmp_path):
    commit(tmp_path, {})
    chance = random.Random(1)
    for _ in range(120):
        (encoding, header), ending = chance.choice(SAVINGS), chance.choice(["\n", "\r\n"])
        last = chance.choice([ending, ""])
        lines = [header, *(chance.choice(["x = 'é'", "\ty = 1", "-- z", "\f"]) for _ in range(chance.randint(2, 9)))]
        first = chance.randint(3, len(lines) + 1)
        edit = Edit(first, chance.randint(first, len(lines) + 1), ("new = 'ü'",) * chance.randint(0, 2))
        edited = [*lines[: edit.first - 1], *edit.lines, *lines[edit.stop - 1 :]]
        before, after = ((ending.join(each) + last).encode(encoding) for each in (lines, edited))
        path = chance.choice(PATHS)

        assert Source(path, before).apply([edit]) == after
        if after != before:
            write(tmp_path, {path: before})
            git(tmp_path, "apply", stdin=os.fsencode(unified([Change(path, before, after)])))
            assert (tmp_path / path).read_bytes() == after


def test_what_python_could_not_decode_is_no_source():
    assert Source.decode("a.py", b"x = 1\ny = 2\nz = '\xff'\n") is None
