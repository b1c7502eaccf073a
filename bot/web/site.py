"""What all pages share. They hold no script and load nothing, and their policy tells the browser to allow neither."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from flask import Flask, Response, render_template
from markdown_it import MarkdownIt
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from bot.reviews.markdown import UNPRINTABLE

_STYLE = (Path(__file__).parent / "templates/style.css").read_text("utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "strict-origin",
    "Cache-Control": "no-store",
}
_MARKDOWN = MarkdownIt(options_update={"html": False}).disable("image")


def new_site() -> Flask:
    site = Flask(__name__, static_folder=None)
    site.jinja_env.trim_blocks = site.jinja_env.lstrip_blocks = True
    site.jinja_env.globals["style"] = Markup(_STYLE)
    site.jinja_env.filters |= {"markdown": _markdown, "duration": duration, "moment": _moment}

    @site.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @site.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[str, int]:
        return page("error", error=error), error.code or 500

    return site


def page(template: str, /, **context: Any) -> str:
    """Escaping leaves in what cannot be encoded, and the marks that would show code in another order."""
    return UNPRINTABLE.sub("\ufffd", render_template(f"{template}.html", **context).replace("\r", ""))


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds < 100 else (60, "min") if seconds < 6000 else (3600, "h")
    return f"{seconds / size:.{int(seconds / size < 10)}f}".removesuffix(".0") + f"\u00a0{unit}"


def _moment(seconds: float) -> str:
    when = datetime.fromtimestamp(seconds, UTC)
    return f"{when.day} {when:%b %H:%M} UTC"


def _markdown(text: str) -> Markup:
    # Without this a keyboard cannot scroll a wide block.
    return Markup(_MARKDOWN.render(text).replace("<pre>", '<pre tabindex="0">'))
