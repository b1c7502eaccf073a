"""A small program with one bug, laid out as a project for its language's own toolchain."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.variables import passed_on
from tests.repositories import write
from tests.toolchains import GO, JAVA, RUST
from worker.contract.project import Project
from worker.contract.request import Request
from worker.replay.case import commit_all, start_repository
from worker.workspace import Workspace, open_workspace

MANIFESTS = {
    "python": {},
    "java": {name: JAVA[name] for name in ("pom.xml", ".mvn/maven.config")},
    "javascript": {"package.json": '{"scripts": {"test": "node --test"}}'},
    "go": {"go.mod": GO["go.mod"]},
    "rust": {"Cargo.toml": RUST["Cargo.toml"]},
}


@dataclass(frozen=True)
class Task:
    language: str
    files: Mapping[str, str]
    path: str
    """The file with the bug."""
    line: int | None = None

    @property
    def command(self) -> tuple[str, ...]:
        """Empty where Sargam finds it from the project's files."""
        return (sys.executable, "-m", "pytest") if self.language == "python" else ()

    @contextmanager
    def checkout(self) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "checkout")
            start_repository(folder)
            write(folder, {**MANIFESTS[self.language], **self.files})
            commit_all(folder)
            yield folder

    @contextmanager
    def workspace(self, budget: float = 600) -> Iterator[Workspace]:
        variables = passed_on(["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"])
        request = Request(Project(test=self.command), variables=variables, budget=budget)
        with self.checkout() as folder, open_workspace(folder, request) as workspace:
            yield workspace
