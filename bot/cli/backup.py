"""`sargam backup`."""

from pathlib import Path
from typing import Annotated

import typer

lazy from bot.settings import Settings
lazy from index.database import back_up, open_database


def backup(file: Annotated[Path, typer.Argument(help="Where to write it. This must not exist yet.")]) -> None:
    """Copy the SQLite database as it stands at one moment. The App may go on running."""
    settings = Settings.load()
    back_up(open_database(settings.database_url, settings.home), file)
    print(f"Wrote {file}. Keep {settings.credentials_file} too, if the App's credentials are there.")
