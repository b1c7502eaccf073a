"""The other tests are worth only as much as the loopback GitHub is strict."""

import pytest
import requests

from bot.github.api import API_VERSION, GitHubError
from examples.loopback.schemas import check, complete

LINES = "".join(f"{number}\n" for number in range(1, 31))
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
