"""What the operator lets set-up reach."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

PYPI = "https://pypi.org/simple"
PUBLIC_FORGES = ("github.com", "gitlab.com", "codeberg.org", "bitbucket.org")
_CUT = re.compile(r"[/?#].*@|,https?:")
"""Punctuation in a password ends the host early, and would leave the rest of it in the URL."""

Origin = tuple[str, str, int]


@dataclass(frozen=True)
class Address:
    """A URL, with its credentials held apart."""

    url: str
    origin: Origin
    authorization: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """A bare host means HTTPS. The error never quotes the text, which may hold a password."""
        try:
            parts = urlsplit(text if "://" in text else f"https://{text}")
            origin = (parts.scheme, parts.hostname or "", parts.port or {"http": 80, "https": 443}[parts.scheme])
        except ValueError, KeyError:
            origin = ("", "", 0)
        if (
            origin[0] not in ("http", "https")
            or not re.fullmatch(r"[a-z0-9_.:-]+", origin[1])
            or _CUT.search(text.split("://", 1)[-1])
        ):
            raise ValueError(
                "give hosts or http(s) URLs between spaces, with punctuation in a password percent-encoded"
            )
        credentials, _, host = parts.netloc.rpartition("@")
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        authorization = f"Basic {base64.b64encode(pair.encode()).decode()}" if credentials else ""
        return cls(f"{parts.scheme}://{host}{parts.path.rstrip('/')}", origin, authorization)

    @property
    def scope(self) -> str:
        """The paths that the credentials are for. A registry keeps its files beside its `simple` listing."""
        return re.sub(r"/\+?simple$", "", urlsplit(self.url).path) + "/"


@dataclass(frozen=True)
class Registries:
    index: Address = field(default_factory=lambda: Address.parse(PYPI))
    """PyPI, or a mirror of it."""
    private: tuple[Address, ...] = ()
    """Searched before the index, in order."""
    hosts: tuple[Address, ...] = ()
    """Whatever else set-up may download from."""
    hooks: tuple[Address, ...] = ()
    """Public git repositories that set-up may fetch. The rest of their hosts stays out of reach."""
    proxy: Address | None = None
    no_proxy: str = ""
    """Hosts reached without the proxy, written as in `NO_PROXY`."""
    ca_bundle: Path | None = None
    """Trusted besides the system's certificates."""

    @property
    def reachable(self) -> tuple[Address, ...]:
        files = [Address.parse("files.pythonhosted.org")] if self.index.url == PYPI else []
        return (*self.private, self.index, *self.hosts, *files)

    def with_hooks(self, urls: Iterable[str]) -> Self:
        """Only on the public forges, so that a repository's settings open no host of the operator's network."""
        return replace(self, hooks=tuple(Address.parse(url) for url in urls if url.split("/")[2] in PUBLIC_FORGES))

    def without_credentials(self) -> Self:
        return replace(
            self,
            index=replace(self.index, authorization=""),
            private=tuple(address for address in self.private if not address.authorization),
            hosts=tuple(replace(address, authorization="") for address in self.hosts),
        )
