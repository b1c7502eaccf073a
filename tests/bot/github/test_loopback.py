"""The other tests are worth only as much as the loopback GitHub is strict."""

import pytest
import requests

from bot.github.api import API_VERSION, GitHubError
from examples.loopback.schemas import check, complete

LINES = "".join(f"{number}\n" for number in range(1, 31))
DONE = {"status": "completed", "conclusion": "neutral"}
BUTTON = {"label": "A", "description": "B", "identifier": "c"}
GOOD = {"path": "f", "line": 2, "side": "RIGHT", "body": "Hello"}


@pytest.mark.parametrize(
    "fault",
    [
        {"comments": [GOOD, GOOD | {"line": 15}]},
        {"comments": [GOOD | {"line": 29, "start_line": 2, "start_side": "RIGHT"}]},
        {"comments": [GOOD | {"start_line": 2, "start_side": "RIGHT"}]},
        {"comments": [GOOD | {"line": -1}]},
        {"comments": [GOOD | {"line": "2"}]},
        {"comments": [GOOD | {"side": "UP"}]},
        {"comments": [GOOD | {"path": "README"}]},
        {"comments": [GOOD | {"subject_type": "file"}]},
        {"body": "x" * 70_000},
        {"commit_id": "0123abc"},
        {"event": "PENDING"},
    ],
)
def test_one_fault_rejects_a_whole_review(hosted, remote, fault):
    hosted.commit({"f": LINES})
    pull = hosted.open_pull({"f": f"first\n{LINES}last\n"})
    review = {"event": "COMMENT", "commit_id": pull.head, "body": "Hello", "comments": [GOOD]}
    with pytest.raises(GitHubError, match="422"):
        remote.api.post(f"{remote.path}/pulls/1/reviews", review | fault)
    assert (pull.reviews, pull.review_comments) == ([], [])
    assert remote.api.post(f"{remote.path}/pulls/1/reviews", review)["id"]


@pytest.mark.parametrize("head", ["a\nB\nc\nD\n", "a\nB\nd\nE\n", "a\nc\nd\ne\n"])
def test_a_suggestion_whose_range_holds_a_deleted_line_cannot_be_applied(hosted, head):
    hosted.commit({"f": "a\nb\nc\nd\n"})
    pull = hosted.open_pull({"f": head})
    pull.say_at("f", 4, "```suggestion\nnew\n```", start_line=1)
    with pytest.raises(ValueError, match="deleted lines"):
        pull.apply_suggestions()


@pytest.mark.parametrize(
    "change",
    [{"status": "in_progress"}, DONE | {"actions": [BUTTON] * 4}, DONE | {"actions": [BUTTON | {"label": "x" * 21}]}],
)
def test_a_check_run_keeps_to_githubs_limits(remote, change):
    output = {"output": {"title": "A", "summary": "B"}}
    run = remote.api.post(f"{remote.path}/check-runs", {"name": "A", "head_sha": "0" * 40} | DONE | output)
    with pytest.raises(GitHubError, match="422"):
        remote.api.patch(f"{remote.path}/check-runs/{run['id']}", change | output)
    assert remote.api.patch(f"{remote.path}/check-runs/{run['id']}", DONE | output | {"actions": [BUTTON]})


def test_tokens_expire_and_carry_only_their_permissions(github, hosted):
    token = github.issue_token(hosted.installation, None, {"metadata": "read"})

    def status(path):
        headers = {"Authorization": f"token {token}", "X-GitHub-Api-Version": API_VERSION}
        return requests.get(f"{github.url}/api/v3/repos/{hosted.name}{path}", headers=headers).status_code

    assert (status(""), status("/pulls")) == (200, 403)
    github.tokens[token].expires = 0
    assert status("") == 401


def test_large_diffs_and_forks_are_withheld_as_on_github(github, hosted, remote):
    pull = hosted.open_pull({"big": "x\n" * 21_000, "binary": b"\0"}, fork=True)
    headers = {"Authorization": f"token {remote.auth.token}", "X-GitHub-Api-Version": API_VERSION}
    assert requests.get(pull.url, headers=headers | {"Accept": "application/vnd.github.diff"}).status_code == 406
    assert remote.patches(pull.number) == {"big": "", "binary": ""}
    assert remote.api.get(f"{remote.path}/commits/{pull.head}/pulls") == []
    assert requests.get(f"{github.storage_url}/1", headers=headers).status_code == 401


def test_payloads_must_meet_the_published_schemas():
    with pytest.raises(ValueError, match="state"):
        complete("WebhookStatus", {"state": "broken"})
    with pytest.raises(ValueError, match="has no"):
        complete("WebhookStatus", {"action": "completed"})
    with pytest.raises(ValueError, match="required"):
        check("WebhookStatus", {})
