"""Lists the commits that may have turned a check green, from git alone."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import get_args

from index.git import GitError, git
from index.languages import language_of
from worker.replay.case import Case, Kind
from worker.replay.checkers import named_checkers
from worker.replay.likeness import differs_only_in_layout, same_program
from worker.workspace.copy import is_test_path

_MOST_LINES, _MOST_FILES = 80, 6
_SMALL_FIX = 6
"""In lines, added or removed."""

_REFS = ("HEAD", "--branches", "--remotes", "--glob=refs/pull/*/head")
_SITTING_SECONDS = 6 * 3600
_LONGEST_BRANCH = 30
_MOST_TEST_FILES = 4
_MENDING = r"fix|test|typo|oops|bug|brok|fail|error|correct|miss|forg[eo]t|wrong|revert|restore"
_TIDYING = r"lint|\bci\b|ruff|style|pre-?commit|checks?\b|"
SUBJECTS: dict[Kind, str] = {
    "format": _TIDYING + r"format|fmt|black|isort|prettier|space|indent",
    "lint": _TIDYING + r"flake|pep ?8|standard|unused|import",
    "types": r"lint|\bci\b|typ(e|ing)|mypy|\btsc?\b|annotat",
    "stale-test": _MENDING,
    "red-pr": _MENDING,
    "wide": _MENDING,
}
"""What the subject of a commit says, if it mends that kind of red."""
_PROSE = re.compile(r"\.(md|mdx|rst|adoc)$|(^|/)(change|news|history|authors)[^/.]*(\.txt)?$", re.I)
_HOLDS_TESTS = re.compile(r"((?<!conf)test|spec)[^/]*$|(^|/)(tests?|spec|__tests__)/[^/]+\.([cm]?[jt]sx?|rs)$", re.I)
"""By its name or, for Node and Cargo, by lying directly in the folder of tests."""


@dataclass(frozen=True)
class Commit:
    name: str
    parents: list[str]
    author: str
    time: int
    title: str
    base: str = ""
    follows_test: bool = False
    """Whether its parent is known to change only tests, which hints at a fix whatever the subject says."""


def history(clone: Path) -> Iterator[Commit]:
    """Newest first, on any branch or fetched pull request, merges apart."""
    rows = (row.split("\0") for row in git(clone, "log", "--format=%H%x00%P%x00%ae%x00%at%x00%s", *_REFS).split("\n"))
    commits = {name: Commit(name, up.split(), who, int(time or 0), title) for name, up, who, time, title in rows}
    mainline = set(git(clone, "rev-list", "--first-parent", "HEAD").split())
    return (replace(each, base=_base(each, commits, mainline)) for each in commits.values() if len(each.parents) == 1)


def candidates(
    clone: Path, commits: Iterable[Commit], folder: str = ".", kinds: Collection[Kind] = get_args(Kind)
) -> Iterator[Case]:
    """Each case that a commit may turn out to be, the cheapest check first, and without its targets."""
    seen = set()
    for commit in commits:
        # A partial clone may lack the files.
        with suppress(GitError):
            for case in _cases_of(clone, commit, folder, kinds):
                # Rebasing and squashing leave copies of one fix.
                change = (case.check, *((path, *map(frozenset, _lines(case, clone, path))) for path in case.paths))
                if case.kind in kinds and case.select and change not in seen:
                    seen.add(change)
                    yield case


def _cases_of(clone: Path, commit: Commit, folder: str, kinds: Collection[Kind]) -> Iterator[Case]:
    head = commit.parents[0]
    hinted = {kind for kind, subject in SUBJECTS.items() if re.search(subject, commit.title, re.I)}
    hinted |= {"red-pr", "wide"} if commit.follows_test else set()
    hinted &= set(kinds) if commit.base != head else set()
    if not hinted and "new-test" not in kinds:
        return
    listing = git(clone, "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", head, commit.name)
    letters = {path: letter for letter, path in re.findall(r":\d+ \d+ \w+ \w+ (\w)\0([^\0]+)", listing)}
    tests = tuple(path for path in letters if is_test_path(path) and not path.startswith("."))
    sources = tuple(path for path in letters if language_of(path) and not is_test_path(path))
    if not (paths := sources + tests) or not all(
        PurePosixPath(path).is_relative_to(folder) for path in sources or tests
    ):
        return
    case = Case("wide", head, commit.name, paths[0], commit.title, commit.base, paths=paths)
    kept = tuple(path for path in paths if letters[path] != "D")
    lines = sum(int(added) + int(removed) for added, removed in re.findall(r"\0(\d+)\t(\d+)\t", listing))
    # Where settings change too, they may be what turned the check green.
    fits = lines <= _MOST_LINES and len(letters) <= _MOST_FILES and all(map(_PROSE.search, letters.keys() - paths))

    if fits and hinted & {"format", "lint", "types"}:
        for checker in named_checkers(clone, head, folder):
            files = tuple(path for path in kept if path.endswith(checker.suffixes) and letters[path] != "A")
            if checker.kind == "types":
                # Few projects check the types of their tests.
                files = tuple(path for path in files if path in sources)
            if checker.kind in hinted and (
                checker.kind != "format"
                or all(differs_only_in_layout(path, *case.versions(clone, path)) for path in paths)
            ):
                yield replace(case, kind=checker.kind, select=files, check=tuple(checker.check.split()))

    overlay = tuple(path for path in tests if path in kept)
    if len(sources) == 1 and letters[case.path] == "M" and max(map(Counter.total, _lines(case, clone))) <= _SMALL_FIX:
        case = replace(case, kind="red-pr", paths=sources)
        if holding_tests(overlay):
            case = replace(case, kind="new-test", base=None, overlay=overlay)
    elif not fits or (sources and tests):
        return
    elif tests:
        case = replace(case, kind="stale-test")
    wanted = case.kind in (kinds if case.overlay else hinted)
    if wanted and not all(same_program(path, *case.versions(clone, path)) for path in case.paths):
        yield replace(case, select=holding_tests(overlay) or tests_near(clone, case))


def _lines(case: Case, clone: Path, path: str = "") -> tuple[Counter[bytes], Counter[bytes]]:
    """Those that the fix removes from a file, and those that it adds."""
    before, after = (Counter(version.splitlines()) for version in case.versions(clone, path))
    return before - after, after - before


def tests_near(clone: Path, case: Case) -> tuple[str, ...]:
    """The test files that the branch changed, or that bear the name of the fix's file."""
    options = ("--name-only", "-z", "--no-renames", "--diff-filter=d")
    changed = git(clone, "diff", *options, case.base or case.head, case.head).split("\0")
    stem = PurePosixPath(case.path).stem.strip("_").lower()
    listed = git(clone, "ls-tree", "-r", "-z", "--name-only", case.head).split("\0")
    namesakes = [file for file in listed if stem in PurePosixPath(file).stem.lower()]
    return holding_tests((*changed, *namesakes)) or holding_tests(listed)


def holding_tests(paths: Iterable[str]) -> tuple[str, ...]:
    code = (path for path in dict.fromkeys(paths) if language_of(path) and is_test_path(path))
    return tuple(filter(_HOLDS_TESTS.search, code))[:_MOST_TEST_FILES]


def _base(fix: Commit, commits: dict[str, Commit], mainline: set[str]) -> str:
    """Where the fix's branch began or, for commits made on the main line, the author's sitting."""
    base = fix.parents[0]
    for _ in range(_LONGEST_BRANCH):
        commit = commits[base]
        if fix.name in mainline:
            if len(commit.parents) != 1 or commit.author != fix.author or fix.time - commit.time > _SITTING_SECONDS:
                break
        elif base in mainline or not commit.parents:
            break
        base = next((parent for parent in commit.parents[::-1] if parent in mainline), commit.parents[0])
    return base
