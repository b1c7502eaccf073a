"""`node --test`, Jest, Vitest and Mocha, called directly or by a package's script."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal

from worker.project import Command
from worker.runners.results import Result, file_of
from worker.runners.shell import Outcome, Shell
from worker.runners.tools.runner import Job, Record, Runner, name_of
from worker.sandbox.snapshot import Snapshot

_STATUSES: dict[str, Literal["passed", "failed", "skipped"]] = {"passed": "passed", "failed": "failed"}
_REPORTING = ("--test-reporter", "--test-reporter-destination")
_TAKES_A_VALUE = ("--import", "--require", "-r", "--loader", "--experimental-loader", "--env-file", "--conditions")


class NodeRunner(Runner, ABC):
    writes_xml = False
    selects = True

    def __init__(self, command: Command, snapshot: Snapshot, folder: str, script: Command = ()) -> None:
        """`script` is what the package manager would run. To run that directly saves starting one more Node."""
        super().__init__(command, snapshot, folder)
        local = self.paths.rooted("node_modules")
        installed = script and (snapshot.checkout / local / ".bin" / script[0]).exists()
        self.direct = (f"node_modules/.bin/{script[0]}", *script[1:]) if installed else script
        if script and not installed and script[0] != "node":
            self.direct = ()

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        return {"NO_COLOR": "1", "npm_config_offline": "true", "npm_config_update_notifier": "false"}

    def words(self, shell: Shell, job: Job) -> Command:
        command = self.direct if job.tests and self.direct else self.command
        separator = ("--",) if command[0].endswith("npm") and "--" not in command else ()
        return (*command, *separator, *self.options(shell, job))

    @abstractmethod
    def options(self, shell: Shell, job: Job) -> Command:
        """Those that ask for a report, and select the job's tests."""

    @staticmethod
    def selection(job: Job, option: str) -> Command:
        """The job's files, after an option with a pattern for the last parts of its tests' names."""
        titles = [name_of(test).rpartition(" > ")[2] for test in job.tests]
        pattern = "|".join(re.sub(r"[$^*+?.()|{}[\]\\]", r"\\\g<0>", title) for title in titles)
        files = dict.fromkeys(file_of(test) for test in job.tests if name_of(test) != test)
        return (*([f"{option}=({pattern})$"] if titles and all(titles) else []), *(f"./{file}" for file in files))


class NodeTest(NodeRunner):
    def words(self, shell: Shell, job: Job) -> Command:
        command = (self.direct if job.tests else ()) or self.command
        if not command[0].endswith("node"):
            return command
        kept = [
            word
            for before, word in pairwise(command)
            if not word.startswith(_REPORTING) and before not in _REPORTING
            if word.startswith("-") or before in _TAKES_A_VALUE or not job.tests
        ]
        selection = self.options(shell, job)
        if sum(word.startswith("./") for word in selection) == 1 and all(map(name_of, job.tests)):
            # Without `--test`, the file runs in this process and not in another.
            kept = [word for word in kept if word != "--test"]
        return (command[0], *kept, *selection)

    def options(self, shell: Shell, job: Job) -> Command:
        return self.selection(job, "--test-name-pattern")

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        reporter = f"--test-reporter={shell.programs / 'reporter.mjs'} --test-reporter-destination={shell.results}"
        return super().variables(shell, job) | {"NODE_OPTIONS": f" {reporter}"}


class _JsonRunner(NodeRunner):
    def read(self, outcome: Outcome) -> Iterator[Result]:
        for content in outcome.reports.values():
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                yield from map(self.result, self.records(json.loads(content or b"")))

    @abstractmethod
    def records(self, report: Any) -> Iterator[Record]: ...

    def local(self, name: str) -> str:
        return self.paths.local(path) if (path := self.paths.find(name)) else name


class Jest(_JsonRunner):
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
    def options(self, shell: Shell, job: Job) -> Command:
        once = () if "--run" in (*self.command, *self.direct) else ("--run",)
        return (*once, "--reporter=json", f"--outputFile={shell.results}", *self.selection(job, "--testNamePattern"))


class Mocha(_JsonRunner):
    def options(self, shell: Shell, job: Job) -> Command:
        return ("--reporter=json", f"--reporter-option=output={shell.results}", *self.selection(job, "--grep"))

    def records(self, report: Any) -> Iterator[Record]:
        for key in ("passes", "failures"):
            for case in report[key]:
                holder = case["fullTitle"].removesuffix(case["title"]).strip()
                test = f"{self.local(case.get('file', ''))}::{' > '.join(filter(None, [holder, case['title']]))}"
                seconds, text = (case.get("duration") or 0) / 1000, str(case["err"].get("stack", ""))
                yield Record(test, "passed" if key == "passes" else "failed", seconds, text)
