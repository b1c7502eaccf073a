"""`sargam doctor`'s checks of the GitHub App. Each returns what it saw, or raises the cause and the remedy."""

from itertools import islice
from typing import Any

from bot.github.app import App
from bot.github.deliveries import missed_among
from bot.github.manifest import MANIFEST
from bot.jobs.settings import ServiceSettings
from index.errors import SargamError

RECENT = 100
_LEVELS = ["none", "read", "write", "admin"]


def credentials(settings: ServiceSettings) -> str:
    login = App(settings).login
    if settings.webhook_secret is None:
        raise SargamError("SARGAM_WEBHOOK_SECRET is not set; `sargam serve` needs the App's webhook secret")
    for file in filter(None, (settings.credentials_file, settings.private_key_file)):
        if file.expanduser().exists() and file.expanduser().stat().st_mode & 0o007:
            raise SargamError(f"every user can read {file}; run `chmod 600 {file}`")
    sign_in = "" if settings.client_secret else "; with no SARGAM_CLIENT_SECRET, only you can sign in to the dashboard"
    return f"{settings.github_url} accepts {login}{sign_in}"


def permissions(settings: ServiceSettings) -> str:
    api = App(settings).api()
    app, installations = api.get("/app"), list(api.pages("/app/installations"))
    if lacking := _lacking(app):
        raise SargamError(f"the App lacks {lacking}; add that under Permissions & events, in its settings on GitHub")
    if not installations:
        raise SargamError(f"the App is installed nowhere; install it at {app['html_url']}/installations/new")
    for each in installations:
        if each.get("suspended_at"):
            raise SargamError(f"an installation is suspended; its owner can resume it at {each['html_url']}")
        if lacking := _lacking(each):
            raise SargamError(f"an installation lacks {lacking}; its owner must accept that at {each['html_url']}")
    pushes = "" if app["permissions"]["contents"] == "write" else "; committing a fix would also need contents: write"
    return f"all granted, by {len(installations)} installation{'s' * (len(installations) > 1)}{pushes}"


def deliveries(settings: ServiceSettings) -> str:
    api = App(settings).api()
    hook, attempts = api.get("/app/hook/config"), list(islice(api.pages("/app/hook/deliveries"), RECENT))
    if hook.get("content_type") != "json":
        raise SargamError("the App's webhook is sent as a form; set its content type to JSON")
    if not (missed := missed_among(attempts)):
        return f"none of the latest {len(attempts)} to {hook['url']} was lost" if attempts else "none sent yet"
    status = missed[-1]["status_code"]
    if attempts[0] not in missed:
        remedy = "later ones arrived, and `sargam serve` asks again for the lost ones"
    elif status == 401:
        remedy = "SARGAM_WEBHOOK_SECRET must equal the App's webhook secret"
    elif 300 <= status < 500:
        remedy = "the App's webhook URL must lead straight to this server's /webhook"
    else:
        remedy = "start `sargam serve`, and check that GitHub can reach it there"
    answer = f"status {status}" if status else "no answer"
    raise SargamError(f"{len(missed)} to {hook['url']} did not arrive (the latest got {answer}); {remedy}")


def _lacking(holder: Any) -> str:
    lacking = [
        f"{name}: {level}"
        for name, level in MANIFEST["default_permissions"].items()
        if _LEVELS.index(holder["permissions"].get(name, "none")) < _LEVELS.index(level)
    ]
    return ", ".join(
        lacking + [f"the event {name}" for name in MANIFEST["default_events"] if name not in holder["events"]]
    )
