"""Lists the commits that may have fixed a failure: small changes to one source file."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from index.git import GitError, git
from index.languages import language_of
from worker.replay.case import Case
from worker.workspace.copy import is_test_path

_LARGEST_FIX = 6
"""In lines, added or removed."""

_REFS = ("HEAD", "--branches", "--remotes", "--glob=refs/pull/*/head")
_SITTING_SECONDS = 6 * 3600
_LONGEST_BRANCH = 30
_MOST_TEST_FILES = 4
_MENDING = re.compile(r"fix|test|typo|oops|bug|brok|fail|error|correct|miss|forg[eo]t|wrong|revert|restore", re.I)
_HOLDS_TESTS = re.compile(r"((?<!conf)test|spec)[^/]*$|(^|/)(tests?|spec|__tests__)/[^/]+\.([cm]?[jt]sx?|rs)$", re.I)
"""By its name or, for Node and Cargo, by lying directly in the folder of tests."""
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
        for name, files in _changed_files(clone, names[start : start + _BATCH]):
            sources = [path for path in files if language_of(path) and not is_test_path(path)]
            if len(sources) != 1 or files[sources[0]] != "M" or not PurePosixPath(sources[0]).is_relative_to(folder):
                continue
            overlay = tuple(path for path, letter in files.items() if is_test_path(path) and letter != "D")
            commit = commits[name]
            case = Case("new-test", commit.parents[0], name, sources[0], commit.title, None, overlay)
            base = _base(name, commits, mainline)
            if not _holding_tests(overlay) and (base == case.head or not _MENDING.search(commit.title)):
                continue
            # A partial clone may lack the file.
            with suppress(GitError):
                before, after = (Counter(version.splitlines()) for version in case.versions(clone))
                # Rebasing and squashing leave copies of one fix.
                change = (case.path, frozenset(before - after), frozenset(after - before))
                if change not in seen and max((before - after).total(), (after - before).total()) <= _LARGEST_FIX:
                    seen.add(change)
                    if (case := _with_tests(clone, case, base)).select:
                        yield case


def _changed_files(clone: Path, names: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each commit's files, with git's letter for what befell them."""
    options = ("--stdin", "-r", "-z", "--no-renames", "--format=%x01%H")
    for entry in git(clone, "diff-tree", *options, stdin="\n".join([*names, ""]).encode()).split("\x01")[1:]:
        found = re.findall(r":\d+ \d+ \w+ \w+ (\w)\0([^\0]+)", entry)
        yield entry.partition("\0")[0], {path: letter for letter, path in found}


def _with_tests(clone: Path, case: Case, base: str) -> Case:
    """The tests that came with the fix or, if none did, those that its branch changed or that bear its file's name."""
    if select := _holding_tests(case.overlay):
        return replace(case, select=select)
    changed = git(clone, "diff", "--name-only", "-z", "--no-renames", "--diff-filter=d", base, case.head).split("\0")
    stem = PurePosixPath(case.path).stem.strip("_").lower()
    listed = git(clone, "ls-tree", "-r", "-z", "--name-only", case.head).split("\0")
    namesakes = [file for file in listed if stem in PurePosixPath(file).stem.lower()]
    select = _holding_tests((*changed, *namesakes)) or _holding_tests(tuple(listed))
    return replace(case, kind="red-pr", base=base, overlay=(), select=select)


def _holding_tests(paths: tuple[str, ...]) -> tuple[str, ...]:
    code = (path for path in dict.fromkeys(paths) if language_of(path) and is_test_path(path))
    return tuple(filter(_HOLDS_TESTS.search, code))[:_MOST_TEST_FILES]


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
