"""`sargam setup` and `sargam dashboard`."""

from typing import Annotated
lazy import threading
lazy import webbrowser

import typer
lazy from sqlalchemy.orm import Session

from index.errors import SargamError
lazy from bot.github.settings import GitHubSettings, origin_of
lazy from bot.jobs.settings import ServiceSettings
lazy from bot.store.visits import issue_link
lazy from bot.web.listening import listen, local_url
lazy from bot.web.registration import Registration
lazy from index.database import open_database


def setup(
    url: Annotated[
        str,
        typer.Option(
            prompt="At which address will GitHub reach this server (https://...)",
            help="Where GitHub will reach this server, such as https://sargam.example.com.",
        ),
    ],
    org: Annotated[str, typer.Option(help="The organisation that will own the App. Default: your account.")] = "",
    host: Annotated[str, typer.Option(help="The address that the set-up pages listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Create the GitHub App in your browser, and store its secrets."""
    settings = GitHubSettings.load()
    if settings.app_id or settings.credentials_file.exists():
        remedy = f"to make another, unset SARGAM_APP_ID and move {settings.credentials_file} away"
        raise SargamError(f"there is an App already; {remedy}")
    try:
        public_url = origin_of(url, "https://sargam.example.com")
        if url.strip().lower().rstrip("/") not in (public_url, f"{public_url}/webhook"):
            raise ValueError("give a host of its own, as Sargam is not served under a path")
    except ValueError as error:
        raise SargamError(f"--url: {error}") from None
    registration = Registration(settings, public_url, org)
    with listen(host, port) as listener:
        link = f"{local_url(listener)}/{registration.state}"
        print(f"Open this in your browser:\n\n    {link}\n", flush=True)
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        app = registration.wait(listener)
    print(f"The App's secrets are in {settings.credentials_file}, which only you can read.")
    print(f"Next, start `sargam serve`, and install the App on some repositories: {app}/installations/new")


def dashboard() -> None:
    """Print a link that signs you in to the dashboard as its operator, who sees every repository."""
    settings = ServiceSettings.load()
    with Session(open_database(settings.database_url, settings.home)) as session, session.begin():
        secret = issue_link(session)
    print(f"{settings.public_url or 'http://127.0.0.1:8000'}/sign-in/operator/{secret}")
