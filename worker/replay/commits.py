"""Lists the commits that may have fixed a failure: small changes to one source file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from index.git import git
from index.languages import language_of
from worker.replay.case import Case
from worker.workspace import is_test_path

_LARGEST_FIX = 6
"""In lines, added or removed."""

_REFS = ("HEAD", "--branches", "--remotes", "--glob=refs/pull/*/head")
_SITTING_SECONDS = 6 * 3600
_LONGEST_BRANCH = 30
_MOST_TEST_FILES = 4
_MENDING = re.compile(r"fix|test|typo|oops|bug|brok|fail|error|correct|miss|forg[eo]t|wrong|revert|restore", re.I)
_BATCH = 500


@dataclass(frozen=True)
class _Commit:
    parents: list[str]
    author: str
    time: int
    title: str


def small_fixes(clone: Path, folder: str = ".") -> Iterator[Case]:
    """Newest first, on any branch or fetched pull request, and without their targets."""
    rows = (row.split("\0") for row in git(clone, "log", "--format=%H%x00%P%x00%ae%x00%at%x00%s", *_REFS).split("\n"))
    commits = {name: _Commit(parents.split(), who, int(time or 0), title) for name, parents, who, time, title in rows}
    mainline = set(git(clone, "rev-list", "--first-parent", "HEAD").split())
    names = [name for name, commit in commits.items() if len(commit.parents) == 1]
    seen = set()
    for start in range(0, len(names), _BATCH):
        for name, sizes in _sizes(clone, names[start : start + _BATCH]):
            case = _case(clone, name, sizes, commits, mainline)
            if not case or not PurePosixPath(case.path).is_relative_to(folder):
                continue
            before, after = case.versions(clone)
            # Rebasing and squashing leave copies of one fix.
            change = (case.path, frozenset(before.splitlines()) ^ frozenset(after.splitlines()))
            if change not in seen:
                seen.add(change)
                yield case


def _sizes(clone: Path, names: list[str]) -> Iterator[tuple[str, dict[str, tuple[str, int]]]]:
    """Each commit's files, with git's letter for what befell them and the number of lines."""
    options = ("--stdin", "-r", "-z", "--raw", "--numstat", "--no-renames", "--format=%x01%H")
    for entry in git(clone, "diff-tree", *options, stdin="\n".join([*names, ""]).encode()).split("\x01")[1:]:
        letters = {path: letter for letter, path in re.findall(r":\d+ \d+ \w+ \w+ (\w)\0([^\0]+)", entry)}
        counted = re.findall(r"\0(\d+)\t(\d+)\t([^\0]+)", entry)
        yield entry.partition("\0")[0], {path: (letters[path], max(int(a), int(b))) for a, b, path in counted}


def _case(
    clone: Path, name: str, sizes: dict[str, tuple[str, int]], commits: dict[str, _Commit], mainline: set[str]
) -> Case | None:
    sources = [path for path in sizes if language_of(path) and not is_test_path(path)]
    if len(sources) != 1 or sizes[sources[0]][0] != "M" or not 0 < sizes[sources[0]][1] <= _LARGEST_FIX:
        return None
    (path,), commit = sources, commits[name]
    head = commit.parents[0]
    overlay = tuple(file for file, (letter, _) in sizes.items() if is_test_path(file) and letter != "D")
    if select := _holding_tests(overlay):
        return Case("new-test", head, name, path, commit.title, None, overlay, select)
    base = _base(name, commits, mainline)
    if base == head or not _MENDING.search(commit.title):
        return None
    changed = git(clone, "diff", "--name-only", "-z", "--no-renames", "--diff-filter=d", base, head).split("\0")
    stem = PurePosixPath(path).stem.strip("_").lower()
    listed = git(clone, "ls-tree", "-r", "-z", "--name-only", head).split("\0")
    namesakes = [file for file in listed if stem in PurePosixPath(file).stem.lower()]
    select = _holding_tests((*changed, *namesakes)) or _holding_tests(tuple(listed))
    return Case("red-pr", head, name, path, commit.title, base, (), select) if select else None


def _holding_tests(paths: tuple[str, ...]) -> tuple[str, ...]:
    code = (path for path in dict.fromkeys(paths) if language_of(path) and is_test_path(path))
    named = (path for path in code if re.search(r"(?<!conf)test|spec", PurePosixPath(path).name, re.IGNORECASE))
    return tuple(named)[:_MOST_TEST_FILES]


def _base(name: str, commits: dict[str, _Commit], mainline: set[str]) -> str:
    """Where the fix's branch began or, for commits made on the main line, the author's sitting."""
    fix = commits[name]
    base = fix.parents[0]
    for _ in range(_LONGEST_BRANCH):
        commit = commits[base]
        if name in mainline:
            if len(commit.parents) != 1 or commit.author != fix.author or fix.time - commit.time > _SITTING_SECONDS:
                break
        elif base in mainline or not commit.parents:
            break
        base = next((parent for parent in commit.parents[::-1] if parent in mainline), commit.parents[0])
    return base
