"""GitHub's GraphQL API, as far as its one mutation that makes a signed commit."""

import base64
import re

from flask import Blueprint, request
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from examples.loopback.api import as_installation, hub, reachable, violate

MUTATION = re.compile(
    r"mutation\(\$input: CreateCommitOnBranchInput!\) { createCommitOnBranch\(input: \$input\) { commit { oid } } }"
)

routes = Blueprint("graphql", __name__)


class Input(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", alias_generator=to_camel)


class CommittableBranch(Input):
    repository_name_with_owner: str
    branch_name: str


class CommitMessage(Input):
    headline: str
    body: str = ""


class FileDeletion(Input):
    path: str


class FileAddition(Input):
    path: str
    contents: str


class FileChanges(Input):
    additions: list[FileAddition] = []
    deletions: list[FileDeletion] = []


class CreateCommitOnBranchInput(Input):
    branch: CommittableBranch
    expected_head_oid: str
    message: CommitMessage
    file_changes: FileChanges


def error(kind: str, message: str) -> dict:
    return {"data": {"createCommitOnBranch": None}, "errors": [{"type": kind, "message": message}]}


@routes.post("/api/graphql")
def create_commit() -> dict:
    token = as_installation()
    if not MUTATION.fullmatch(request.json["query"]):
        violate("there is no such query")
    try:
        given = CreateCommitOnBranchInput.model_validate(request.json["variables"]["input"])
    except ValidationError as problem:
        violate(str(problem))
    [repository] = [each for each in reachable(token) if each.name == given.branch.repository_name_with_owner]
    [pull] = [each for each in repository.pulls.values() if each.branch == given.branch.branch_name and not each.fork]
    additions, deletions = given.file_changes.additions, given.file_changes.deletions
    # Every file that it writes gets the mode 100644.
    files = {each.path: base64.b64decode(each.contents, validate=True) for each in additions}
    files |= {each.path: None for each in deletions}
    needed = ["contents", *["workflows"] * any(path.startswith(".github/workflows/") for path in files)]
    if any(token.permissions.get(permission) != "write" for permission in needed):
        return error("FORBIDDEN", "Resource not accessible by integration")
    if pull.head != given.expected_head_oid:
        return error("STALE_DATA", f'Expected branch to point to "{given.expected_head_oid}" but it did not.')
    absent = [each for each in deletions if not repository.git("ls-tree", pull.head, "--", each.path)]
    if absent or len(files) != len(additions) + len(deletions):
        violate("paths must be unique, and deleted ones must exist")
    commit = repository.write(pull.head, files, f"{given.message.headline}\n\n{given.message.body}", hub.bot)
    repository.signed.add(commit)
    pull.moved_to(commit, hub.bot)
    return {"data": {"createCommitOnBranch": {"commit": {"oid": commit}}}}
