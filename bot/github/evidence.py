"""What CI left behind when it failed: logs, annotations and JUnit reports. All of it is untrusted."""

import io
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bot.github.payloads import FAILED, CheckRun, WorkflowRun
from bot.github.remote import Remote
from index.languages import language_of
from worker.runners.junit import RefusedReport, read_junit

LARGEST_DOWNLOAD = 64 << 20
LARGEST_REPORTS = 32 << 20
MOST_ARTIFACTS = 20
LONGEST_LINE = 1000
MOST_LINES_READ = 20_000
"""Of those that speak of a failure, the last so many. A runner's summary comes last."""

DRESSING = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:##\[\w+\])?|\x1b\[[\d;]*[A-Za-z]", re.MULTILINE)
OVERLONG = re.compile(rf"^(.{{{LONGEST_LINE}}}).+", re.MULTILINE)
TELLING = re.compile(r"^(?=.*?(?:FAIL|ERROR)).*", re.MULTILINE)
NODE = r"(\w[^\s:]*\.py)((?:::\w+)*)"
PYTEST_SUMMARY = re.compile(rf"(?:^|[\s`])(?:FAILED|ERROR)(?: collecting)? {NODE}")
PYTEST_SUBTEST = re.compile(r"(?:^|[\s`])SUBFAIL(?:ED)?(?:[\[(].*?[\])])? (\w[^\s:]*\.py)((?:::\w+)+)(?:[ \[]|$)")
"""The subtest's message and parameters come before the test's name, and may hold anything."""
PYTEST_VERBOSE = re.compile(rf"{NODE}(?:\[.*\])? (?:FAILED|ERROR|SUBFAIL(?:ED)?)\b")
UNITTEST = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\)")
TESTS_BEGAN = re.compile(r"= test session starts =|while loading conftest|^Run .*\b(?:pytest|unittest)\b", re.MULTILINE)
TESTS_ENDED = re.compile(r"^=* ?(\d+ (?:subtests )?\w+(?:, \d+ (?:subtests )?\w+)*) in [\d.]+s", re.MULTILINE)
SUREFIRE = re.compile(r"(?:\[ERROR\] )?(?:(\w++)\S*\(([\w.]+)\)|([\w.]+)\.(\w++)\S*+)\s+(?:-- )?Time elapsed.*<<< ")
GRADLE = re.compile(r"([\w.]+) > .* FAILED$")
JEST = re.compile(r"\s*FAIL +(?:\S+ +)??(\w\S*\.[cm]?[jt]sx?)\b")
OTHER_FAILURE = re.compile(
    r"^[ \t]*(--- FAIL: |FAIL\b|not ok \d|[1-9]\d* failing$|(#|\u2139) fail [1-9]|test result: FAILED|Tests:.* failed)"
    r"|There (are|were) (test failures|failing tests)|Tests run:.*(Failures|Errors): [1-9]"
    r"|COMPILATION ERROR|Compilation failed; see|^error: [Cc]ould not compile|\berror TS\d+:",
    re.MULTILINE,
)
"""Tests that failed, or code that did not compile, under the runners of other languages."""
MERGE = re.compile(r"Merge [0-9a-f]{40} into ([0-9a-f]{40})")
_VERSION = r"(\d{1,9}(?:\.\d{1,9}){1,3})"
INSTALLING = re.compile(r"^(?:Successfully installed | \+ |  [-•] Installing |Requirement already satisfied: ).*", re.M)
INSTALLED = re.compile(
    rf" ([A-Za-z][\w-]{{0,30}}?)(?:-|==| version | \(|[<>=~!][^ ]{{0,40}} in .*\(| in .*\(){_VERSION}(?![\w.])"
)
"""As pip, uv, Poetry and ruff's action name a package and its version."""
NOT_TESTS = re.compile(
    r"lint|ruff|flake8|mypy|pyright|format|style|pre-commit|codecov|coveralls|codeql|\bdocs?\b|readthedocs"
    r"|deploy|preview|netlify|vercel|licen[cs]e|\bcla\b|\bdco\b|security|snyk|sonar|changelog",
    re.IGNORECASE,
)

Name = tuple[str, ...]
"""A test's folders, module, classes and function. Reports differ in where they put `/`, `.` and `::`."""


@dataclass(frozen=True)
class Failure:
    """One failed CI job."""

    job: str
    tests: frozenset[Name]
    may_be_tests: bool
    """Where no test is named: whether tests may be what failed, rather than a linter, say."""
    merged: bool = True
    """Whether the job tested the head merged into the base, or the head alone."""
    base: str | None = None
    """The base commit of that merge, where the log gives it."""
    workflow: str | None = None
    path: str = ""
    """The workflow's file."""
    event: str = ""
    step: str = ""
    """The name of the first step that failed."""
    namesakes: int = 0
    """How many steps of that name come before it."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """Of the Python packages that the job installed."""


def of_status(context: str) -> Failure:
    return Failure(context, frozenset(), "test" in context.lower() or not NOT_TESTS.search(context))


def of_check(remote: Remote, check: CheckRun) -> Failure:
    return _of_annotations(remote, check.id, check.name, f"{check.summary}\n{check.text}")


def of_log(job: str, log: bytes) -> Failure:
    text = _undressed(log.decode(errors="replace"))
    endings = TESTS_ENDED.findall(text)
    unfinished = not endings and bool(TESTS_BEGAN.search(text))
    failed = any("failed" in ending or "error" in ending for ending in endings) or bool(OTHER_FAILURE.search(text))
    merge = MERGE.search(text)
    installs = "\n".join(deque((found[0] for found in INSTALLING.finditer(text)), MOST_LINES_READ))
    versions = {name.lower().replace("_", "-"): version for name, version in INSTALLED.findall(installs)}
    return Failure(job, _named_in(text), unfinished or failed, base=merge[1] if merge else None, versions=versions)


def of_workflow_run(remote: Remote, run: WorkflowRun) -> list[Failure]:
    failures = []
    for job in remote.api.pages(f"{remote.path}/actions/runs/{run.id}/jobs", "jobs"):
        if job["conclusion"] in FAILED:
            log = remote.api.download(f"{remote.path}/actions/jobs/{job['id']}/logs", LARGEST_DOWNLOAD)
            # A job and its check run have the same id.
            failure = _of_annotations(remote, job["id"], job["name"]) if log is None else of_log(job["name"], log)
            failures.append(_at_step(failure, job.get("steps") or []))
    if failures and not any(failure.tests for failure in failures) and (reported := _of_artifacts(remote, run)):
        likeliest = [failure for failure in failures if failure.may_be_tests] or failures
        failures = [replace(failure, tests=reported) if failure in likeliest else failure for failure in failures]
    merged, path = run.event.startswith("pull_request"), run.path.partition("@")[0]
    return [replace(failure, merged=merged, workflow=run.name, path=path, event=run.event) for failure in failures]


def failed_runs(remote: Remote, head: str) -> list[WorkflowRun]:
    listed = remote.api.pages(f"{remote.path}/actions/runs", "workflow_runs", head_sha=head)
    return [run for run in map(WorkflowRun.model_validate, listed) if run.conclusion in FAILED]


def of_head(remote: Remote, head: str, own_app: int) -> list[Failure]:
    """Everything that has failed on a commit."""
    checks = map(CheckRun.model_validate, remote.api.pages(f"{remote.path}/commits/{head}/check-runs", "check_runs"))
    return [
        *(failure for run in failed_runs(remote, head) for failure in of_workflow_run(remote, run)),
        *(of_check(remote, check) for check in checks if check.is_other_ci_failure(own_app)),
    ]


def named_in_archive(archive: bytes) -> Iterator[Name]:
    """Members are read in memory, so their paths do not matter."""
    room = LARGEST_REPORTS
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            for member in members.infolist():
                if member.filename.lower().endswith(".xml") and member.file_size <= room:
                    room -= member.file_size
                    with members.open(member) as report:
                        yield from _named_in_junit(report.read(member.file_size))
    except zipfile.BadZipFile, zlib.error, RuntimeError, EOFError:
        return


class Locator:
    """Turns reported names into test ids, by finding their files in the commit."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_ending: dict[Name, list[str]] = {}
        for path in paths:
            if language_of(path):
                parts = _split(path)
                for start in range(len(parts)):
                    self._by_ending.setdefault(parts[start:], []).append(path)

    def node(self, name: Name, folder: str) -> str | None:
        """The test's id from within `folder`, or None if no one file there is its module."""
        prefix = "" if folder == "." else f"{folder}/"
        for length in range(len(name), 0, -1):
            inside = [
                path.removeprefix(prefix) for path in self._by_ending.get(name[:length], []) if path.startswith(prefix)
            ]
            exact = [path for path in inside if _split(path) == name[:length]]
            if len(files := exact or inside) == 1 and not files[0].startswith("-"):
                return "::".join([files[0], *name[length:]])
        return None


def _at_step(failure: Failure, steps: list[dict[str, Any]]) -> Failure:
    names = [step["name"] for step in steps]
    at = next((at for at, step in enumerate(steps) if step["conclusion"] in FAILED), None)
    return failure if at is None else replace(failure, step=names[at], namesakes=names[:at].count(names[at]))


def _split(path: str) -> Name:
    return tuple(re.split(r"[/\\.]", path.rpartition(".")[0]))


def _undressed(text: str) -> str:
    """Never split into lines, of which a log may hold so many that they would fill the memory."""
    return DRESSING.sub("", OVERLONG.sub(r"\1", text.replace("\r\n", "\n").replace("\r", "\n")))


def _named_in(text: str) -> frozenset[Name]:
    """Parameters are dropped: they differ across a matrix, and may hold anything."""
    names = set()
    for line in deque((found[0] for found in TELLING.finditer(text)), MOST_LINES_READ):
        if node := PYTEST_SUBTEST.search(line) or PYTEST_VERBOSE.match(line) or PYTEST_SUMMARY.search(line):
            names.add((*_split(node[1]), *node[2].split("::")[1:]))
        elif case := UNITTEST.match(line):
            names.add((*case[2].removesuffix(f".{case[1]}").split("."), case[1]))
        elif case := SUREFIRE.match(line):
            names.add((*(case[2] or case[3]).split("."), case[1] or case[4]))
        elif case := GRADLE.match(line):
            names.add(tuple(case[1].split(".")))
        elif case := JEST.match(line):
            names.add(_split(case[1]))
    return frozenset(names)


def _named_in_junit(report: bytes) -> Iterator[Name]:
    try:
        cases = read_junit(report)
    except RefusedReport:
        return
    for case in cases:
        dotted = f"{case.holder}.{case.name.partition('[')[0].partition('(')[0]}".strip(".")
        if case.status == "failed" and re.fullmatch(r"[\w.-]+", dotted):
            yield tuple(dotted.split("."))


def _of_annotations(remote: Remote, check: int, job: str, output: str = "") -> Failure:
    annotations = remote.api.pages(f"{remote.path}/check-runs/{check}/annotations")
    texts = [output, *(f"{each['message']}\n{each['raw_details']}" for each in annotations)]
    return replace(of_status(job), tests=_named_in(_undressed("\n".join(texts))))


def _of_artifacts(remote: Remote, run: WorkflowRun) -> frozenset[Name]:
    listed = remote.api.pages(f"{remote.path}/actions/runs/{run.id}/artifacts", "artifacts")
    reports = [each for each in listed if re.search("junit|test|report|result", each["name"], re.IGNORECASE)]
    names: set[Name] = set()
    for artifact in [each for each in reports if each["size_in_bytes"] <= LARGEST_DOWNLOAD][:MOST_ARTIFACTS]:
        if archive := remote.api.download(f"{remote.path}/actions/artifacts/{artifact['id']}/zip", LARGEST_DOWNLOAD):
            names.update(named_in_archive(archive))
    return frozenset(names)
