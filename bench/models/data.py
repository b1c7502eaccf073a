"""Gathers what the shipped models train on from local clones, as one compressed file for each clone and kind.

python -m bench.models.data FOLDER CLONE...
"""

import json
import lzma
import re
import zlib
from itertools import chain, islice
from pathlib import Path
from typing import Any

import typer

from index.history import Commit, read_history
from worker.models.training.examples import Code, Fix, Line
from worker.models.training.mistakes import with_mistakes
from worker.models.training.sources import one_line_fixes, source_files

NEWEST_COMMITS = 15_000
# Copies of other projects, which could be ones that the benchmarks measure on, and generated or deliberately odd code.
FOREIGN = re.compile(
    r"(^|/)(_?vendor(ed)?|externals?|third_?party|packages|contrib/click|typeshed|profiling|data|fixtures|benchmarks|rubi)/"
)


def wanted(path: str) -> bool:
    """Tests are half of most projects but are never repaired, so only a quarter of them are kept."""
    return not FOREIGN.search(path) and ("test" not in path.replace("pytest", "") or zlib.crc32(path.encode()) % 4 == 0)


def name_of(clone: Path) -> str:
    return clone.parent.name if clone.name in ("repo", ".git") else clone.name


def write(path: Path, content: object) -> None:
    path.write_bytes(lzma.compress(json.dumps(content).encode(), preset=2))


def read(folder: Path, kind: str) -> dict[str, Any]:
    return {
        path.name.removesuffix(f".{kind}.xz"): json.loads(lzma.decompress(path.read_bytes()))
        for path in sorted(folder.glob(f"*.{kind}.xz"))
    }


def code_of(folder: Path) -> Code:
    return Code(list(chain.from_iterable(read(folder, "code").values())))


def code_edits(commit: Commit) -> int:
    return sum(not edit.in_test for edit in commit.edits)


def fixes_of(clone: Path) -> list[dict[str, Any]]:
    """Sorted by place, so that neighbouring contexts compress."""
    fixes = [
        {
            "path": edit.path,
            "commit": commit.sha[:12],
            "is_fix": commit.is_fix,
            "intent": fix.intent,
            "edits": code_edits(commit),
            "above": fix.line.above,
            "bug": fix.bug,
            "fixed": fix.line.text,
            "below": fix.line.below,
            "mistakes": with_mistakes(fix).mistakes if code_edits(commit) == 1 else [],
        }
        for commit, edit, fix in one_line_fixes(clone, islice(read_history(clone, context=0), NEWEST_COMMITS))
        if not FOREIGN.search(edit.path)
    ]
    return sorted(fixes, key=lambda fix: fix["path"])


def fix_of(record: dict[str, Any]) -> Fix:
    line = Line(record["above"], record["fixed"], record["below"])
    return Fix(line, record["bug"], record["mistakes"], record["intent"])


def gather(folder: Path, clones: list[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for clone in clones:
        if not (path := folder / f"{name_of(clone)}.code.xz").exists():
            files = [lines for name, lines in source_files(clone).items() if wanted(name)]
            write(path, files)
            print(name_of(clone), sum(map(len, files)), "lines", flush=True)
        if not (path := folder / f"{name_of(clone)}.fixes.xz").exists():
            fixes = fixes_of(clone)
            write(path, fixes)
            print(name_of(clone), len(fixes), "fixes", flush=True)


if __name__ == "__main__":
    typer.run(gather)
