import json
import re
import subprocess
import sys
from pathlib import Path

from bench.branches.collect import PROJECTS, likeliest_first
from bench.branches.rows import HALVES, Row, listing, read_rows
from tests.repositories import commit
from worker.replay.commits import candidates


def test_no_repository_is_in_both_halves_and_no_case_is_listed_twice():
    rows = [(half, row) for half in HALVES for row in read_rows(listing(half))]
    assert all(PROJECTS[row.repo]["half"] == half for half, row in rows)
    assert len({row.id for _, row in rows}) == len(rows) > 0
    assert all(re.fullmatch(r"[0-9a-f]{120}", row.base + row.head + row.fix) for _, row in rows)


def test_fixes_are_judged_by_kind_and_a_second_run_reads_the_saved_results(tmp_path):
    clone = tmp_path / "clones/shop"
    base = commit(clone, {"a.py": "A = 1\n"})
    head, fix = commit(clone, {"a.py": "A  = 2\n"}), commit(clone, {"a.py": "A = 2\n"})
    check = ["sh", "-c", "! grep '  ' a.py"]
    fixers = {
        "right": ("format", "s/  / /", []),
        "undoes": ("format", "s/  = 2/ = 1/", []),
        "stays-red": ("format", "s/=/= /", []),
        "nothing": ("format", "", []),
        "unread": ("lint", "s/  = 2/ = 1 + 1/", []),
        "breaks-a-test": ("lint", "s/  = 2/ = 3/", ["grep", "2", "a.py"]),
    }
    commits = ("python", base, head, fix, ["a.py"], check)
    rows = [
        Row(name, "x/shop", kind, *commits, ["sed", "-i", script, "a.py"], tests, [], [], "")
        for name, (kind, script, tests) in fixers.items()
    ]
    (tmp_path / "cases.jsonl").write_text("".join(row.as_line() for row in rows))
    words = [sys.executable, "-m", "bench.branches", "--by=fixer", f"--clones={clone.parent}"]
    words += [f"--cases={tmp_path}/cases.jsonl", f"--results={tmp_path}/results"]

    def table():
        return subprocess.run(words, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout

    first = table()
    assert "| format | 4 | 0 | 3 | 2 | 1 | 0 | 0 |" in first
    assert "| lint | 2 | 0 | 2 | 2 | 0 | 0 | 1 |" in first
    saved = tmp_path / "results/fixer/right.json"
    saved.write_text(json.dumps({**json.loads(saved.read_text()), "passing": False}))
    assert "| format | 4 | 0 | 3 | 1 | 0 | 0 | 0 |" in table()


def test_a_commit_that_follows_a_new_test_is_tried_first_whatever_its_subject(tmp_path):
    commit(tmp_path, {"a.py": "A = 1\n", "test_a.py": ""})
    commit(tmp_path, {"a.py": "A = 2\n"})
    commit(tmp_path, {"test_a.py": "def test_a():\n    assert A == 3\n"}, "Show the bug")
    fix = commit(tmp_path, {"a.py": "A = 3\n"}, "Count from three instead of two")
    commit(tmp_path, {"a.py": "A = 4\n"}, "Count from four instead of three")
    commits = likeliest_first(tmp_path, ["red-pr"], since=1970)
    assert commits[0].name == fix
    assert [case.fix for case in candidates(tmp_path, commits, kinds=["red-pr"])] == [fix]
