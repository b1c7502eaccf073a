"""Requests to GitHub's REST API, through PyGithub, with our own rules for waiting and trying again."""

import itertools
import logging
import time
from collections.abc import Iterator
from typing import Any

import requests
from github import Auth, Github, GithubException
from requests.utils import parse_header_links

from index.errors import SargamError

API_VERSION = "2022-11-28"
"""Later versions drop `merge_commit_sha`."""
ATTEMPTS = 5
TIMEOUT = 30

log = logging.getLogger(__name__)


class GitHubError(SargamError):
    """Holds text alone. The exceptions of `requests` hold the request, and so the token, and DBOS stores exceptions."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status

    @property
    def transient(self) -> bool:
        """Whether GitHub gave no verdict. A write that failed like this may have landed all the same."""
        return self.status == 0 or self.status >= 500


class Api:
    """One connection. PyGithub is not thread-safe, so each job makes its own."""

    def __init__(self, url: str, auth: Auth.Auth | None) -> None:
        self._requester = Github(
            base_url=url,
            auth=auth,
            api_version=API_VERSION,
            user_agent="sargam",
            timeout=TIMEOUT,
            retry=None,  # PyGithub's own rule would send a POST again after a 502.
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def get(self, path: str) -> Any:
        return self._request("GET", path)[1]

    def post(self, path: str, body: dict[str, Any] | None = None) -> Any:
        return self._request("POST", path, body=body)[1]

    def patch(self, path: str, body: dict[str, Any]) -> Any:
        return self._request("PATCH", path, body=body)[1]

    def mutate(self, mutation: str, given: dict[str, Any]) -> Any:
        """GraphQL's refusals come with the status 200."""
        reply = self.post(self._requester.graphql_url, {"query": mutation, "variables": {"input": given}})
        if reply.get("errors"):
            raise GitHubError("; ".join(error["message"] for error in reply["errors"]), 422)
        return reply["data"]

    def pages(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """Every item of a list. `key` names the list where GitHub wraps it in an object."""
        headers, data = self._request("GET", path, {"per_page": 100, **query})
        while True:
            yield from data[key] if key else data
            links = {link.get("rel"): link["url"] for link in parse_header_links(headers.get("link", ""))}
            if "next" not in links:
                return
            headers, data = self._request("GET", links["next"])

    def download(self, path: str, limit: int) -> bytes | None:
        """What `path` redirects to, or None where that is missing, expired or over `limit` bytes."""
        try:
            location = self._request("GET", path)[0]["location"]
            # The storage host must not get our token, and refuses requests that carry one.
            with requests.get(location, stream=True, timeout=TIMEOUT) as response:
                response.raise_for_status()
                content = bytearray()
                for chunk in response.iter_content(1 << 16):
                    content += chunk
                    if len(content) > limit:
                        return None
                return bytes(content)
        except GitHubError, requests.RequestException:
            return None

    def _request(
        self, verb: str, path: str, query: dict[str, Any] | None = None, body: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Any]:
        for attempt in itertools.count(1):
            try:
                return self._requester.requestJsonAndCheck(verb, path, query, input=body)
            except GithubException as refusal:
                error = GitHubError(
                    f"GitHub answered {refusal.status} to {verb} {path}: {refusal.data}", refusal.status
                )
                wait = _throttled_for(refusal, attempt)
            except requests.RequestException as failure:
                error = GitHubError(f"cannot reach {self._requester.base_url} ({type(failure).__name__})")
                wait = None
            if wait is None and error.transient and verb != "POST":
                wait = 0.1 * 3 ** (attempt - 1)
            if wait is None or attempt == ATTEMPTS:
                break
            log.log(logging.WARNING if wait > 5 else logging.DEBUG, "%s; waiting %.0f s", error, wait)
            time.sleep(wait)
        raise error


def _throttled_for(refusal: GithubException, attempt: int) -> float | None:
    """The seconds to wait, if the refusal was for going too fast."""
    headers, text = refusal.headers or {}, str(refusal.data).lower()
    if refusal.status in (403, 429):
        if "retry-after" in headers:
            return float(headers["retry-after"])
        if headers.get("x-ratelimit-remaining") == "0":
            return max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    if refusal.status == 429 or "rate limit" in text or "was submitted too quickly" in text:
        return 60.0 * attempt
    return None
