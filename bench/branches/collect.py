"""Adds cases to the lists. Each is run in the sandbox: red on the commit, green on the next, and green on the base."""

import argparse
import json
import re
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bench.branches.environments import CACHE, NotInstalled
from bench.branches.pins import checker_at, node_packages, node_tools
from bench.branches.rows import LATEST, Row, listing, read_rows
from bench.cases import PYTEST_OPTIONS, find_clone
from index.git import GitError, git
from index.languages import language_of
from worker.replay.case import Case, read
from worker.replay.checkers import CHECKERS
from worker.replay.commits import SUBJECTS, Commit, candidates, history, holding_tests, tests_near
from worker.replay.failures import command_for
from worker.replay.judge import judge
from worker.sandbox.folders import scratch_folder
from worker.workspace.copy import is_test_path

PROJECTS = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())

_TRIED = CACHE / "tried.txt"
_CHECK_SECONDS = 20
_MOST_DESELECTED = 8
_MOST_SETBACKS = 3
"""After this many commits whose check never passes, their environment is taken not to suit them."""
_AS_OF = {2022: "2023-02-01", 2023: "2023-10-01", 2024: "2024-10-01", 2025: "2025-10-01", 9999: LATEST}
"""Commits up to each year share the packages of one day."""
_MENDS_TESTS = (
    r"(fix|updat|adjust|correct|repair).*\b(tests?|specs?|ci|build)\b",
    r"fail|brok|\bpass|oops|forgot|typo",
)
_NOT_MENDING = r"\badd|\bdoc|comment|cover|review|renam|refactor|flaky|windows|\bnames?\b|description"
_SHOWS_A_BUG = r"fail|repro|bug|regress|issue|#\d|demonstrat|show|expos"
_CHECKED = ("format", "lint", "types")
_ABOUT_CHECKERS = r"lint|mypy|format|typing|types|hint|style|flake8|ruff|pre-?commit"
_TELLING = {
    "format": (r"format|fmt|black|prettier|isort", r"lint|style"),
    "lint": (r"lint|flake|ruff|standard", r"fix|unused"),
    "types": (r"mypy|tsc|type.?(check|error)", r"fix.*typ(e|ing)"),
    "stale-test": _MENDS_TESTS,
    "red-pr": (*_MENDS_TESTS, r"^\W*(\w+\W+){0,3}$"),
    "wide": (*_MENDS_TESTS, r"^\W*(\w+\W+){0,3}$"),
}


def likeliest_first(clone: Path, kinds: list[str], since: int) -> list[Commit]:
    """Commits that follow their author's own, by how plainly they mend CI, and how soon."""
    commits = {commit.name: commit for commit in history(clone)}
    pairs = [
        (parent, commit)
        for commit in commits.values()
        if (parent := commits.get(commit.parents[0])) and parent.name != commit.base
        if parent.author == commit.author and _year(commit.time) >= since and "[bot]" not in commit.author
    ]
    sides = {} if {*kinds} <= {*_CHECKED} else _changed_code(clone, {each.name for pair in pairs for each in pair})
    patterns = {pattern for kind in kinds for pattern in _TELLING[kind]}
    scores = {}
    for parent, commit in pairs:
        telling = sum(bool(re.search(pattern, commit.title, re.I)) for pattern in patterns)
        telling -= bool(re.search(_NOT_MENDING, commit.title, re.I))
        before, after = ({*map(is_test_path, sides.get(each.name, ()))} for each in (parent, commit))
        # A branch is likeliest red after a commit that changes only the tests, or only the source.
        follows_test = (before, after) == ({True}, {False})
        telling += (1 + bool(re.search(_SHOWS_A_BUG, parent.title, re.I))) * follows_test
        telling += (before, after) == ({False}, {True})
        score = 2 * telling + (60 < commit.time - parent.time < 3600) - (len(commit.title) > 50)
        scores[commit.name], commits[commit.name] = score, replace(commit, follows_test=follows_test)
    return [commits[name] for name in sorted(scores, key=lambda name: -scores[name])]


def _changed_code(clone: Path, commits: Iterable[str]) -> dict[str, list[str]]:
    """The source and test files that each commit changes or adds."""
    options = ("--stdin", "-r", "--name-only", "--no-renames", "--diff-filter=d", "--format=%x00%H")
    listed = git(clone, "diff-tree", *options, stdin="".join(f"{name}\n" for name in commits).encode())
    entries = (entry.split("\n") for entry in listed.split("\0")[1:])
    return {name: [path for path in paths if language_of(path)] for name, *paths in entries}


def _with_few_tests(case: Case, clone: Path) -> Case:
    """Two test files at most, and first those that the red commit itself changed."""
    changed = _changed_code(clone, [case.head]).get(case.head, [])
    own = holding_tests(changed) if case.kind != "stale-test" else ()
    return replace(case, select=(own or case.select)[:2])


def _year(seconds: int) -> int:
    return datetime.fromtimestamp(seconds, UTC).year


def _test_command(clone: Path, commit: str, language: str) -> tuple[str, ...]:
    if language == "python":
        return ("python", "-m", "pytest", *PYTEST_OPTIONS[:-2])
    manifest = json.loads(read(clone, commit, "package.json") or "{}")
    named = {*manifest.get("devDependencies", ()), *manifest.get("dependencies", ())}
    # By default Vite writes its compiled settings to `node_modules`, which the sandbox shows read-only.
    loader = ["--configLoader=runner"] * any(
        re.match(r"vitest@[3-9]", each) for each in node_packages(clone, commit, "^vitest$")
    )
    jest = ("node_modules/.bin/jest",)
    runners = {
        "vitest": ("node_modules/.bin/vitest", "run", "--coverage.enabled=false", "--no-cache", *loader),
        "jest": (
            *("node", "--experimental-vm-modules") * (manifest.get("type") == "module"),
            *jest,
            "--coverage=false",
        ),
        "mocha": ("node_modules/.bin/mocha", *("--require", "@babel/register") * ("@babel/register" in named)),
    }
    return next((words for name, words in runners.items() if name in named), ("node", "--test"))


def draft(repository: str, clone: Path, case: Case) -> Row:
    project, name = PROJECTS[repository], repository.partition("/")[2]
    language, tests = project.get("language", "python"), tests_near(clone, case) if case.check else case.select
    year = _year(int(git(clone, "log", "-1", "--format=%ct", case.head)))
    check, fixer, tool = [*_test_command(clone, case.head, language), *tests], [], []
    packages = [name, "pytest", *project.get("packages", ())]
    if language == "node":
        pattern = "|".join(filter(None, (node_tools("".join(case.check[:1])), project.get("packages"))))
        packages = node_packages(clone, case.head, pattern)
    test_command = check if case.check and tests else []
    if case.check:
        tool, options = checker_at(clone, case.head, case.check, language)
        files = [] if case.check[0] == "tsc" else case.select
        fixing = next(checker.fix for checker in CHECKERS if tuple(checker.check.split()) == case.check)
        check, fixer = [*case.check, *options, *files], [*fixing.split(), *options, *files] if fixing else []
        if case.check[0] in ("eslint", "standard"):
            # Their plugins must lie beside them.
            tool = [each for each in packages if each.startswith(f"{case.check[0]}@")]
    if case.kind == "format":
        # A change of layout is judged without tests.
        packages, test_command = [], []
    as_of = next(day for last, day in _AS_OF.items() if year <= last)
    if language == "node":
        # Major versions already hold these packages to their time.
        as_of = LATEST
    commits = (case.base or "", case.head, case.fix)
    rest = (list(case.paths), check, fixer, test_command, tool, packages, as_of)
    return Row(f"{name}-{case.fix[:8]}", repository, case.kind, language, *commits, *rest)


def verify(row: Row, case: Case, clone: Path, folder: Path) -> Row | str:
    """The row as it is to be listed, or why it is no case."""

    def run_at(commit: str, command: list[str]) -> tuple[int | None, str]:
        row.check_out(clone, folder, commit)
        absent = {path for path in case.select if not (folder / path).exists()}
        if not command_for(case, folder):
            return 0, ""
        quicker = ["--tb=no", "--assert=plain"] * ("pytest" in command)
        return row.run([word for word in command if word not in absent] + quicker, folder, _CHECK_SECONDS)

    status, _ = run_at(row.head, row.check + ["-x"] * ("pytest" in row.check))
    if not status:
        return "green" if status == 0 else "slow"
    if not all((folder / path).exists() for path in case.select):
        return "new test"
    status, after = run_at(row.fix, row.check + [f"--maxfail={_MOST_DESELECTED + 1}"] * ("pytest" in row.check))
    stale = set(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+::[^\s\[]+)", after))
    if status and 0 < len(stale) <= _MOST_DESELECTED:
        # These fail with the real fix too, because of the sandbox or of newer libraries.
        row = replace(row, check=[*row.check, "--rootdir=.", *(f"--deselect={test}" for test in sorted(stale))])
        if not run_at(row.head, row.check)[0]:
            return "green"
        status, after = run_at(row.fix, row.check)
    if status != 0:
        return f"still red: {after[-900:]!r}"
    if run_at(row.base, row.check)[0] != 0:
        return "red on the base"
    return row


def _is_fair(case: Case, clone: Path) -> bool:
    """Whether the author's own fix keeps its kind's rule, judged as if the author had changed nothing."""
    real = {path: read(clone, case.fix, path) for path in case.paths}
    return case.kind in ("lint", "types") or not judge(replace(case, fix=case.head), clone, real).broken_rule


def collect(repository: str, options: argparse.Namespace) -> Iterator[Row]:
    clone, known = find_clone(options.clones, repository), read_rows(listing(PROJECTS[repository]["half"]))
    known = [row for row in known if row.repo == repository]
    tried = {fix for fix, kind, *_ in map(str.split, _TRIED.read_text().splitlines()) if kind in options.kinds}
    commits = [each for each in likeliest_first(clone, options.kinds, options.since) if each.name not in tried]
    began, setbacks = time.monotonic(), Counter[tuple[str, ...]]()
    with scratch_folder() as folder:
        for case in candidates(clone, commits, ".", options.kinds):
            found = Counter(row.kind for row in known)
            if time.monotonic() - began > options.seconds or all(found[kind] >= options.most for kind in options.kinds):
                break
            attempt = f"{case.fix} {case.kind} {' '.join(case.check)}"
            if case.kind not in _CHECKED and re.search(_ABOUT_CHECKERS, case.title, re.I):
                continue
            case = case if case.check else _with_few_tests(case, clone)
            alike = any(row.fix == case.fix or (row.base, row.kind) == (case.base, case.kind) for row in known)
            if alike or found[case.kind] >= options.most or not _is_fair(case, clone):
                continue
            started = time.monotonic()
            try:
                row = draft(repository, clone, case)
                if setbacks[setting := (*row.packages, *row.tool, row.as_of)] >= _MOST_SETBACKS:
                    continue
                result = verify(row, case, clone, folder)
                setbacks[setting] += -1 if isinstance(result, Row) else result.startswith(("still red", "slow"))
            except (NotInstalled, GitError) as error:
                result = f"not set up: {str(error)[-300:]!r}"
            with _TRIED.open("a") as file:
                print(attempt, file=file)
            outcome = "found" if isinstance(result, Row) else result
            print(repository, attempt[32:], f"{time.monotonic() - started:.1f} s", outcome, file=sys.stderr)
            if isinstance(result, Row):
                known.append(result)
                yield result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--kinds", type=lambda text: text.split(","), default=list(SUBJECTS), help="with commas")
    parser.add_argument("--most", type=int, default=3, help="cases of each kind from one repository")
    parser.add_argument("--seconds", type=float, default=60, help="for one repository")
    parser.add_argument("--since", type=int, default=2021, help="the year of the oldest commits")
    parser.add_argument("repositories", nargs="*", metavar="OWNER/NAME", help="by default, all in projects.toml")
    options = parser.parse_args()
    _TRIED.parent.mkdir(parents=True, exist_ok=True)
    _TRIED.touch()
    for repository in options.repositories or PROJECTS:
        for row in collect(repository, options):
            with listing(PROJECTS[repository]["half"]).open("a") as file:
                file.write(row.as_line())


if __name__ == "__main__":
    main()
