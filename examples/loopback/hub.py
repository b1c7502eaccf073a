"""The loopback GitHub as a whole: its servers, its one App and that App's installations."""

import logging
import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask
from werkzeug.serving import make_server

from bot.github.manifest import MANIFEST
from examples.loopback import api, browser, graphql
from examples.loopback.hooks import Hooks
from examples.loopback.world import Repository, new_id


@dataclass
class Token:
    installation: int
    repositories: list[int] | None
    permissions: dict[str, str]
    expires: float


@dataclass
class Fault:
    """Strikes the next request whose "METHOD path" matches, once."""

    pattern: str
    response: tuple | None = None
    lands: bool = False
    """Whether the request takes effect although it gets `response`."""
    first: Callable[[], object] = lambda: None


class Hub:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.app = {"id": 7, "slug": "sargam"}
        self.bot = "sargam[bot]"
        self.manifest = MANIFEST
        """What the App was registered with."""
        self.client = {"client_id": "Iv1.sargam", "client_secret": secrets.token_hex(20)}
        self.codes: dict[str, str | None] = {}
        """Good for one use each: a person's login for a sign-in, or None for a new App."""
        self.people: dict[str, str] = {}
        """The login behind each person's token."""
        self.key = rsa.generate_private_key(65537, 2048)
        self.hooks = Hooks(MANIFEST["default_events"])
        self.repositories: list[Repository] = []
        self.owners: dict[str, int] = {}
        self.granted: dict[int, dict[str, str]] = {}
        """The permissions of each installation that exists."""
        self.tokens: dict[str, Token] = {}
        self.storage: dict[int, bytes] = {}
        self.faults: list[Fault] = []
        self.requests: list[str] = []
        self.violations: list[str] = []
        """Requests that a correct client never sends."""
        self._servers = ExitStack()
        self._taking = threading.Lock()

    def __enter__(self) -> Self:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = self._serve(api.site(self, browser.routes, graphql.routes))
        self.storage_url = self._serve(api.storage(self))
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    def _serve(self, site: Flask) -> str:
        server = make_server("127.0.0.1", 0, site, threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self._servers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.port}"

    @property
    def pem(self) -> str:
        return self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        ).decode()

    def variables(self) -> dict[str, str]:
        """The settings that point Sargam at this GitHub."""
        return {
            "SARGAM_GITHUB_URL": self.url,
            "SARGAM_APP_ID": str(self.app["id"]),
            "SARGAM_PRIVATE_KEY": self.pem,
            "SARGAM_WEBHOOK_SECRET": self.hooks.secret,
            **{f"SARGAM_{name.upper()}": value for name, value in self.client.items()},
        }

    def create(self, name: str, private: bool = False) -> Repository:
        repository = Repository(self, name, self.owners.setdefault(name.split("/")[0], new_id()), private)
        self.repositories.append(repository)
        return repository

    def install(self, repository: Repository, **more_permissions: str) -> None:
        known = repository.installation in self.granted
        repository.installed = True
        self.granted[repository.installation] = MANIFEST["default_permissions"] | more_permissions
        if known:
            self._selection_changed(repository, "added")
        else:
            created = {"action": "created", "repositories": [repository.brief()]}
            self.hooks.send("installation", created | {"installation": {"id": repository.installation}})

    def remove(self, repository: Repository) -> None:
        repository.installed = False
        self._selection_changed(repository, "removed")

    def _selection_changed(self, repository: Repository, action: str) -> None:
        change = {"action": action, f"repositories_{action}": [repository.brief()]}
        self.hooks.send("installation_repositories", change | {"installation": {"id": repository.installation}})

    def uninstall(self, installation: int) -> None:
        del self.granted[installation]
        for repository in self.repositories:
            repository.installed &= repository.installation != installation
        self.hooks.send("installation", {"action": "deleted", "installation": {"id": installation}})

    def issue_token(self, installation: int, repositories: list[int] | None, permissions: dict[str, str]) -> str:
        token = f"ghs_{self.app['id']}_{secrets.token_urlsafe(200)}"
        self.tokens[token] = Token(installation, repositories, permissions, time.time() + 3600)
        return token

    def fail(self, pattern: str, *args: object, **kwargs: object) -> None:
        self.faults.append(Fault(pattern, *args, **kwargs))

    def take_fault(self, request: str) -> Fault | None:
        with self._taking:
            fault = next((fault for fault in self.faults if re.search(fault.pattern, request)), None)
            if fault:
                self.faults.remove(fault)
        return fault
