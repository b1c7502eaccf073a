"""Repositories and pull requests, and what people and CI do to them. Each action sends GitHub's events."""

from __future__ import annotations

import io
import itertools
import re
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt

from index.git import GitError, git, git_bytes
from worker.contract.patch import Executable

if TYPE_CHECKING:
    from examples.loopback.hub import Hub

Files = dict[str, str | bytes | None]
"""None deletes the file."""
WRITER, STRANGER = "writer", "stranger"
ACTIONS = {"id": 15368, "slug": "github-actions"}
OTHER_CI = {"id": 18001, "slug": "other-ci"}
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", WRITER), ("EMAIL", "writer@example.com"))
}
LONGEST_PATCH = 2000

new_id = itertools.count(1000).__next__


class Link(str):
    """Among files: a symbolic link to this path."""


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login: str) -> dict:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def suggestion_in(body: str) -> str | None:
    fences = [token for token in MarkdownIt().parse(body) if token.type == "fence" and token.info == "suggestion"]
    return fences[0].content if fences else None


def actions_log(text: str) -> bytes:
    """Dresses a command's output as the Actions log service does."""
    lines = (f"2026-01-02T03:04:05.1234567Z {line}\r\n" for line in text.splitlines())
    return "".join(lines).replace("FAILED", "\x1b[31mFAILED\x1b[0m").encode("utf-8-sig")


class Repository:
    def __init__(self, hub: Hub, name: str, installation: int, private: bool) -> None:
        self.hub, self.name, self.installation, self.private = hub, name, installation, private
        self.id = new_id()
        self.installed = False
        self.readers = {WRITER}
        self.path = hub.folder / f"{self.id}.git"
        self.pulls: dict[int, Pull] = {}
        self.runs: dict[int, dict] = {}
        self.jobs: dict[int, list[dict]] = {}
        self.artifacts: dict[int, list[dict]] = {}
        self.checks: dict[int, dict] = {}
        self.buttons: dict[int, list[dict]] = {}
        self.annotations: dict[int, list[dict]] = {}
        self.signed: set[str] = set()
        """The commits that GitHub has signed."""
        self.reactions: dict[int, list[dict]] = {}
        git(hub.folder, "init", "-q", "--bare", "-b", "main", str(self.path))

    @property
    def owner(self) -> str:
        return self.name.split("/")[0]

    def brief(self) -> dict:
        return {"id": self.id, "name": self.name.split("/")[1], "full_name": self.name, "private": self.private}

    def facts(self) -> dict:
        return self.brief() | {"default_branch": "main", "html_url": f"{self.hub.url}/{self.name}"}

    def send(self, event: str, payload: dict, sender: str = WRITER) -> None:
        if self.installed:
            about = {"repository": self.facts(), "installation": {"id": self.installation}, "sender": user(sender)}
            self.hub.hooks.send(event, payload | about)

    def git(self, *args: str, stdin: bytes = b"", author: str = WRITER) -> str:
        env = IDENTITY | {"GIT_AUTHOR_NAME": author, "GIT_INDEX_FILE": str(self.path / "scratch-index")}
        return git(self.path, *args, stdin=stdin, env=env)

    def read(self, commit: str, path: str) -> bytes:
        return git_bytes(self.path, "cat-file", "blob", f"{commit}:{path}")

    def write(self, parent: str | None, files: Files, message: str, author: str = WRITER) -> str:
        self.git("read-tree", parent or "--empty")
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content or b""
            mode = 0 if content is None else {Link: 120000, Executable: 100755}.get(type(content), 100644)
            blob = self.git("hash-object", "-w", "--stdin", stdin=data)
            self.git("update-index", "-z", "--index-info", stdin=f"{mode} {blob}\t{path}\0".encode())
        return self.git(
            "commit-tree", self.git("write-tree"), "-m", message, *(["-p", parent] if parent else []), author=author
        )

    def commit(self, files: Files, message: str = "Change things") -> str:
        """Commits straight to main."""
        commit = self.write(self.git("for-each-ref", "--format=%(objectname)", "refs/heads/main"), files, message)
        self.git("update-ref", "refs/heads/main", commit)
        return commit

    def upload(self, run: int, name: str, files: Files) -> None:
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        artifact = {"id": new_id(), "name": name, "size_in_bytes": len(packed.getvalue())}
        self.hub.storage[artifact["id"]] = packed.getvalue()
        self.artifacts.setdefault(run, []).append(artifact)

    def open_pull(self, files: Files, title: str = "Change things", **how: str | bool) -> Pull:
        return self.open_pull_at(self.write("main", files, title), title, **how)

    def open_pull_at(self, head: str, title: str, **how: str | bool) -> Pull:
        pull = Pull(self, len(self.pulls) + 1, title, **how)
        self.pulls[pull.number] = pull
        pull.point_at(head)
        return pull


@dataclass
class Pull:
    repository: Repository
    number: int
    title: str
    author: str = WRITER
    fork: bool = False
    fork_deleted: bool = False
    draft: bool = False
    state: str = "open"
    head: str = ""
    merged_at: str | None = None
    merge_commit: str | None = None
    created_at: str = field(default_factory=now)
    reviews: list[dict] = field(default_factory=list)
    comments: list[dict] = field(default_factory=list)
    review_comments: list[dict] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.base = self.repository.git("rev-parse", "main")
        self.branch = f"topic-{self.number}"
        self.url = f"{self.repository.hub.url}/api/v3/repos/{self.repository.name}/pulls/{self.number}"
        self.html_url = f"{self.repository.hub.url}/{self.repository.name}/pull/{self.number}"

    def head_repository(self) -> dict | None:
        if not self.fork:
            return self.repository.facts()
        return None if self.fork_deleted else self._fork()

    def _fork(self) -> dict:
        return {"id": 1, "full_name": f"{self.author}/fork"}

    def facts(self) -> dict:
        return {
            "number": self.number,
            "title": self.title,
            "state": self.state,
            "draft": self.draft,
            "user": user(self.author),
            "html_url": self.html_url,
            "created_at": self.created_at,
            "merged_at": self.merged_at,
            "merge_commit_sha": self.merge_commit,
            "head": {"sha": self.head, "ref": self.branch, "repo": self.head_repository() or {}},
            "base": {"sha": self.base, "ref": "main", "repo": self.repository.facts()},
        }

    def commits(self) -> list[str]:
        return self.repository.git("rev-list", "--reverse", f"{self.base}..{self.head}").split()

    def files(self) -> list[dict]:
        paths = self.repository.git("diff", "-z", "--name-only", "--no-renames", f"{self.base}...{self.head}")
        patches = {path: self.patch(path) for path in paths.split("\0")[:-1]}
        return [{"filename": path} | ({"patch": patch} if patch else {}) for path, patch in patches.items()]

    def patch(self, path: str) -> str:
        """A file's part of the three-dot diff. Binary and very large changes have none."""
        diff = git_bytes(self.repository.path, "diff", f"{self.base}...{self.head}", "--", f":(literal){path}")
        hunks = diff.decode(errors="replace").partition("\n@@")[2].removesuffix("\n")
        return f"@@{hunks}" if hunks and hunks.count("\n") < LONGEST_PATCH else ""

    def hunks(self, path: str) -> list[range]:
        found = re.findall(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", self.patch(path), re.MULTILINE)
        return [range(int(start), int(start) + int(length or 1)) for start, length in found]

    def spans_deletion(self, path: str, first: int, last: int) -> bool:
        """Whether the diff shows a deleted line between these two lines of the head."""
        diff = self.repository.git("diff", "-U0", f"{self.base}...{self.head}", "--", f":(literal){path}")
        hunks = re.findall(r"^@@ -\d+(,0)?\S* \+(\d+)(,0)?", diff, re.MULTILINE)
        # Deleted lines stand above the lines that replace them. With none to replace them, git names the line above.
        return any(first <= int(line) - (not no_new) < last for no_old, line, no_new in hunks if not no_old)

    def point_at(self, head: str) -> None:
        self.head = head
        self.repository.git("update-ref", f"refs/pull/{self.number}/head", head)
        if not self.fork:
            self.repository.git("update-ref", f"refs/heads/{self.branch}", head)

    def moved_to(self, head: str, sender: str = WRITER) -> None:
        before = self.head
        self.point_at(head)
        self._changed("synchronize", sender, before=before, after=head)

    def _changed(self, action: str, sender: str = WRITER, **more: str) -> None:
        facts = self.facts() | {"merged": bool(self.merged_at)}
        payload = {"action": action, "number": self.number, "pull_request": facts, **more}
        self.repository.send("pull_request", payload, sender)

    def push(self, files: Files, message: str = "Change more things", force: bool = False) -> None:
        self.moved_to(self.repository.write(self.base if force else self.head, files, message))

    def close(self) -> None:
        self.state = "closed"
        self._changed("closed")

    def merge(self, method: str = "merge") -> None:
        run = self.repository.git
        tip = run("rev-parse", "main")
        for commit in self.commits() if method == "rebase" else [self.head]:
            tree = run("merge-tree", "--write-tree", "main", commit)
            parents = ["-p", tip, *(["-p", commit] if method == "merge" else [])]
            message = run("log", "-1", "--format=%s", commit) if method == "rebase" else f"Merge #{self.number}"
            tip = run("commit-tree", tree, *parents, "-m", f"{message}\n\nBy {method}.")
        run("update-ref", "refs/heads/main", tip)
        self.merge_commit, self.merged_at = tip, now()
        self.close()

    def say(self, body: str, author: str = WRITER) -> dict:
        comment = {"id": new_id(), "body": body, "user": user(author), "created_at": now(), "html_url": self.html_url}
        self.comments.append(comment)
        issue = {"number": self.number, "pull_request": {"url": self.url}, "state": self.state}
        self.repository.send("issue_comment", {"action": "created", "issue": issue, "comment": comment}, author)
        return comment

    def say_at(self, path: str, line: int, body: str, author: str = WRITER, **more: int | str | None) -> dict:
        comment = {
            "id": new_id(),
            "body": body,
            "user": user(author),
            "created_at": now(),
            "html_url": self.html_url,
            "pull_request_url": self.url,
            "commit_id": self.head,
            "original_commit_id": self.head,
            "path": path,
            "line": line,
            "original_line": line,
            "start_line": None,
            "side": "RIGHT",
        } | more
        self.review_comments.append(comment)
        self._thread_event("pull_request_review_comment", {"action": "created", "comment": comment}, author)
        return comment

    def reply(self, thread: dict, body: str, author: str = WRITER) -> dict:
        place = {key: thread[key] for key in ("start_line", "commit_id", "side")}
        return self.say_at(thread["path"], thread["line"], body, author, in_reply_to_id=thread["id"], **place)

    def resolve(self, thread: dict) -> None:
        self._thread_event("pull_request_review_thread", {"action": "resolved", "thread": {"comments": [thread]}})

    def _thread_event(self, event: str, payload: dict, sender: str = WRITER) -> None:
        self.repository.send(event, payload | {"pull_request": self.facts()}, sender)

    def react(self, comment: dict, content: str, author: str = WRITER) -> None:
        self.repository.reactions.setdefault(comment["id"], []).append({"content": content, "user": user(author)})

    def suggestions(self) -> list[dict]:
        return [comment for comment in self.review_comments if suggestion_in(comment["body"]) is not None]

    def apply_suggestions(self) -> None:
        """Commits the suggestions on the head as one batch, as the button does."""
        batch = [comment for comment in self.suggestions() if comment["commit_id"] == self.head]
        if not batch or self.state != "open":
            raise ValueError("there is no suggestion that can be applied")
        files: Files = {}
        lowest: dict[str, int] = {}
        for comment in sorted(batch, key=lambda comment: -comment["line"]):
            path, first, last = comment["path"], comment["start_line"] or comment["line"], comment["line"]
            if last >= lowest.get(path, last + 1):
                raise ValueError("two suggestions in a batch touch one line")
            if self.spans_deletion(path, first, last):
                raise ValueError("Applying suggestions on deleted lines is not supported")
            lowest[path] = first
            before = files.get(path) or self.repository.read(self.head, path)
            lines = io.BytesIO(before).readlines()
            if b"\r" in before or not lines[last - 1].endswith(b"\n"):
                raise ValueError("nobody has verified what GitHub does with CRLF, or with an unterminated last line")
            files[path] = b"".join([*lines[: first - 1], suggestion_in(comment["body"]).encode(), *lines[last:]])
            if files[path] == before:
                raise ValueError("the suggestion changes nothing")
        self.push(files, "Apply suggestions from code review")

    def fail_actions(
        self,
        jobs: dict[str, str | None],
        artifacts: dict[str, Files] | None = None,
        event: str = "pull_request",
        steps: dict[str, str] | None = None,
    ) -> None:
        """Fails a workflow run whose jobs printed these texts (None: the log has expired), with all three events.

        `steps` names the step at which a job of `.github/workflows/ci.yml` failed, such as `Run ruff check .`.
        """
        repository, storage = self.repository, self.repository.hub.storage
        base = repository.git("rev-parse", "main")
        if event == "pull_request":
            try:
                repository.git("merge-tree", "--write-tree", base, self.head)
            except GitError:
                raise ValueError("GitHub runs no pull_request workflow on a conflicted pull request") from None
        checkout = f"HEAD is now at 0123abc Merge {self.head} into {base}\n" if event == "pull_request" else ""
        run = self._failed_run(new_id(), event)
        repository.jobs[run["id"]] = [{"id": new_id(), "name": name, "conclusion": "failure"} for name in jobs]
        for job, text in zip(repository.jobs[run["id"]], jobs.values(), strict=True):
            if step := (steps or {}).get(job["name"]):
                job["steps"] = [{"name": step, "number": 2, "status": "completed", "conclusion": "failure"}]
            if text is not None:
                storage[job["id"]] = actions_log(checkout + text)
            self.fail_check(job["name"], app=ACTIONS, check=job["id"])
        for name, files in (artifacts or {}).items():
            repository.upload(run["id"], name, files)
        repository.send("workflow_run", {"action": "completed", "workflow_run": run})

    def end_run(self, run: int) -> None:
        """Announces that a pull_request workflow, whose jobs ran elsewhere, has failed."""
        self.repository.send("workflow_run", {"action": "completed", "workflow_run": self._failed_run(run)})

    def _failed_run(self, run: int, event: str = "pull_request") -> dict:
        self.repository.runs[run] = {
            "id": run,
            "name": "CI",
            "path": ".github/workflows/ci.yml",
            "run_attempt": 1,
            "event": event,
            "status": "completed",
            "conclusion": "failure",
            "head_sha": self.head,
            "head_branch": self.branch,
            "head_repository": self._fork() if self.fork else self.repository.brief(),
            "pull_requests": [] if self.fork else [{"number": self.number}],
        }
        return self.repository.runs[run]

    def fail_check(
        self, name: str, text: str = "", annotations: tuple[str, ...] = (), app: dict = OTHER_CI, check: int = 0
    ) -> None:
        failed = {"head_sha": self.head, "status": "completed", "conclusion": "failure", "app": app}
        output = {"title": "Failed", "summary": "", "text": text, "annotations_count": len(annotations)}
        run = failed | {"id": check or new_id(), "name": name, "output": output}
        self.repository.checks[run["id"]] = run
        self.repository.annotations[run["id"]] = [{"message": message} for message in annotations]
        self.repository.send("check_run", {"action": "completed", "check_run": run})
        self.repository.send("check_suite", {"action": "completed", "check_suite": failed})

    def fail_status(self, context: str) -> None:
        self.repository.send("status", {"id": new_id(), "sha": self.head, "context": context, "state": "failure"})

    def own_checks(self) -> list[dict]:
        """The App's check runs on the head, as the page shows them: the latest of each name."""
        ours = [check for check in self.repository.checks.values() if check["app"] == self.repository.hub.app]
        return list({check["name"]: check for check in ours if check["head_sha"] == self.head}.values())

    def buttons(self) -> list[str]:
        return [action["label"] for check in self.own_checks() for action in self.repository.buttons[check["id"]]]

    def click(self, label: str, sender: str = WRITER, check: dict | None = None) -> None:
        """Presses a button on the App's check run: by default, on the head's."""
        check = check or self.own_checks()[0]
        [identifier] = [each["identifier"] for each in self.repository.buttons[check["id"]] if each["label"] == label]
        click = {"action": "requested_action", "requested_action": {"identifier": identifier}, "check_run": check}
        self.repository.send("check_run", click, sender)
