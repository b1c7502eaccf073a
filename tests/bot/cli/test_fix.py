import os
import signal
import subprocess
import time

import psutil
import pytest

from index.git import git
from tests.projects import AGES, BUGGY, FIXED, PYTEST, SARGAM, TESTS, fix, sargam
from tests.repositories import commit, write


def test_json_holds_a_diff_that_git_applies(tmp_path):
    commit(tmp_path, AGES)
    status, report = fix(cwd=tmp_path)
    assert (status, report["outcome"], report["failing"]) == (0, "fixed", ["test_ages.py::test_eighteen"])
    assert (report["sites"][0]["path"], report["sites"][0]["line"]) == ("ages.py", 2)
    assert report["fixes"][0]["stage"] == "search"
    assert 0 < report["stats"]["test_seconds"] < report["stats"]["seconds"]
    assert git(tmp_path, "status", "--porcelain", "--ignored") == ""
    git(tmp_path, "apply", stdin=report["fixes"][0]["diff"].encode())
    assert (tmp_path / "ages.py").read_text() == FIXED


def test_apply_repairs_uncommitted_work_in_a_package_called_worker(tmp_path):
    commit(tmp_path, {"src/bot.py": "raise SystemExit(9)\n", "src/index.py": "", "src/worker/__init__.py": ""})
    write(tmp_path, {"src/worker/ages.py": BUGGY, "test_ages.py": TESTS.replace("from ages", "from worker.ages")})
    done = sargam("fix", "--apply", "--", "pytest", "-q", cwd=tmp_path, PYTHONPATH="src")
    assert done.returncode == 0, done.stderr
    assert "+    return age >= 18" in done.stdout
    assert "test_ages.py::test_eighteen" in done.stdout
    assert (tmp_path / "src/worker/ages.py").read_text() == FIXED


def test_no_fix_exits_with_one_and_shows_the_suspect_lines(tmp_path):
    commit(tmp_path, {**AGES, "test_ages.py": TESTS + "\n\ndef test_never():\n    assert is_adult(1) == object()\n"})
    done = sargam("fix", "--budget", "8", cwd=tmp_path)
    assert done.returncode == 1
    assert "ages.py:2  return age > 18" in done.stdout


def test_a_passing_project_is_left_alone(tmp_path):
    commit(tmp_path, {**AGES, "ages.py": FIXED})
    status, report = fix(cwd=tmp_path)
    assert (status, report["outcome"], report["fixes"]) == (0, "passing", [])


def test_the_sandbox_can_be_waived_without_touching_the_tree(tmp_path):
    commit(tmp_path, AGES)
    assert fix("--no-sandbox", cwd=tmp_path)[1]["outcome"] == "fixed"
    assert git(tmp_path, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("files", "words", "cause"),
    [
        (None, [], "not in a git repository"),
        ({}, [], "has no commits"),
        ({"ages.py": BUGGY}, [], "found no tests"),
        (AGES, ["--", PYTEST[0], "-S", "-m", "pytest"], "has no pytest"),
        (AGES, ["--", "no-such-program"], "cannot be run"),
        (AGES, ["--", "pytest", "--no-such-option"], "--no-such-option"),
        (AGES, ["--at", "ages.py"], "FILE:LINE"),
        (AGES, ["--at", "ages.py:99"], "has no line 99"),
        (AGES, ["--at", "test_ages.py:1"], "is a test"),
        (AGES, ["--base", "nowhere"], "'nowhere' is no commit"),
        (AGES, ["--target", "test_ages.py::test_none"], "no test is called"),
        (AGES, ["--budget", "0"], "--budget"),
    ],
)
def test_bad_input_gets_one_line_and_status_two(tmp_path, files, words, cause):
    if files:
        commit(tmp_path, files)
    elif files is not None:
        git(tmp_path, "init", "-q")
    done = sargam("fix", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert cause in line


def test_an_unwritable_home_is_an_error_in_json_too(tmp_path):
    commit(tmp_path, AGES)
    status, report = fix(cwd=tmp_path, SARGAM_HOME=str(tmp_path / "ages.py/home"))
    assert (status, report["outcome"]) == (2, "error")
    assert "SARGAM_HOME" in report["error"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["interrupt", "kill"])
def test_a_repair_that_is_ended_leaves_no_process_and_no_scratch_folder(tmp_path, ending):
    mark = f"27182.{ending:d}{os.getpid()}"

    def sleepers():
        return [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]

    slow = f"import subprocess\ndef test_slow(): subprocess.run(['sleep', '{mark}'])\n"
    commit(tmp_path / "project", {"test_slow.py": slow})
    (scratch := tmp_path / "scratch").mkdir()
    command = [SARGAM, "fix", tmp_path / "project", "--", *PYTEST]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE) as process:
        while not (started := sleepers()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(ending)
        assert b"Traceback" not in process.communicate()[1]
    if ending == signal.SIGKILL:
        # What it could not remove, the next one does.
        assert not psutil.wait_procs(started, 10)[1]
        fix("--", "true", cwd=tmp_path / "project", TMPDIR=str(scratch))
    else:
        assert process.returncode == 130
    assert not sleepers()
    assert not list(scratch.iterdir())
