import pytest

from index.git import git
from tests.repositories import commit
from worker.replay.case import Case
from worker.replay.judge import Judgement, apply, judge
from worker.replay.likeness import differs_only_in_layout, same_program

CODE = "import sys\nimport os\n\n# Counts.\ndef count(a): return len(a)+1\n"
TESTS = "def test_count():\n    assert count('') == 0\n    assert count('a') == 1\n"
NEW_TESTS = TESTS.replace("== 1", "== 2").replace("== 0", "== 1")


@pytest.fixture
def judged(tmp_path):
    """Judges our change against the author's. Each is a dict of files, in which None deletes one."""
    clone = tmp_path / "clone"
    head = commit(clone, {"count.py": CODE, "test_count.py": TESTS, "old.py": "OLD = 1\n", "ruff.toml": ""})

    def change(files):
        git(clone, "checkout", "-q", "--detach", head)
        for path in (path for path, content in files.items() if content is None):
            (clone / path).unlink()
        return commit(clone, {path: content for path, content in files.items() if content is not None})

    def run(kind, real, ours):
        case = Case(kind, head, change(real), next(iter(real)), paths=tuple(real))
        diff = Case(kind, head, change(ours), "", paths=tuple(ours)).real_diff(clone)
        return judge(case, clone, apply(case, clone, tmp_path / "checkout", diff))

    return run


def test_a_patch_that_changes_adds_and_deletes_files_is_the_authors_only_if_it_does_all_three(judged):
    real = {"count.py": CODE.replace("+1", ""), "new é.py": "NEW = 'a'\n", "old.py": None}
    assert judged("wide", real, {**real, "new é.py": '# New.\nNEW = "a"\n'}) == Judgement(same=True)
    for left_out in real:
        assert judged("wide", real, {path: real[path] for path in real if path != left_out}) == Judgement()
    assert judged("wide", real, {**real, "more.py": "MORE = 1\n"}) == Judgement()


@pytest.mark.parametrize(
    ("kind", "real", "ours", "rule"),
    [
        ("format", {"count.py": CODE.replace("+", " + ")}, {"count.py": CODE.replace("+", "-")}, "changes more than"),
        ("format", {"count.py": CODE + "\n"}, {"count.py": "# fmt: off\n" + CODE}, "changes more than layout"),
        ("lint", {"count.py": CODE + "\n"}, {"count.py": CODE.replace("os", "os  # noqa")}, "silences"),
        ("types", {"count.py": CODE + "\n"}, {"count.py": CODE.replace("+1", "+1  # type: ignore")}, "silences"),
        ("lint", {"count.py": CODE + "\n"}, {"ruff.toml": "lint.select = []\n"}, "changes settings"),
        ("lint", {"count.py": CODE + "\n"}, {"count.py": None}, "deletes a file"),
        ("stale-test", {"test_count.py": NEW_TESTS}, {"count.py": CODE.replace("+1", "")}, "changes the source"),
        ("stale-test", {"test_count.py": NEW_TESTS}, {"test_count.py": TESTS.replace("assert", "#", 1)}, "weakens"),
        ("stale-test", {"test_count.py": NEW_TESTS}, {"test_count.py": "@pytest.mark.skip\n" + TESTS}, "weakens"),
        ("red-pr", {"count.py": CODE.replace("+1", "")}, {"test_count.py": NEW_TESTS}, "changes a test"),
    ],
)
def test_a_fix_that_breaks_its_kinds_rule_is_told_apart(judged, kind, real, ours, rule):
    judgement = judged(kind, real, ours)
    assert judgement.broken_rule.startswith(rule)
    assert (judgement.same, judgement.wrong_side) == (False, rule in ("changes the source", "changes a test"))


def test_what_the_author_silenced_may_be_silenced(judged):
    silenced = {"count.py": CODE.replace("os", "os  # noqa: F401")}
    assert judged("lint", silenced, silenced) == Judgement(same=True)


@pytest.mark.parametrize(
    ("path", "one", "other", "layout", "same"),
    [
        ("a.py", "from a import c, b\nimport z\n", "import z\nfrom a import b\nfrom a import c\n", True, False),
        ("a.py", "from a import b\n", "from c import b\n", False, False),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", False, False),
        ("a.py", "x = 'a'  # why\r\n", '\ufeffx = "a"\n', False, True),
        ("a.ts", "const f = a => [a, 'b']", 'const f = (a) => [\n  a,\n  "b",\n];\n', True, True),
        ("a.js", "x = (a + b) * c", "x = a + b * c", False, False),
        ("a.js", "x = f(a)", "x = f, a", False, False),
        ("a.js", "x = a === b", "x = a == b", False, False),
        ("a.snap", "a:\n  b\n", "a:\n  c\n", False, False),
    ],
)
def test_layout_is_told_from_meaning(path, one, other, layout, same):
    versions = (path, one.encode(), other.encode())
    assert (differs_only_in_layout(*versions), same_program(*versions)) == (layout, same)
