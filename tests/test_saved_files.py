"""The same bug gets the same fix, and every other byte is kept, however the files were saved or checked out."""

import codecs

import pytest

from index.git import git
from tests.projects import fix
from tests.repositories import commit

CODE = "# Who may enter\n\n\ndef is_adult(age):\n    if age is None:\n        return False\n    return age > 18\n"
TEST = (
    "from ages import is_adult\n\n\ndef test_ages():\n    assert is_adult(18) and is_adult(40) and not is_adult(17)\n"
)

SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed endings": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "Latin-1": lambda text: (
        f"# -*- coding: latin-1 -*-\n# Majorité\n{text}".replace("age)", "âge)")
        .replace(" age ", " âge ")
        .encode("latin-1")
    ),
    "accented names": lambda text: text.replace("is_adult", "est_âgé").replace("test_ages", "test_âges").encode(),
}


def repaired(checkout, path, *words):
    """Checks that the diff and `--apply` agree, and returns the file's bytes."""
    before = (checkout / path).read_bytes()
    status, report = fix("--apply", *words, cwd=checkout)
    assert (status, report["outcome"], report["sites"][0]["path"]) == (0, "fixed", path)
    after = (checkout / path).read_bytes()
    git(checkout, "apply", "--reverse", stdin=report["fixes"][0]["diff"].encode(errors="surrogateescape"))
    assert (checkout / path).read_bytes() == before
    return after


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_saved_in_other_ways(tmp_path, save):
    commit(tmp_path, {"ages.py": save(CODE), "test_ages.py": save(TEST)})
    assert repaired(tmp_path, "ages.py") == save(CODE.replace(">", ">="))


def test_paths_with_accents_and_spaces(tmp_path):
    checkout, path = tmp_path / "Mes données/le projet", "mon dossier/âges.py"
    commit(checkout, {path: CODE, "mon dossier/test_âges.py": TEST.replace("from ages", "from âges")})
    assert repaired(checkout, path) == CODE.replace(">", ">=").encode()


@pytest.mark.parametrize("kind", ["worktree", "shallow clone", "detached head", "autocrlf"])
def test_other_kinds_of_checkout(tmp_path, kind):
    origin, checkout = tmp_path / "origin", tmp_path / "checkout"
    commit(origin, {"README": "Ages\n"})
    commit(origin, {"ages.py": CODE, "test_ages.py": TEST})
    if kind == "worktree":
        git(origin, "worktree", "add", "-b", "topic", str(checkout))
    else:
        options = {"shallow clone": ["--depth=1"], "autocrlf": ["--config=core.autocrlf=true"]}.get(kind, [])
        git(tmp_path, "clone", *options, origin.as_uri(), str(checkout))
    if kind == "detached head":
        git(checkout, "checkout", "--detach")
    expected = (checkout / "ages.py").read_bytes().replace(b">", b">=")
    assert repaired(checkout, "ages.py") == expected
