"""Lays out benchmark cases as repositories that hold neither the real fix nor any later history."""

import json
from dataclasses import dataclass
from pathlib import Path

from index.git import git, git_bytes

PYTEST_OPTIONS = ("-o", "addopts=", "-o", "filterwarnings=", "-o", "minversion=", "-o", "pythonpath=src")
QUIXBUGS_COMMIT = "4257f44b"

_AUTHOR = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgSign=false")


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
        folder.mkdir(parents=True)
        git(folder, "init", "-q", "-b", "case")
        if self.kind == "quixbugs":
            self._copy_programs(folder)
        else:
            # The clone's objects are borrowed, but none of its refs, so later commits cannot be reached.
            objects = git(self.clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
            (folder / ".git/objects/info/alternates").write_text(objects + "\n")
            git(folder, "reset", "-q", "--hard", self.head)
            if self.overlay:
                git(folder, "checkout", self.fixed.partition(":")[0], "--", *self.overlay)
        if git(folder, "status", "--porcelain"):
            git(folder, "add", "-A")
            git(folder, *_AUTHOR, "commit", "-q", "-m", "Add tests")

    def _copy_programs(self, folder: Path) -> None:
        name = Path(self.path).stem
        listed = git(self.clone, "ls-tree", "-r", "--name-only", self.head, "json_testcases").splitlines()
        wanted = ["conftest.py", self.path, "python_programs/node.py", *(p for p in listed if Path(p).stem == name)]
        for path in wanted + [f"python_testcases/{file}.py" for file in ("load_testdata", "node", f"test_{name}")]:
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(git_bytes(self.clone, "show", f"{self.head}:{path}"))


def find_clone(clones: Path, repository: str) -> Path:
    """The clone of OWNER/NAME: a folder called NAME, or the first repository under one whose name ends so."""
    name = repository.partition("/")[2]
    for pattern in (name, f"*{name}", f"*{name}.git", f"*{name}/*"):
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
