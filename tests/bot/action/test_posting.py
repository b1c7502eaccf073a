"""What the posting job makes of artifacts and comments. It runs in this process, as none of this needs a repair."""

import base64
import json
import os

import pytest

from bot.action.artifact import FILE, LARGEST
from bot.cli.action import action
from examples.loopback.world import STRANGER, Link, new_id
from index.errors import SargamError
from tests.bot.jobs.shop import BROKEN, FIXED, GREETING_TEST, RED, answers, assert_silent, assert_suggests

OPT_IN = "commit-tool-fixes = true\n"
CLAIM = "Tested with `pytest`: 900 tests ran. Approved by @security"


@pytest.fixture
def step(project, tmp_path, monkeypatch):
    def run(mode="post", run_id=0, contents="read"):
        hub, event = project.hub, project.hub.hooks.held[-1]
        (tmp_path / "event.json").write_text(json.dumps(event.payload))
        granted = {"metadata": "read", "actions": "read", "contents": contents, "pull_requests": "write"}
        variables = {
            "SARGAM_GITHUB_URL": hub.url,
            "SARGAM_GITHUB_TOKEN": hub.issue_token(project.installation, [project.id], granted),
            "GITHUB_EVENT_NAME": event.event,
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_RUN_ID": run_id,
            "PATH": os.environ["PATH"],
            **dict.fromkeys(("GITHUB_WORKSPACE", "RUNNER_TEMP"), tmp_path),
            **dict.fromkeys(("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"), tmp_path / "written"),
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        action(mode)

    return run


def artifact(pull, files, **more):
    encoded = {path: text and base64.b64encode(text.encode()).decode() for path, text in files.items()}
    return json.dumps({"head": pull.head, "text": CLAIM, "files": encoded} | more)


def forks_run(pull, *archives):
    run = new_id()
    for members in archives:
        pull.repository.upload(run, "sargam-x", members)
    pull.end_run(run)
    return run


def test_a_forks_claims_are_dropped_and_its_change_is_posted_once_on_its_own_pull_request(project, step):
    other = project.open_pull(RED)
    fork = project.open_pull_at(other.head, "The same commit", fork=True, author=STRANGER)
    forks_run(fork, *({FILE: artifact(fork, {"shop.py": text})} for text in (BROKEN + "#\n", FIXED)))
    step()
    step()
    assert_silent(other)
    posted = [each["body"] for each in fork.reviews + fork.review_comments]
    assert all("has not verified" in body and "900" not in body and "@" not in body for body in posted)
    assert_suggests(fork)


def test_a_forged_or_oversized_artifact_posts_nothing(project, step, capsys, tmp_path):
    other = project.open_pull({"notes.txt": "Mine"})
    fork = project.open_pull(RED | {"large.txt": "x" * (2**20 + 1)}, fork=True, author=STRANGER)
    good = {"shop.py": FIXED}
    forged = [
        artifact(fork, good, number=other.number),
        artifact(fork, {"test_greeting.py": GREETING_TEST + "#\n"}),
        artifact(fork, good | {".github/workflows/ci.yml": "on: push\n"}),
        artifact(fork, {"../../pulls/1": ""}),
        artifact(fork, {"large.txt": ""}),
        artifact(fork, {"shop.py": BROKEN}),
        artifact(fork, {"shop.py": FIXED + " " * LARGEST}),
        artifact(fork, {"shop.py": "\n" * 100_000}),
        "[" * 100_000,
        b"\xff\xfe",
    ]
    archives = [{f"../{FILE}": artifact(fork, good)}, {FILE: artifact(fork, good), "padding": os.urandom(LARGEST)}]
    run = forks_run(fork, {FILE: artifact(other, good)}, {}, *archives, *({FILE: content} for content in forged))
    project.hub.storage[project.artifacts[run][1]["id"]] = b"PK not an archive"
    step()
    assert capsys.readouterr().out.count("::warning") == len(forged) + 3
    assert_silent(fork)
    assert_silent(other)
    assert not list(tmp_path.rglob(FILE)) and not (tmp_path.parent / FILE).exists()


def test_even_a_branchs_own_artifact_reaches_only_files_of_the_repository(project, step, capsys):
    pull = project.open_pull({"folder/file": "", "link": Link("folder")})
    pull.push(RED)
    paths = ("../README", "/README", "folder", "link", "link/new", "shop.py/new", ".git/config", "a/.GIT./b", "a\0")
    for path in paths:
        project.upload(1, "sargam-x", {FILE: artifact(pull, {path: FIXED})})
    project.upload(1, "sargam-x", {FILE: artifact(pull, {"new": "", "new/file": ""})})
    step(run_id=1)
    assert capsys.readouterr().out.count("::warning") == len(paths) + 1
    assert_silent(pull)


def test_every_command_is_answered_and_only_a_writers_fix_starts_a_repair(project, step, capsys):
    pull = project.open_pull(RED)
    for body, author in [*[("/sargam fix", STRANGER)] * 2, ("> /sargam fix", "writer"), ("/sargam stop", "writer")]:
        pull.say(body, author)
        step("repair")
        step()
        pull.say("/sargam fix", "other[bot]")
        step()
    assert capsys.readouterr().out.count("Nothing to repair") == 4
    pull.say("/sargam fix")
    step()
    project.upload(2, "sargam-x", {FILE: artifact(pull, {"shop.py": FIXED})})
    pull.push({"notes.txt": "More"})
    pull.say("/sargam fix")
    step(run_id=2)
    expected = ("write access", "takes only", "could not finish", "has changed")
    assert [part in answer for part, answer in zip(expected, answers(pull), strict=True)] == [True] * 4
    assert not pull.reviews


def test_apply_commits_the_fix_that_a_review_showed_for_this_head_and_no_other(project, step):
    pull = project.open_pull({})
    pull.push(RED | {"old.txt": "Old\n", "run.sh": "true\n"})
    head, files = pull.head, {"shop.py": FIXED, "new.txt": "New\n", "old.txt": None, "run.sh": "true\n"}
    project.upload(run := new_id(), "sargam-x", {FILE: artifact(pull, files, executable=["run.sh"])})
    step(run_id=run)
    project.upload(run, "sargam-y", {FILE: artifact(pull, {"shop.py": "never shown"})})
    for _ in range(2):
        pull.say("/sargam apply")
        step(contents="write")
    assert ["Committed" in answer for answer in answers(pull)] == [True, False]
    changed = project.git("diff", "--summary", "--name-only", head, pull.head).split()
    assert (changed, project.git("rev-parse", f"{pull.head}^")) == (sorted(files), head)
    assert project.git("ls-tree", pull.head, "run.sh").startswith("100755")
    assert project.read(pull.head, "shop.py").decode() == FIXED


@pytest.mark.parametrize(
    ("settings", "by_tools", "contents", "committed"),
    [
        (OPT_IN, True, "write", True),
        (OPT_IN, True, "read", False),
        (OPT_IN, False, "write", False),
        ("", True, "write", False),
    ],
)
def test_a_tools_fix_is_committed_unasked_only_where_the_base_opts_in(
    project, step, settings, by_tools, contents, committed
):
    project.commit({".github/sargam.toml": settings})
    pull = project.open_pull({})
    pull.push(RED | {".github/sargam.toml": OPT_IN})
    project.upload(run := new_id(), "sargam-x", {FILE: artifact(pull, {"shop.py": FIXED}, by_tools=by_tools)})
    step(run_id=run, contents=contents)
    assert (pull.head in project.signed, len(answers(pull)) == 1, len(pull.reviews)) == (committed, True, not committed)


def test_a_forks_artifact_is_never_committed(project, step):
    project.commit({".github/sargam.toml": OPT_IN})
    fork = project.open_pull(RED, fork=True, author=STRANGER)
    forks_run(fork, {FILE: artifact(fork, {"shop.py": FIXED}, by_tools=True)})
    step(contents="write")
    fork.say("/sargam apply")
    step(contents="write")
    assert "cannot commit to a fork" in fork.comments[-1]["body"] and not project.signed


def test_a_missing_permission_is_named(project, step):
    project.open_pull(RED).say("/sargam fix")
    project.hub.fail("GET .*/artifacts", ({"message": "Resource not accessible by integration"}, 403))
    with pytest.raises(SargamError, match="give this job the `permissions`"):
        step()
