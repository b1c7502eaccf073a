"""A runner is a way to select a command's tests and read their results. This one serves any command."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from index.parsing.source import Source
from worker.contract.check import Command
from worker.contract.results import Line, Result
from worker.runners.junit import Case, RefusedReport, read_junit
from worker.runners.marking import marks
from worker.runners.shell import Completed, Shell
from worker.runners.traces import Paths, diagnosed, explained
from worker.sandbox.snapshot import Snapshot

STOPPED = "Stopped"


@dataclass(frozen=True)
class Job:
    tests: tuple[str, ...] = ()
    """Test ids, files, or names as the tool itself spells them. Empty for all."""
    hang: float = 0.0
    first: bool = False
    """Whether this is the run from which the runner learns about the project."""
    trace: bool = False
    until_failure: bool = False


@dataclass(frozen=True)
class Record:
    """One test, as our own programs inside the sandbox report it."""

    test: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0.0
    text: str = ""
    marks: str = ""
    lines: tuple[Line, ...] = ()


_RECORDS = TypeAdapter(list[Record])


def records(listing: str) -> list[Record]:
    try:
        return _RECORDS.validate_json(listing)
    except ValidationError:
        return []


def name_of(test: str) -> str:
    """What follows the file in a test's id. A name without a file is returned whole, and a lone file gives nothing."""
    file, _, name = test.partition("::")
    return name if re.search(r"\.(java|[cm]?[jt]sx?|go|rs|py)$", file) else test


class Runner:
    """Goes by exit status, by any JUnit XML that the command writes, and by any unittest that it starts."""

    selects = False
    """Whether it can run one test alone, other than unittest's."""
    writes_xml = True
    reports_progress = False
    """Whether silence means that a test hangs, and not that the command is simply quiet."""

    def __init__(self, command: Command, snapshot: Snapshot, folder: str) -> None:
        self.command, self.snapshot = command, snapshot
        self.paths = Paths(snapshot.files, folder)
        self.notes: list[str] = []

    def words(self, shell: Shell, job: Job) -> Command:
        return self.command

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        tests = [test for test in job.tests if name_of(test) != test]
        settings = {"results": str(shell.results), "tests": tests, "hang": job.hang, "trace": job.trace}
        variables = {"SARGAM_UNITTEST": json.dumps({**settings, "stop": job.until_failure})}
        return variables | {"DJANGO_TEST_PROCESSES": "1"} | ({"RUST_TEST_NOCAPTURE": "1"} if job.trace else {})

    def sampled(self, before: Source, after: Source, line: int) -> bytes:
        """The edited file, made to give `Run.samples` for the function at this line if the runner can."""
        return after.content

    def readable(self, output: str) -> str:
        """The output without whatever our own options added to it."""
        return output

    def read(self, outcome: Completed) -> Iterable[Result]:
        """A test that began and did not end has failed with the kind `STOPPED`."""
        for path, content in outcome.reports.items():
            if path.endswith(".xml"):
                try:
                    yield from (self.result(self._record(case)) for case in read_junit(content))
                except RefusedReport as reason:
                    self.notes.append(f"The report {path.rpartition('/')[2]} was not read, because {reason}.")
            else:
                lines = (content or b"").decode(errors="replace").split("\n")[:-1]
                yield from map(self.result, records(f"[{','.join(lines)}]"))

    def result(self, record: Record) -> Result:
        lines = record.lines or marks(record.marks)
        result = Result(record.test, record.status, record.seconds, lines=lines)
        if record.status != "failed":
            return result
        if "::" not in record.test:
            return diagnosed(replace(result, collector=True), record.text, self.paths)
        result = explained(result, record.text, self.paths)
        timed_out = result.kind in ("TestTimedOutException", "TimeoutException") and "timed out" in result.message
        return replace(result, kind="Hang") if timed_out else result

    def files(self, suffix: str) -> Iterator[tuple[str, str]]:
        """The paths and texts of the checkout's files that end so."""
        for path in sorted(path for path in self.snapshot.files if path.endswith(suffix)):
            yield path, self.snapshot.read(path).decode(errors="replace")

    def _record(self, case: Case) -> Record:
        """Names the case by its file, where that can be found. A Java method's cases count as one test."""
        holder, _, nested = case.holder.partition("$")
        file = self.paths.find(holder.replace(".", "/") + ".java")
        method = re.match(r"[\w$]+(?=$|[(\[{])", case.name)
        if file and method:
            name = f"{nested}${method[0]}".lstrip("$")
        else:
            file = file or self.paths.find(case.file) or self.paths.find(case.holder)
            name = case.name
        return Record(
            f"{self.paths.local(file) if file else case.holder}::{name}", case.status, case.seconds, case.text
        )
