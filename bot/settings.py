"""The operator's settings, read from `SARGAM_*` variables and then from the file that `sargam setup` writes."""

import tempfile
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from index.errors import SargamError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SARGAM_", env_ignore_empty=True, env_file_encoding="utf-8-sig", extra="ignore"
    )

    home: Path = Field(default_factory=lambda: user_data_path("sargam"))
    database_url: str = ""
    model: str = "auto"

    @property
    def credentials_file(self) -> Path:
        return self.home.expanduser() / "app.env"

    @classmethod
    def load(cls) -> Self:
        """Read the variables, and make sure that the home folder exists and can be written."""
        file = Settings().credentials_file
        try:
            settings = cls(_env_file=file)  # type: ignore[call-arg]
        except OSError, UnicodeError:
            raise SargamError(f"cannot read {file}; it must be UTF-8, and belong to the user who runs Sargam") from None
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            raise SargamError(f"SARGAM_{str(problem['loc'][0]).upper()}: {cause}") from None
        settings.home = settings.home.expanduser().absolute()
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=settings.home).close()
        except OSError as error:
            raise SargamError(
                f"cannot write to {settings.home} ({error.strerror}); set SARGAM_HOME to a folder that you can write"
            ) from None
        settings.database_url = settings.database_url or f"sqlite:///{settings.home / 'sargam.db'}"
        return settings
