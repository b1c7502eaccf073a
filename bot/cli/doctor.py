"""`sargam doctor`: tries this machine, or a project's settings, and gives each failure its remedy."""

from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console

lazy from bot.cli.report import plain
lazy from bot.doctor import examine_machine, examine_project
lazy from bot.download import download_model
lazy from bot.jobs.settings import ServiceSettings

_LINES_SHOWN = 15


def doctor(
    path: Annotated[Path | None, typer.Argument(help="A project to set up and test as the bot would.")] = None,
) -> None:
    """Check this machine and its App, or a project's uncommitted settings. Exits with 1 if a check fails."""
    settings, console = ServiceSettings.load(), Console(soft_wrap=True, highlight=False)
    healthy = True
    if not path:
        download_model(settings.model)
    with console.status("Checking") as status:

        def progress(doing: str) -> None:
            status.update(plain(doing))

        for seen in examine_project(path, settings, progress) if path else examine_machine(settings, progress):
            healthy &= seen.good
            mark = plain("ok    ", "green") if seen.good else plain("FAIL  ", "bold red")
            console.print(mark + plain(f"{seen.subject:<11} {seen.text}"))
            for line in seen.output.strip().splitlines()[-_LINES_SHOWN:]:
                console.print(plain(f"      | {line[:300]}", "dim"))
    raise typer.Exit(0 if healthy else 1)
