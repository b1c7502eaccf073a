"""`node --test`, Jest, Vitest and Mocha, called directly or by a package's script."""

import json
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from index.parsing.source import Source
from index.parsing.syntax import ancestors, text
from worker.contract.check import Command
from worker.contract.results import Result, file_of
from worker.runners.shell import Completed, Shell
from worker.runners.tools.compiled import CompiledRunner, ended
from worker.runners.tools.runner import Job, Record, name_of, records
from worker.sandbox.snapshot import Snapshot

_STATUSES: dict[str, Literal["passed", "failed", "skipped"]] = {"passed": "passed", "failed": "failed"}
_REPORTING = ("--test-reporter", "--test-reporter-destination")
_TAKES_A_VALUE = ("--import", "--require", "-r", "--loader", "--experimental-loader", "--env-file", "--conditions")
_START_SECONDS = 20
_SAMPLES = TypeAdapter(dict[str, tuple[str, str]])
_SCOPES = ("function_definition", "class_definition", "block")


class NodeRunner(CompiledRunner, ABC):
    """Candidates go to a Node that stays alive, unless a script does more than call the framework."""

    writes_xml = reports_progress = False
    framework = ""
    """Its name in `screen.mjs`, if that can run it."""

    def __init__(self, command: Command, snapshot: Snapshot, folder: str, script: Command = ()) -> None:
        """`script` is what the package manager would run. To run that directly saves starting one more Node."""
        super().__init__(command, snapshot, folder)
        local = self.paths.rooted("node_modules")
        installed = script and (snapshot.checkout / local / ".bin" / script[0]).exists()
        self.direct = (f"node_modules/.bin/{script[0]}", *script[1:]) if installed else script
        if script and not installed and script[0] != "node":
            self.direct = ()
        self._laid: dict[tuple[Shell, str], Mapping[str, bytes]] = {}

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        return {"NO_COLOR": "1", "npm_config_offline": "true", "npm_config_update_notifier": "false"}

    def words(self, shell: Shell, job: Job) -> Command:
        command = self.direct if job.tests and self.direct else self.command
        separator = ("--",) if command[0].endswith("npm") and "--" not in command else ()
        return (*command, *separator, *self.options(shell, job))

    @abstractmethod
    def options(self, shell: Shell, job: Job) -> Command:
        """Those that ask for a report, and select the job's tests."""

    @abstractmethod
    def records(self, report: Any) -> Iterable[Record]: ...

    def results(self, report: str | bytes) -> Iterator[Result]:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            yield from map(self.result, self.records(json.loads(report)))

    def unit(self, test: str) -> str | None:
        return "" if self._screen_words() is not None else None

    def takes(self, files: Mapping[str, bytes]) -> bool:
        return not any("node_modules/" in path for path in files)

    def build(self, shell: Shell, product: str, files: Mapping[str, bytes], unit: str, seconds: float) -> str:
        self._laid[shell, product] = files
        return ""

    def test(
        self, shell: Shell, product: str, unit: str, tests: Sequence[str], variant: int, seconds: float
    ) -> list[Result]:
        flags, words = self._screen_words() or ((), ())
        node = ("sh", "-c", 'exec node "$@" 3>&1 >/dev/null', "node", *flags, str(shell.programs / "screen.mjs"))
        question = {"files": _files(tests), "pattern": _pattern(tests), "results": str(shell.scratch / "jest.json")}
        outcome = shell.run(
            (*node, self.framework, *words),
            _START_SECONDS + 3 * seconds,
            files=self._laid[shell, product],
            variables=NodeRunner.variables(self, shell, Job()),
            processor=seconds,
            question=json.dumps(question),
        )
        _, report, sampled, *_ = *outcome.output.split("\t"), "", ""
        found = [result for result in self.results(report) if result.test in tests]
        with suppress(ValidationError):
            found = [replace(result, samples=_SAMPLES.validate_json(sampled)) for result in found]
        return ended(found, tests, outcome)

    def sampled(self, before: Source, after: Source, line: int) -> bytes:
        """Only for a plain function at the top of its file, whose text means the same at the end of the file."""
        old, new = before.syntax.function(line), after.syntax.function(line)
        if not old or not new or new.parent is None or any(ancestors(new.parent, *_SCOPES)):
            return after.content
        header = re.match(r"(?:function\s*\w*\s*)?\(([\w\s,]+)\)\s*(?:=>\s*)?\{", text(new))
        if not header:
            return after.content
        hearing = f"{header[0]} globalThis.sargamHear?.([{header[1]}]);{text(new)[header.end() :]}"
        code = "\n".join(after.lines).replace(text(new), hearing, 1)
        return f"{code}\n;globalThis.sargamFunctions = [{text(old)}, {text(new)}];\n".encode()

    def _screen_words(self) -> tuple[Command, Command] | None:
        """Node's options and the framework's."""
        command = self.direct or self.command
        names = [posixpath.basename(word).removesuffix(".js") for word in command]
        if self.framework not in names[:2]:
            return None
        words = command[names.index(self.framework) + 1 :]
        return (_node_options(command, "--test"), ()) if self.framework == "node" else ((), words)

    @staticmethod
    def selection(job: Job, option: str) -> Command:
        """The job's files, after an option with a pattern for the last parts of its tests' names."""
        named = job.tests and all(map(name_of, job.tests))
        return (*([f"{option}={_pattern(job.tests)}"] if named else []), *(f"./{file}" for file in _files(job.tests)))


def _pattern(tests: Sequence[str]) -> str:
    titles = (name_of(test).rpartition(" > ")[2] for test in tests)
    return "({})$".format("|".join(re.sub(r"[$^*+?.()|{}[\]\\]", r"\\\g<0>", title) for title in titles))


def _files(tests: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(file_of(test) for test in tests if name_of(test) != test))


def _node_options(command: Command, *dropped: str, files: bool = False) -> Command:
    """What follows `node`, without the reporters."""
    return tuple(
        word
        for before, word in pairwise(command)
        if not word.startswith(_REPORTING) and before not in _REPORTING and word not in dropped
        if word.startswith("-") or before in _TAKES_A_VALUE or files
    )


class NodeTest(NodeRunner):
    framework = "node"

    def words(self, shell: Shell, job: Job) -> Command:
        command = (self.direct if job.tests else ()) or self.command
        if not command[0].endswith("node"):
            return command
        # Without `--test`, the file runs in this process and not in another.
        alone = len(_files(job.tests)) == 1 and all(map(name_of, job.tests))
        return (
            command[0],
            *_node_options(command, *["--test"] * alone, files=not job.tests),
            *self.options(shell, job),
        )

    def records(self, report: Any) -> Iterable[Record]:
        return records(json.dumps(report))

    def options(self, shell: Shell, job: Job) -> Command:
        return self.selection(job, "--test-name-pattern")

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        reporter = f"--test-reporter={shell.programs / 'reporter.mjs'} --test-reporter-destination={shell.results}"
        return super().variables(shell, job) | {"NODE_OPTIONS": f" {reporter}"}


class _JsonRunner(NodeRunner):
    def read(self, outcome: Completed) -> Iterator[Result]:
        for content in outcome.reports.values():
            yield from self.results(content or b"")

    def local(self, name: str) -> str:
        return self.paths.local(path) if (path := self.paths.find(name)) else name


class Jest(_JsonRunner):
    framework = "jest"

    def options(self, shell: Shell, job: Job) -> Command:
        quick = ("--coverage=false",) if job.tests and "--coverage" not in self.direct else ()
        return ("--json", f"--outputFile={shell.results}", *quick, *self.selection(job, "--testNamePattern"))

    def records(self, report: Any) -> Iterator[Record]:
        for file in report["testResults"]:
            name, cases = self.local(file["name"]), file["assertionResults"]
            if file["status"] == "failed" and all(case["status"] != "failed" for case in cases):
                yield Record(name, "failed", text=str(file["message"]))
            for case in cases:
                title = " > ".join(filter(None, [*case["ancestorTitles"], case["title"]]))
                status = _STATUSES.get(case["status"], "skipped")
                seconds, text = (case.get("duration") or 0) / 1000, "\n".join(case["failureMessages"] or ())
                yield Record(f"{name}::{title}", status, seconds, text)


class Vitest(Jest):
    framework = ""

    def options(self, shell: Shell, job: Job) -> Command:
        once = () if "--run" in (*self.command, *self.direct) else ("--run",)
        return (*once, "--reporter=json", f"--outputFile={shell.results}", *self.selection(job, "--testNamePattern"))


class Mocha(_JsonRunner):
    framework = "mocha"

    def options(self, shell: Shell, job: Job) -> Command:
        reporting = ("--reporter=json", f"--reporter-option=output={shell.results}")
        return (*reporting, f"--require={shell.programs / 'progress.cjs'}", *self.selection(job, "--grep"))

    def records(self, report: Any) -> Iterator[Record]:
        for key in ("passes", "failures"):
            for case in report[key]:
                holder = case["fullTitle"].removesuffix(case["title"]).strip()
                test = f"{self.local(case.get('file', ''))}::{' > '.join(filter(None, [holder, case['title']]))}"
                seconds, text = (case.get("duration") or 0) / 1000, str(case["err"].get("stack", ""))
                yield Record(test, "passed" if key == "passes" else "failed", seconds, text)
