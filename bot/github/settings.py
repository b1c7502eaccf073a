"""Which GitHub to talk to, and as whom."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator

from bot.settings import Settings


def origin_of(url: str, example: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc):
        raise ValueError(f"give the address of the site, such as {example}")
    return f"{parts.scheme}://{parts.netloc.lower()}"


class GitHubSettings(Settings):
    github_url: str = "https://github.com"
    app_id: int | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    client_id: str = ""
    client_secret: SecretStr | None = None
    """These two let people sign in to the dashboard."""
    github_token: SecretStr | None = None
    """For `sargam ingest` where there is no App."""

    @field_validator("github_url")
    @classmethod
    def _site_alone(cls, url: str) -> str:
        return origin_of(url, "https://github.example.com").replace("://api.", "://")

    @property
    def api_url(self) -> str:
        host = urlsplit(self.github_url).netloc
        hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if hosted else f"{self.github_url}/api/v3"
