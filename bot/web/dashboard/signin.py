"""Signing in: anyone through GitHub, or the operator by the link that `sargam dashboard` prints."""

import hmac
import re
import secrets
from urllib.parse import quote, unquote

from flask import Blueprint, abort, make_response, redirect, request, url_for
from sqlalchemy.orm import Session, sessionmaker
from werkzeug import Response

from bot.github.api import GitHubError
from bot.github.visitors import authorisation_url, identify
from bot.jobs.settings import ServiceSettings
from bot.store import visits
from bot.web.site import page

COOKIE = "sargam"
STATE = "sargam-sign-in"
TRUSTED_SECONDS = 600
"""How long GitHub's word on what someone may read stands. Their browser then asks again, without a click."""
OPERATOR_SECONDS = 12 * 3600


def through_github(settings: ServiceSettings) -> bool:
    return bool(settings.client_id and settings.client_secret)


def turn_away(settings: ServiceSettings) -> Response:
    """The answer to someone who is not signed in, or no longer."""
    target = url_for("signin.start", next=request.full_path.removesuffix("?"))
    if through_github(settings) and request.cookies.get(COOKIE, "").startswith("github."):
        return redirect(target)
    return make_response(page("signin", target=target if through_github(settings) else None), 401)


def cookie_secret() -> str:
    return request.cookies.get(COOKIE, "").partition(".")[2]


def signin(settings: ServiceSettings, sessions: sessionmaker[Session]) -> Blueprint:
    routes = Blueprint("signin", __name__)

    def redirect_with(target: str, cookie: str, value: str) -> Response:
        response = redirect(target, 303)
        secure = settings.public_url == f"https://{request.host}" or request.headers.get("X-Forwarded-Proto") == "https"
        response.set_cookie(cookie, value, None if value else 0, secure=secure, httponly=True, samesite="Lax")
        return response

    @routes.get("/sign-in")
    def start() -> Response:
        if not through_github(settings):
            return redirect("/")
        state, wanted = secrets.token_urlsafe(), quote(request.args.get("next", "/")[:1000], safe="")
        return redirect_with(authorisation_url(settings, state), STATE, f"{state}:{wanted}")

    @routes.get("/sign-in/github")
    def finish() -> Response:
        state, _, wanted = request.cookies.get(STATE, "").partition(":")
        ours = state and hmac.compare_digest(state.encode(), request.args.get("state", "").encode())
        if not (ours and through_github(settings) and "code" in request.args):
            abort(400, "The sign-in was cancelled, or did not start in this browser. Start it again.")
        try:
            login, readable = identify(settings, request.args["code"])
        except GitHubError as error:
            abort(502, f"{error}. Try again. If that fails, the operator should check SARGAM_CLIENT_SECRET.")
        with sessions.begin() as session:
            secret = visits.admit(session, login, readable, TRUSTED_SECONDS)
        here = re.fullmatch(r"/(\w[^\s\\]*)?", unquote(wanted))
        return redirect_with(here[0] if here else "/", COOKIE, f"github.{secret}")

    @routes.get("/sign-in/operator/<link>")
    def operator(link: str) -> Response:
        with sessions.begin() as session:
            if not visits.end(session, link, "link"):
                abort(403, "This link has been used, or has expired. Run `sargam dashboard` for another.")
            secret = visits.admit(session, visits.OPERATOR, None, OPERATOR_SECONDS)
        return redirect_with("/", COOKIE, f"operator.{secret}")

    @routes.post("/sign-out")
    def leave() -> Response:
        with sessions.begin() as session:
            visits.end(session, cookie_secret())
        return redirect_with("/", COOKIE, "")

    return routes
