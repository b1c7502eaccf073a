"""The workflow job that we are a step of: its inputs, its event and its outputs."""

import json
import math
import os
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from github import Auth
from pydantic import BaseModel, Field, Json, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.github.mirror import Mirror
from bot.github.payloads import Comment, Pull, Repository
from bot.github.remote import Poster, Remote
from bot.github.settings import GitHubSettings
from bot.reviews.commands import Command, command_in
from index.errors import SargamError

LOGIN = "github-actions[bot]"


class Service(BaseModel):
    ports: dict[str, int] = {}
    """From the container's port to the runner's."""


class Inputs(BaseSettings):
    """`action.yml` describes them."""

    model_config = SettingsConfigDict(env_prefix="SARGAM_INPUT_", env_ignore_empty=True, enable_decoding=False)

    folder: Path = Path()
    test: str = ""
    env: str = ""
    ports: str = Field(default="", pattern=r"^[\d\s,]*$")
    services: Json[dict[str, Service] | None] | None = None
    matrix: Json[Any] | None = None
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    post: bool = False
    model_cached: bool = False
    deadline: float = math.inf
    """When the step will be killed, in seconds since 1970."""

    @property
    def open_ports(self) -> tuple[int, ...]:
        mapped = [port for service in (self.services or {}).values() for port in service.ports.values()]
        return tuple(sorted({*mapped, *map(int, self.ports.replace(",", " ").split())}))


class Job:
    def __init__(self) -> None:
        self.settings = GitHubSettings.load()
        if not (self.settings.github_token and "GITHUB_EVENT_PATH" in os.environ):
            raise SargamError("this runs as a step of action.yml; in a terminal, use `sargam fix`")
        # No process that we start needs it, and the `env` input must not be able to name it.
        os.environ.pop("SARGAM_GITHUB_TOKEN", None)
        try:
            self.inputs = Inputs()
        except ValidationError as error:
            raise SargamError(f"the input `{error.errors()[0]['loc'][0]}`: {error.errors()[0]['msg']}") from None
        self.kind = os.environ["GITHUB_EVENT_NAME"]
        self.event: dict[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        self.workspace = Path(os.environ["GITHUB_WORKSPACE"]).resolve()
        repository = Repository.model_validate(self.event["repository"])
        self.remote = Remote(self.settings, repository, Auth.Token(self.settings.github_token.get_secret_value()))

    def pulls(self) -> Iterator[Pull]:
        """The pull requests that the event is about. Nothing but the event ever chooses them."""
        match self.kind:
            case "pull_request":
                yield Pull.model_validate(self.event["pull_request"])
            case "issue_comment" if "pull_request" in self.event["issue"]:
                yield self.remote.pull(self.event["issue"]["number"])
            case "workflow_run" if (run := self.event["workflow_run"])["event"] == "pull_request":
                # A fork can push the very commit that heads someone else's pull request.
                source = ((run["head_repository"] or {}).get("id"), run["head_branch"])
                found = self.remote.open_pulls_at(run["head_sha"])
                yield from (pull for pull in found if (pull.head_repository, pull.head_branch) == source)

    @cached_property
    def comment(self) -> Comment | None:
        return Comment.model_validate(self.event["comment"]) if self.kind == "issue_comment" else None

    @cached_property
    def command(self) -> Command | None:
        return command_in(self.comment.body or "") if self.comment and self.comment.author_type != "Bot" else None

    @property
    def run(self) -> int:
        """The workflow run that made the repair."""
        return int(self.event["workflow_run"]["id"] if self.kind == "workflow_run" else os.environ["GITHUB_RUN_ID"])

    def poster(self, pull: Pull) -> Poster:
        return Poster(self.remote, pull.number, LOGIN)

    def mirror_at(self, commit: str) -> Mirror:
        """A bare repository that holds the commit, to read it with no checkout."""
        self._mirror.fetch(commit, depth="--depth=1")
        return self._mirror

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror(Path(tempfile.mkdtemp(prefix="mirror-", dir=os.environ["RUNNER_TEMP"])), self.remote)

    def output(self, name: str, value: object) -> None:
        _append("GITHUB_OUTPUT", f"{name}={value}")

    def summarise(self, markdown: str) -> None:
        _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)
