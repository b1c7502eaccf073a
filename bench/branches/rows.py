"""The shipped lists of cases. docs/benchmarks.md describes a row."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.branches.environments import environment, search_path
from index.git import git
from worker.contract.request import Request
from worker.replay.case import Case, Kind, lay_out, lend_packages, start_borrowing
from worker.replay.failures import run_command

HALVES = ("open", "sealed")
LATEST = "2026-09-01"
"""No package is newer."""


@dataclass(frozen=True)
class Row:
    id: str
    repo: str
    kind: Kind
    language: str
    base: str
    head: str
    fix: str
    paths: list[str]
    check: list[str]
    fixer: list[str]
    tests: list[str]
    tool: list[str]
    packages: list[str]
    as_of: str

    @property
    def case(self) -> Case:
        return Case(self.kind, self.head, self.fix, self.paths[0], base=self.base, paths=tuple(self.paths))

    def environments(self) -> list[Path]:
        """The checker's, if it has one of its own, and the project's."""
        name = self.repo.partition("/")[2]
        own = [environment(self.language, self.packages, self.as_of, name)] if self.packages else []
        if not self.tool or self.tool[0] in self.packages:
            return own
        if self.check[0] == "mypy":
            # It reads the types of the packages that are installed beside it.
            return [*own, environment(self.language, self.tool + self.packages, self.as_of, name, compiled=False)]
        checker = environment(self.language, self.tool, LATEST)
        return [checker, *own] if self.language == "node" else [*own, checker]

    def check_out(self, clone: Path, folder: Path, commit: str) -> None:
        if not (folder / ".git").exists():
            start_borrowing(clone, folder)
            # Generated manuals can be most of a checkout, and every sandbox would copy them.
            git(folder, "sparse-checkout", "set", "--no-cone", "/*", "!/docs/", "/docs/**/*.py")
        lay_out(clone, folder, commit)
        if self.language == "node":
            lend_packages(self.environments()[-1] / "node_modules", folder)

    def variables(self, folder: Path) -> dict[str, str]:
        return {"PATH": search_path(self.environments()), "PYTHONPATH": f"{folder}/src:{folder}"}

    def run(self, command: list[str], folder: Path, seconds: float = 120) -> tuple[int | None, str]:
        own = self.environments()
        pythons = [(each / "bin/python").resolve().parent.parent for each in own if self.language == "python"]
        request = Request(variables=self.variables(folder), visible=(*own, *pythons))
        return run_command(tuple(command), folder, request, seconds)

    def as_line(self) -> str:
        return json.dumps(asdict(self)) + "\n"


def listing(half: str) -> Path:
    return Path(__file__).with_name(f"{half}.jsonl")


def read_rows(path: Path) -> list[Row]:
    return [Row(**json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []
