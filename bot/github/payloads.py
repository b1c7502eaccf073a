"""The few fields that we read from GitHub's replies and events."""

from typing import Any

from pydantic import AliasPath, BaseModel, ConfigDict, Field, model_validator

FAILED = ("failure", "timed_out", "error")


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True)


class Repository(Payload):
    id: int
    name: str = Field(validation_alias="full_name")
    private: bool
    default_branch: str


class Authored(Payload):
    """The author is empty for a deleted account."""

    author: str = Field("", validation_alias=AliasPath("user", "login"))
    author_type: str = Field("", validation_alias=AliasPath("user", "type"))
    html_url: str


class Pull(Authored):
    number: int
    title: str
    state: str
    draft: bool = False
    created_at: str
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    head: str = Field(validation_alias=AliasPath("head", "sha"))
    head_branch: str = Field(validation_alias=AliasPath("head", "ref"))
    head_repository: int | None = Field(None, validation_alias=AliasPath("head", "repo", "id"))
    base: str = Field(validation_alias=AliasPath("base", "sha"))
    base_branch: str = Field(validation_alias=AliasPath("base", "ref"))
    base_repository: int = Field(validation_alias=AliasPath("base", "repo", "id"))

    @property
    def from_fork(self) -> bool:
        return self.head_repository != self.base_repository

    def is_open_at(self, head: str) -> bool:
        return self.state == "open" and self.head == head


class Post(Authored):
    """A review, or a comment of either kind."""

    id: int
    body: str | None = None


class Comment(Post):
    created_at: str

    @property
    def moment(self) -> str:
        """Text that sorts comments in the order in which they were written."""
        return f"{self.created_at} {self.id:020}"


class ReviewComment(Comment):
    pull_request_url: str
    path: str
    commit_id: str
    original_commit_id: str
    line: int | None = None
    """None once the lines have changed, and for a comment on a whole file."""
    start_line: int | None = None
    original_line: int | None = None
    side: str | None = None
    in_reply_to_id: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_a_files_line(cls, data: Any) -> Any:
        """GitHub gives a comment on a whole file a line that means nothing."""
        on_file = isinstance(data, dict) and data.get("subject_type") == "file"
        return data | {"line": None, "original_line": None} if on_file else data

    @property
    def thread(self) -> int:
        return self.in_reply_to_id or self.id


class WorkflowRun(Payload):
    id: int
    name: str | None = None
    path: str = ""
    run_attempt: int = 1
    event: str
    conclusion: str | None
    head_sha: str


class CheckRun(Payload):
    id: int
    name: str
    head_sha: str
    conclusion: str | None
    app_id: int | None = Field(None, validation_alias=AliasPath("app", "id"))
    app_slug: str = Field("", validation_alias=AliasPath("app", "slug"))
    summary: str | None = Field(None, validation_alias=AliasPath("output", "summary"))
    text: str | None = Field(None, validation_alias=AliasPath("output", "text"))

    def is_other_ci_failure(self, own_app: int | None) -> bool:
        """Actions jobs are left to their workflow run, which has the logs and the whole matrix."""
        return self.conclusion in FAILED and self.app_slug != "github-actions" and self.app_id != own_app
