"""Which GitHub to talk to, and as whom."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator

from bot.settings import Settings


class GitHubSettings(Settings):
    github_url: str = "https://github.com"
    app_id: int | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    github_token: SecretStr | None = None
    """For `sargam ingest` where there is no App."""

    @field_validator("github_url")
    @classmethod
    def _site_alone(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise ValueError("give the address of the site, such as https://github.example.com")
        return f"{parts.scheme}://{parts.netloc.lower().removeprefix('api.')}"

    @property
    def api_url(self) -> str:
        host = urlsplit(self.github_url).netloc
        hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if hosted else f"{self.github_url}/api/v3"
