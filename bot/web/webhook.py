"""The webhook. It verifies, enqueues and answers."""

import hmac
import json
from collections.abc import Callable

from flask import Blueprint, request
from sqlalchemy.exc import OperationalError

from bot.jobs.tasks import Task
from bot.web.events import task_for

LARGEST_DELIVERY = 25 << 20
"""GitHub sends nothing larger."""


def webhook(secret: str, own_app: int | None, enqueue: Callable[[Task, str], None]) -> Blueprint:
    routes = Blueprint("webhook", __name__)

    @routes.post("/webhook")
    def deliver() -> tuple[dict[str, str], int]:
        request.max_content_length = LARGEST_DELIVERY
        body = request.get_data()
        expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        if not hmac.compare_digest(expected.encode(), request.headers.get("X-Hub-Signature-256", "").encode()):
            return {"message": "bad signature; the App's webhook secret must equal SARGAM_WEBHOOK_SECRET"}, 401
        try:
            task = task_for(request.headers["X-GitHub-Event"], json.loads(body), own_app)
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            return {"message": "malformed delivery"}, 400
        if task is None:
            return {"message": "ignored"}, 200
        try:
            enqueue(task, request.headers.get("X-GitHub-Delivery", "")[:100])
        except OperationalError:
            return {"message": "the database does not answer; this delivery will be asked for again"}, 503
        return {"message": "queued"}, 202

    return routes
