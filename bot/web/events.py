"""Turns an event into a task, or into nothing.

Events come late, twice or out of order, so a task only says where to look. Its job reads the present state itself.
"""

import re
from typing import Any

from pydantic import AliasPath, Field

from bot.github.payloads import FAILED, CheckRun, Comment, Payload, ReviewComment, WorkflowRun
from bot.jobs.tasks import ApplyClicked, CiFailed, Commented, InstallationChanged, PullChanged, Task
from bot.reviews.commands import command_in


class InstallationEvent(Payload):
    installation: int = Field(validation_alias=AliasPath("installation", "id"))


class RepositoryEvent(InstallationEvent):
    repository: int = Field(validation_alias=AliasPath("repository", "id"))


class StatusEvent(Payload):
    sha: str
    context: str
    state: str


def task_for(event: str, payload: dict[str, Any], own_app: int | None) -> Task | None:
    """Raises ValueError, LookupError or TypeError for a payload that is not what its event promises."""

    def where() -> tuple[int, int]:
        ids = RepositoryEvent.model_validate(payload)
        return ids.installation, ids.repository

    def number() -> int:
        return int(payload["issue" if event == "issue_comment" else "pull_request"]["number"])

    match event, payload.get("action"):
        case "workflow_run", "completed":
            run = WorkflowRun.model_validate(payload["workflow_run"])
            if run.conclusion in FAILED:
                return CiFailed(*where(), run.head_sha, "run", str(run.id), run.run_attempt)
        case "check_run", "completed":
            check = CheckRun.model_validate(payload["check_run"])
            if check.is_other_ci_failure(own_app):
                return CiFailed(*where(), check.head_sha, "check", str(check.id))
        case "check_run", "requested_action":
            check = CheckRun.model_validate(payload["check_run"])
            button = re.fullmatch(r"(\d{1,9}):([0-9a-f]+)", payload["requested_action"]["identifier"])
            if button and check.app_id == own_app:
                return ApplyClicked(*where(), int(button[1]), check.head_sha, button[2], payload["sender"]["login"])
        case "status", _:
            status = StatusEvent.model_validate(payload)
            if status.state in FAILED:
                return CiFailed(*where(), status.sha, "status", status.context)
        case "issue_comment", "created" if "pull_request" in payload["issue"]:
            comment = Comment.model_validate(payload["comment"])
            if comment.author_type != "Bot" and command_in(comment.body or ""):
                return Commented(*where(), number(), comment.id, in_review=False)
        case "pull_request_review_comment", "created":
            remark = ReviewComment.model_validate(payload["comment"])
            # A repository may have opted in to treating the first comment of any thread as a request.
            if remark.author_type != "Bot" and (not remark.in_reply_to_id or command_in(remark.body or "")):
                return Commented(*where(), number(), remark.id, in_review=True)
        case "pull_request", "synchronize" | "closed":
            return PullChanged(*where(), number())
        case "pull_request_review_thread", "resolved":
            return PullChanged(*where(), number(), int(payload["thread"]["comments"][0]["id"]))
        case ("installation" | "installation_repositories" | "repository", _):
            return InstallationChanged(InstallationEvent.model_validate(payload).installation)
    return None
