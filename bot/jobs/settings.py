"""The settings of `sargam serve` and `sargam worker`."""

from pydantic import DirectoryPath, Field, SecretStr, field_validator

from bot.github.settings import GitHubSettings, origin_of
from bot.setup import SetupSettings


class ServiceSettings(GitHubSettings, SetupSettings):
    webhook_secret: SecretStr | None = None
    environment: DirectoryPath | None = None
    """A ready-made virtual environment to run every project's tests in, instead of building one for each."""
    share_private: bool = False
    """Whether an installation's private repositories may draw on one another's patches."""
    lanes: int = Field(2, ge=1)
    """How many repairs one repository may have running at once."""
    worker_timeout: float = Field(60, gt=0)
    """The seconds of silence after which a worker's jobs go to another."""
    public_url: str = ""
    """Where people reach the dashboard."""
    metrics_token: SecretStr | None = None
    keep_days: float = Field(90, ge=1)
    keep_gb: float = Field(20, gt=0)

    @field_validator("public_url")
    @classmethod
    def _public_site(cls, url: str) -> str:
        return url and origin_of(url, "https://sargam.example.com")
