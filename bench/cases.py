"""Lays out benchmark cases as repositories that hold neither the real fix nor any later history."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from index.git import git, git_bytes
from index.parsing.source import Source
from index.tokens import spelling
from worker.replay.case import Case as ReplayCase
from worker.replay.case import commit_all, lay_out, start_repository
from worker.replay.commits import candidates, history

PYTEST_OPTIONS = ("-o", "addopts=", "-o", "filterwarnings=", "-o", "minversion=", "-o", "pythonpath=src")
QUIXBUGS_COMMIT = "4257f44b"


@dataclass(frozen=True)
class Case:
    id: str
    kind: str
    clone: Path
    head: str
    path: str
    """The file that the real fix changes."""
    fixed: str
    """That file as repaired, as `COMMIT:PATH` in the clone."""
    arguments: tuple[str, ...]
    """For pytest."""
    base: str | None = None
    overlay: tuple[str, ...] = ()
    """Files to copy from the fix's commit."""
    targets: tuple[str, ...] = ()

    def real_fix(self) -> bytes:
        return git_bytes(self.clone, "show", self.fixed)

    def check_out(self, folder: Path) -> None:
        if self.kind == "quixbugs":
            start_repository(folder)
            self._copy_programs(folder)
            commit_all(folder)
        else:
            lay_out(self.clone, folder, self.head, self.fixed.partition(":")[0], self.overlay)

    def _copy_programs(self, folder: Path) -> None:
        name = Path(self.path).stem
        listed = git(self.clone, "ls-tree", "-r", "--name-only", self.head, "json_testcases").splitlines()
        wanted = ["conftest.py", self.path, "python_programs/node.py", *(p for p in listed if Path(p).stem == name)]
        for path in wanted + [f"python_testcases/{file}.py" for file in ("load_testdata", "node", f"test_{name}")]:
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(git_bytes(self.clone, "show", f"{self.head}:{path}"))


def guilty_lines(path: str, before: bytes, after: bytes) -> set[int]:
    """The lines of code that the real fix changes, and the two around a gap that it fills."""
    old, new = _code(Source(path, before)), _code(Source(path, after))
    numbers, matcher = list(old), SequenceMatcher(None, [*old.values()], [*new.values()], autojunk=False)
    changes = (
        numbers[a:b] or numbers[max(a - 1, 0) : a + 1] for tag, a, b, _, _ in matcher.get_opcodes() if tag != "equal"
    )
    return set().union(*changes)


def _code(source: Source) -> dict[int, tuple[str, ...]]:
    docstrings = {line for statement in source.syntax.statements if statement.is_docstring for line in statement.lines}
    lines = {number: spelling(line, source.language) for number, line in enumerate(source.lines, 1)}
    return {n: (source.margin(n), *tokens) for n, tokens in lines.items() if tokens and n not in docstrings}


def find_clone(clones: Path, repository: str) -> Path:
    """The clone of OWNER/NAME: a folder called NAME, or OWNER+NAME, or the first repository inside that."""
    name = repository.partition("/")[2]
    for pattern in (name, f"{name}.git", f"*[+_-]{name}", f"*[+_-]{name}/*"):
        for folder in sorted(clones.glob(pattern)):
            if (folder / ".git").exists() or (folder / "objects").is_dir():
                return folder.resolve()
    raise SystemExit(f"no clone of {repository} in {clones}")


def real_cases(listing: Path, clones: Path) -> list[Case]:
    return [
        Case(
            row["id"],
            row["kind"],
            find_clone(clones, row["repo"]),
            row["head"],
            row["path"],
            f"{row['fix']}:{row['path']}",
            (*PYTEST_OPTIONS, *row["select"]),
            row["base"] if row["kind"] == "red-pr" else None,
            tuple(row["overlay"]),
            tuple(row["targets"]),
        )
        for row in map(json.loads, listing.read_text().splitlines())
    ]


def quixbugs_cases(clones: Path) -> list[Case]:
    clone = find_clone(clones, "jkoppel/QuixBugs")
    tests = git(clone, "ls-tree", "--name-only", f"{QUIXBUGS_COMMIT}:python_testcases").splitlines()
    names = [test.removeprefix("test_").removesuffix(".py") for test in tests if test.startswith("test_")]
    return [
        Case(
            name,
            "quixbugs",
            clone,
            QUIXBUGS_COMMIT,
            f"python_programs/{name}.py",
            f"{QUIXBUGS_COMMIT}:correct_python_programs/{name}.py",
            (f"python_testcases/test_{name}.py",),
        )
        for name in names
    ]


def small_fixes(clone: Path) -> Iterator[ReplayCase]:
    """The commits that may have fixed a test in at most six lines of one source file, newest first."""
    return candidates(clone, history(clone), kinds=("red-pr", "new-test"))
