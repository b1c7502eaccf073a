"""Acting as the App: its key, its installations and their short-lived tokens."""

import time
from datetime import datetime
from functools import cached_property
from typing import Any

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from github import Auth

from bot.github.api import ATTEMPTS, Api, GitHubError
from bot.github.payloads import Repository
from bot.github.settings import GitHubSettings
from index.errors import SargamError

READING = {"contents": "read", "pull_requests": "read"}
REVIEWING = {"actions": "read", "checks": "write", "contents": "read", "pull_requests": "write"}
PUSHING = {"contents": "write"}


class NotGranted(SargamError):
    """The installation is gone, or lacks the repository or the permission."""


class App:
    def __init__(self, settings: GitHubSettings) -> None:
        if settings.app_id is None:
            raise SargamError("there is no GitHub App yet; run `sargam setup`, or set SARGAM_APP_ID to your App's id")
        self.id = settings.app_id
        self.settings = settings
        try:
            # Read once. Given the text, PyGithub would read and check it for each request, which takes 50 ms.
            key = jwt.Key.load(_private_key(settings), "RS256")
            self._auth = Auth.AppAuth(self.id, sign_func=lambda claims: jwt.encode(claims, key, "RS256"))
            self._auth.create_jwt()
        except jwt.PyJWTError, UnsupportedAlgorithm, ValueError, TypeError:
            raise SargamError("the App's private key cannot be read; give the .pem file as GitHub made it") from None

    def api(self) -> Api:
        return Api(self.settings.api_url, self._auth)

    @cached_property
    def login(self) -> str:
        """The name that our comments appear under."""
        try:
            return f"{self.api().get('/app')['slug']}[bot]"
        except GitHubError as error:
            if error.status not in (401, 404):
                raise
            remedy = "check SARGAM_APP_ID, the private key, SARGAM_GITHUB_URL and this machine's clock"
            raise SargamError(f"{self.settings.github_url} does not accept App {self.id}; {remedy}") from None

    def installations(self) -> dict[int, str]:
        """The account that each is on. An enterprise has no login."""
        active = (each for each in self.api().pages("/app/installations") if not each.get("suspended_at"))
        return {each["id"]: (each["account"] or {}).get("login", "") for each in active}

    def permissions(self, installation: int) -> dict[str, str]:
        return dict(self.api().get(f"/app/installations/{installation}")["permissions"])

    def repositories(self, installation: int) -> list[Repository]:
        """Empty once the App has been uninstalled."""
        try:
            return InstallationToken(self, installation, None, {}).repositories()
        except NotGranted:
            return []


class InstallationToken(Auth.Auth):
    """Minted on first use, and again before it expires. It lives in memory alone."""

    def __init__(self, app: App, installation: int, repository: int | None, permissions: dict[str, str]) -> None:
        self._app, self._installation = app, installation
        self._scope: dict[str, Any] = {"permissions": {"metadata": "read", **permissions}}
        if repository is not None:
            self._scope["repository_ids"] = [repository]
        self._token, self._expires = "", 0.0

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        if time.time() > self._expires - 300:
            minted = self._mint()
            self._token, self._expires = minted["token"], datetime.fromisoformat(minted["expires_at"]).timestamp()
        return self._token

    def repositories(self) -> list[Repository]:
        listed = Api(self._app.settings.api_url, self).pages("/installation/repositories", "repositories")
        return [Repository.model_validate(each) for each in listed]

    def _mint(self, attempt: int = 1) -> Any:
        try:
            return self._app.api().post(f"/app/installations/{self._installation}/access_tokens", self._scope)
        except GitHubError as error:
            if error.status in (404, 422):
                raise NotGranted(str(error)) from None
            if not error.transient or attempt == ATTEMPTS:
                raise
        time.sleep(0.2 * attempt)
        return self._mint(attempt + 1)


def _private_key(settings: GitHubSettings) -> str:
    if settings.private_key:
        # Files of variables cannot always hold a line break.
        return settings.private_key.get_secret_value().replace("\\n", "\n")
    if settings.private_key_file is None:
        raise SargamError("the App has no private key; set SARGAM_PRIVATE_KEY_FILE to the .pem file from GitHub")
    try:
        return settings.private_key_file.expanduser().read_text("utf-8-sig", "replace")
    except OSError as error:
        raise SargamError(f"cannot read {settings.private_key_file} ({error.strerror}); check the path") from None
