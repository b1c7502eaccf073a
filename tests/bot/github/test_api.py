import pickle
import time

import pytest

from bot.github import api
from bot.github.api import GitHubError
from bot.github.app import PUSHING, App, InstallationToken, NotGranted
from bot.github.remote import OwnCheckRun, Poster
from bot.github.settings import GitHubSettings
from examples.loopback.world import STRANGER
from index.errors import SargamError

BAD_GATEWAY = ({"message": "Bad Gateway"}, 502)


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(api.time, "sleep", waited.append)
    return waited


@pytest.mark.parametrize(
    ("response", "least", "most"),
    [
        (({"message": "Slow down"}, 403, {"Retry-After": "7"}), 7, 7),
        (({"message": "Slow down"}, 429), 60, 60),
        (({"message": "You have exceeded a secondary rate limit"}, 403), 60, 60),
        (({"message": "Failed", "errors": [{"message": "was submitted too quickly"}]}, 422), 60, 60),
        (
            ({"message": "Spent"}, 403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 3000}),
            1000,
            3001,
        ),
    ],
)
def test_a_throttled_write_waits_as_told_and_is_sent_again(github, hosted, remote, waits, response, least, most):
    pull = hosted.open_pull({"a": "b"})
    github.fail("POST .*/comments", response)
    Poster(remote, pull.number, github.bot).say("key", "Hello", None)
    assert len(pull.comments) == 1
    assert least <= max(waits) <= most


@pytest.mark.parametrize("lands", [True, False])
def test_a_write_that_answers_502_ends_up_made_once(github, hosted, remote, waits, lands):
    pull = hosted.open_pull({"a": "b"})
    for path in ("reviews", "comments", "check-runs"):
        github.fail(f"POST .*/{path}", BAD_GATEWAY, lands=lands)
    poster = Poster(remote, pull.number, github.bot)
    for _ in range(2):
        poster.review("key", pull.head, "A fix", [])
        poster.say("key", "Hello", None)
        OwnCheckRun(remote, pull.head, github.app["id"]).show("Title", "Summary", done=True, create=True)
    assert (len(pull.reviews), len(pull.comments), len(pull.own_checks())) == (1, 1, 1)


def test_our_marker_is_found_on_a_later_page_and_cannot_be_forged(github, hosted, remote):
    pull = hosted.open_pull({"a": "b"})
    hosted.installed = False
    for _ in range(101):
        pull.say("Hello\n\n<!-- sargam:key -->", STRANGER)
    hosted.installed = True
    for _ in range(2):
        Poster(remote, pull.number, github.bot).say("key", "Hello", None)
    assert len(pull.comments) == 102


def test_a_token_reaches_one_repository_and_cannot_push(github, github_settings, hosted, remote):
    other = github.create(f"{hosted.owner}/other")
    github.install(other)
    with pytest.raises(GitHubError, match="404"):
        remote.api.get(f"/repos/{other.name}")
    with pytest.raises(NotGranted):
        InstallationToken(App(github_settings), hosted.installation, hosted.id, PUSHING).repositories()


def test_a_token_is_renewed_before_it_expires(github, remote, monkeypatch):
    first, later = remote.auth.token, time.time() + 3400
    github.tokens[first].expires = 0
    with monkeypatch.context() as clock:
        clock.setattr("bot.github.app.time", type("Clock", (), {"time": lambda: later}))
        assert remote.auth.token != first
    assert remote.api.get(remote.path)["id"] == remote.repository.id


def test_an_error_holds_no_token(github, remote, waits):
    github.fail("POST", ("cut short", 200, {"Content-Encoding": "gzip"}))
    with pytest.raises(GitHubError, match="cannot reach") as caught:
        remote.api.post(f"{remote.path}/check-runs", {})
    assert remote.auth.token.encode() not in pickle.dumps(caught.value)
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("site", "url"),
    [
        ("https://github.com/", "https://api.github.com"),
        ("https://api.github.com", "https://api.github.com"),
        ("https://team.ghe.com", "https://api.team.ghe.com"),
        ("https://Git.example.com:8443/api/v3", "https://git.example.com:8443/api/v3"),
    ],
)
def test_the_api_is_found_from_the_site(site, url):
    assert GitHubSettings(github_url=site).api_url == url


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "SARGAM_APP_ID"),
        ({"app_id": 1}, "SARGAM_PRIVATE_KEY_FILE"),
        ({"app_id": 1, "private_key": "not a key"}, "private key cannot be read"),
        ({"app_id": 1, "private_key_file": "missing.pem"}, "cannot read missing.pem"),
    ],
)
def test_missing_credentials_are_named(values, message):
    with pytest.raises(SargamError, match=message):
        App(GitHubSettings(**values))
