"""`sargam control` and `sargam runs`: the operator's hand on a running App."""

import re
from typing import Annotated
lazy from datetime import datetime

import typer
lazy from rich.console import Console
lazy from rich.markdown import Markdown
lazy from rich.table import Table
lazy from sqlalchemy import func, select
lazy from sqlalchemy.orm import Session

from bot.store.modes import Mode
from index.errors import SargamError
lazy from bot.reviews.wording import section
lazy from bot.settings import Settings
lazy from bot.store.policies import DEFAULT, policy_of, set_policy
lazy from bot.store.tables import Control, Installed, Offer, Run
lazy from index.corpus import Corpus

Repository = Annotated[str | None, typer.Argument(metavar="[OWNER/REPO]", show_default=False)]


def control(
    repository: Repository = None,
    mode: Annotated[Mode | None, typer.Option()] = None,
    run_seconds: Annotated[int | None, typer.Option(min=1, max=86400, help="The cap on one repair.")] = None,
    daily_seconds: Annotated[int | None, typer.Option(min=0, max=10**9, help="The cap on any 24 hours.")] = None,
    drafts: Annotated[bool | None, typer.Option(help="Repair drafts unasked.")] = None,
    strangers: Annotated[bool | None, typer.Option(help="Repair strangers' forks unasked.")] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Override every repository's own choice too.")] = False,
) -> None:
    """Show or change what the App does, for one repository or by default. Changes need no restart."""
    if repository and everywhere:
        raise SargamError("--all covers every repository; leave out either it or the name")
    if repository and not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
        raise SargamError(f"{repository!r} is not a repository's name; give it as OWNER/REPO")
    given = {
        "mode": mode,
        "run_seconds": run_seconds,
        "daily_seconds": daily_seconds,
        "drafts": drafts,
        "strangers": strangers,
    }
    table = Table("Repository", "Mode", "Run seconds", "Daily seconds", "Drafts", "Strangers", box=None)
    with _session() as session, session.begin():
        set_policy(
            session,
            repository or DEFAULT,
            {key: value for key, value in given.items() if value is not None},
            everywhere,
        )
        installed = {name.lower() for name in session.scalars(select(Installed.name))}
        for name in (
            [repository.lower()]
            if repository
            else sorted({DEFAULT, *installed, *session.scalars(select(Control.name))})
        ):
            policy = policy_of(session, name)
            label = "(default)" if name == DEFAULT else name if name in installed else f"{name} (not installed)"
            unasked = ("repaired" if allowed else "wait" for allowed in (policy.drafts, policy.strangers))
            table.add_row(label, policy.mode, str(policy.run_seconds), str(policy.daily_seconds), *unasked)
    Console().print(table)


def runs(repository: Repository = None, limit: Annotated[int, typer.Option(min=1, max=10**6)] = 10) -> None:
    """Show the App's latest runs, with their fixes and what became of them. This is how to read shadow mode."""
    latest = select(Run, Installed.name, Offer.state).join(Installed, Installed.id == Run.repository)
    latest = latest.outerjoin(Offer, Offer.run == Run.id).order_by(Run.id.desc()).limit(limit)
    with _session() as session:
        rows = session.execute(
            latest.where(func.lower(Installed.name) == repository.lower()) if repository else latest
        ).all()
    console = Console()
    for run, name, state in reversed(rows):
        when = f"{datetime.fromtimestamp(run.started):%Y-%m-%d %H:%M}"
        console.rule(
            ", ".join(filter(None, [f"{name}#{run.number}", when, f"{run.seconds:.0f} s", state])), align="left"
        )
        console.print(Markdown(section(run)))
    if not rows:
        console.print("No runs yet.")


def _session() -> Session:
    settings = Settings.load()
    return Session(Corpus.open(settings.database_url, settings.home).engine)
