import os
import random

import pytest

from bot.cli.apply import apply_changes
from index.git import git
from tests.repositories import commit
from worker.contract.patch import Change, Patch

NAMES = ["a.py", "b c.txt", "deep/er/é.md", 'odd"name', "run.sh"]
CONTENTS = [None, None, b"", b"one\n", b"one\r\ntwo\r\n", b"one\ntwo", b"\xef\xbb\xbfcaf\xe9\n"]


def drawn(chance, files):
    changes = (Change(name, files.get(name), chance.choice(CONTENTS)) for name in chance.sample(NAMES, 4))
    changes = (Change(c.path, c.before, c.after, c.after is not None and chance.random() < 0.2) for c in changes)
    return Patch().then(Patch(tuple(changes)))


def state(root):
    return {
        name: ((root / name).read_bytes(), os.access(root / name, os.X_OK)) for name in NAMES if (root / name).exists()
    }


@pytest.mark.parametrize("seed", range(25))
def test_git_and_we_write_the_same_files_for_any_patch(tmp_path, seed):
    chance = random.Random(seed)
    files = {name: content for name in NAMES if (content := chance.choice(CONTENTS)) is not None}
    first = drawn(chance, files)
    patch = first.then(drawn(chance, {**files, **first.files}))
    for way in ("git", "ours"):
        commit(tmp_path / way, files)
    git(tmp_path / "git", "apply", "--allow-empty", stdin=os.fsencode(patch.diff))
    apply_changes(tmp_path / "ours", patch.changes)
    assert state(tmp_path / "git") == state(tmp_path / "ours")
    expected = {name: content for name, content in {**files, **patch.files}.items() if content is not None}
    assert {name: content for name, (content, _) in state(tmp_path / "ours").items()} == expected
