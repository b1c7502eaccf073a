"""Signing a person in through the App, to learn which of its repositories they may read."""

from urllib.parse import urlencode

import requests
from github import Auth

from bot.github.api import TIMEOUT, Api, GitHubError
from bot.github.settings import GitHubSettings


def authorisation_url(settings: GitHubSettings, state: str) -> str:
    """GitHub comes back to the App's first callback URL."""
    return f"{settings.github_url}/login/oauth/authorize?{urlencode({'client_id': settings.client_id, 'state': state})}"


def identify(settings: GitHubSettings, code: str) -> tuple[str, list[int]]:
    """Their login and those repositories' ids. Their token is not kept."""
    assert settings.client_secret
    form = {"client_id": settings.client_id, "client_secret": settings.client_secret.get_secret_value(), "code": code}
    url = f"{settings.github_url}/login/oauth/access_token"
    try:
        granted = requests.post(url, form, headers={"Accept": "application/json"}, timeout=TIMEOUT).json()
    except requests.RequestException as error:
        raise GitHubError(f"cannot reach {settings.github_url} ({type(error).__name__})") from None
    # A refusal comes with the status 200.
    if "access_token" not in granted:
        raise GitHubError(f"GitHub refused the sign-in ({granted.get('error')})")
    api = Api(settings.api_url, Auth.Token(granted["access_token"]))
    readable = [
        repository["id"]
        for installation in api.pages("/user/installations", "installations")
        for repository in api.pages(f"/user/installations/{installation['id']}/repositories", "repositories")
    ]
    return api.get("/user")["login"], readable
