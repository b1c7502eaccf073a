"""Packs what the shipped models train on from local clones, as one compressed file for each clone and kind.

python -m bench.models.data [--no-history] FOLDER CLONE...
"""

import json
import lzma
import random
import re
import zlib
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import typer

from index.git import git
from index.history import Commit, list_commits, read_commits, resolve
from worker.models.network.context import lex
from worker.models.training.examples import Code, Fix, Line
from worker.models.training.sources import one_line_fixes, source_files

# Both limits keep one large project from outweighing the rest.
MOST_COMMITS = 12_000
MOST_LINES = 120_000
MOST_FILES_CHANGED = 6
# Copies of other projects, which could be ones that the benchmarks measure on, and generated or deliberately odd code.
FOREIGN = re.compile(
    r"(^|/)(_?vendor(ed)?|ext|extern(als?)?|third_?party|packages|contrib/click|typeshed|profiling|data|fixtures"
    r"|benchmarks|rubi|migrations)/"
)


def is_test(path: str) -> bool:
    return "test" in path.replace("pytest", "")


def wanted(path: str) -> bool:
    """Tests are half of most projects but are seldom repaired, so only a quarter of them are kept."""
    return not FOREIGN.search(path) and (not is_test(path) or zlib.crc32(path.encode()) % 4 == 0)


def name_of(clone: Path) -> str:
    return clone.parent.name if clone.name in ("repo", ".git") else clone.name


def write(path: Path, content: object) -> None:
    path.write_bytes(lzma.compress(json.dumps(content).encode(), preset=3))


def read_file(path: Path) -> Any:
    return json.loads(lzma.decompress(path.read_bytes()))


def read(folder: Path, kind: str) -> dict[str, Any]:
    return {path.name.removesuffix(f".{kind}.xz"): read_file(path) for path in sorted(folder.glob(f"*.{kind}.xz"))}


def code_of(folder: Path) -> Code:
    return Code(list(chain.from_iterable(read(folder, "code").values())))


def code_edits(commit: Commit) -> int:
    return sum(not edit.in_test for edit in commit.edits)


def change(before: str, after: str) -> tuple[str, str]:
    """Equal for two copies of a change, however they are spaced."""
    return "".join(before.split()), "".join(after.split())


def is_version_bump(line: str) -> bool:
    return lex(line)[0].strip("_").lower() in ("version", "release")


def sampled_files(clone: Path) -> list[list[str]]:
    files = {path: lines for path, lines in source_files(clone).items() if wanted(path)}
    paths = random.Random(0).sample(sorted(files), len(files))
    totals = accumulate(len(files[path]) for path in paths)
    return [files[path] for path in sorted(p for p, total in zip(paths, totals, strict=True) if total <= MOST_LINES)]


def small_commits(clone: Path) -> list[str]:
    """Newest first. Listing a commit's files costs a tenth of comparing them, and sweeping commits hold few fixes."""
    log = git(clone, "log", "--no-merges", "--no-renames", "--name-only", "--format=%x00%H")
    commits = (entry.split() for entry in log.split("\0")[1:])
    return [
        sha
        for sha, *paths in commits
        if len(paths) <= MOST_FILES_CHANGED and any(path.endswith(".py") and not is_test(path) for path in paths)
    ]


def fixes_of(clone: Path) -> list[dict[str, Any]]:
    """Sorted by place, so that neighbouring contexts compress."""
    head = resolve(clone, "HEAD")
    moments = list_commits(clone, head)
    chosen = {sha: moments[sha] for sha in islice(filter(moments.__contains__, small_commits(clone)), MOST_COMMITS)}
    found = one_line_fixes(clone, read_commits(clone, head, chosen, context=0))
    return [
        {
            "is_fix": commit.is_fix,
            "intent": fix.intent,
            "edits": code_edits(commit),
            "above": fix.line.above,
            "bug": fix.bug,
            "fixed": fix.line.text,
            "below": fix.line.below,
        }
        for commit, edit, fix in sorted(found, key=lambda each: (each[1].path, each[1].function))
        if not FOREIGN.search(edit.path)
    ]


def fix_of(record: dict[str, Any]) -> Fix:
    line = Line(record["above"], record["fixed"], record["below"])
    return Fix(line, record["bug"], record.get("mistakes", ()), record["intent"])


def gather(folder: Path, clones: list[Path], history: bool = True) -> None:
    """A clone's code is packed in seconds, and its history in minutes."""
    folder.mkdir(parents=True, exist_ok=True)
    for clone in clones:
        if not (path := folder / f"{name_of(clone)}.code.xz").exists():
            files = sampled_files(clone)
            write(path, files)
            print(name_of(clone), sum(map(len, files)), "lines", flush=True)
        if history and not (path := folder / f"{name_of(clone)}.fixes.xz").exists():
            fixes = fixes_of(clone)
            write(path, fixes)
            print(name_of(clone), len(fixes), "fixes", flush=True)


if __name__ == "__main__":
    typer.run(gather)
