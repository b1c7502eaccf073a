"""What a person's browser does on GitHub: making an App from a manifest, and signing in through one."""

import json
import secrets
from urllib.parse import urlencode

from flask import Blueprint, Response, redirect, render_template_string, request

from examples.loopback.api import app_facts, hub, page, refuse, violate
from examples.loopback.schemas import complete
from examples.loopback.world import Repository

MANIFEST_KEYS = {
    *("name", "url", "hook_attributes", "redirect_url", "callback_urls", "setup_url", "description", "public"),
    *("default_events", "default_permissions", "request_oauth_on_install", "setup_on_update"),
}
CONFIRMATION = """<link rel="icon" href="data:,"><title>GitHub</title><a href="{{ target }}">{{ words }}</a>"""

routes = Blueprint("browser", __name__)


def with_code(url: str, login: str | None) -> str:
    hub.codes[code := secrets.token_hex(10)] = login
    return f"{url}?{urlencode({'code': code, 'state': request.args['state']})}"


@routes.post("/settings/apps/new")
@routes.post("/organizations/<owner>/settings/apps/new")
def new_app(owner: str = "") -> str:
    manifest = json.loads(request.form["manifest"])
    if manifest.keys() - MANIFEST_KEYS or not manifest.get("url") or not manifest["hook_attributes"].get("url"):
        violate("the manifest is not valid")
    hub.manifest = manifest
    target = with_code(manifest["redirect_url"], None)
    return render_template_string(CONFIRMATION, target=target, words=f"Create GitHub App for {owner or 'you'}")


@routes.post("/api/v3/app-manifests/<code>/conversions")
def convert(code: str) -> tuple:
    if hub.codes.pop(code, "used") is not None:
        refuse(404, "Not Found")
    given = hub.client | {"pem": hub.pem, "webhook_secret": hub.hooks.secret}
    return complete("AppManifestsCodeConversionsPostResponse201", app_facts() | given), 201


@routes.get("/login/oauth/authorize")
def authorise() -> Response:
    """The cookie `login` says who is signed in to GitHub. They have authorised the App before."""
    if request.args["client_id"] != hub.client["client_id"]:
        violate("there is no such client", 404)
    return redirect(with_code(hub.manifest["callback_urls"][0], request.cookies["login"]))


@routes.post("/login/oauth/access_token")
def token() -> dict:
    if request.headers["Accept"] != "application/json":
        violate("the answer would be form-encoded")
    if any(request.form[name] != value for name, value in hub.client.items()):
        return {"error": "incorrect_client_credentials"}
    if not (login := hub.codes.pop(request.form["code"], None)):
        return {"error": "bad_verification_code"}
    hub.people[secret := f"ghu_{secrets.token_hex(18)}"] = login
    return {"access_token": secret, "token_type": "bearer", "scope": ""}


def person() -> str:
    return hub.people.get(request.authorization.token) or refuse(401, "Bad credentials")


def readable() -> list[Repository]:
    return [each for each in hub.repositories if each.installed and person() in each.readers]


@routes.get("/api/v3/user")
def the_person() -> dict:
    return complete("PublicUser", {"login": person()})


@routes.get("/api/v3/user/installations")
def their_installations() -> Response:
    numbers = sorted({each.installation for each in readable()})
    return page("Installation", [{"id": number} for number in numbers], "installations")


@routes.get("/api/v3/user/installations/<int:installation>/repositories")
def their_repositories(installation: int) -> Response:
    listed = [each.facts() for each in readable() if each.installation == installation]
    return page("Repository", listed, "repositories")
