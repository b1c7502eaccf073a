"""`cargo test`."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from worker.contract.check import Command
from worker.contract.results import Result, file_of
from worker.runners.shell import Completed, Shell
from worker.runners.tools.compiled import CompiledRunner, ended
from worker.runners.tools.runner import STOPPED, Job, Record, name_of
from worker.runners.variants import Branching
from worker.sandbox.snapshot import Snapshot

_HEADING = re.compile(r"^ +(?:Running .*?([\w-]+)\)?|Doc-tests .*)$", re.MULTILINE)
_TEST = re.compile(r"^test (?!result:)(.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (\w*)", re.MULTILINE)
_DOCTEST = re.compile(r"(\S+) - (.*?) ?\(line \d+\)")
_FAILURE = re.compile(r"^---- (.+) stdout ----\n((?s:.*?))(?=^---- |^failures:$)", re.MULTILINE)
_PICK = """let sargam_variant: i32 = { static PICKED: ::std::sync::OnceLock<i32> = ::std::sync::OnceLock::new();
*PICKED.get_or_init(|| ::std::env::var("SARGAM_VARIANT").map_or(0, |text| text.parse().unwrap_or(0))) };"""


@dataclass(frozen=True)
class _Target:
    """One test program."""

    file: str
    package: str
    options: Command
    executable: str


class Cargo(CompiledRunner):
    writes_xml = False
    branching = Branching("sargam_variant == {0}", preamble=" ".join(_PICK.splitlines()))

    def __init__(self, command: Command, snapshot: Snapshot, folder: str) -> None:
        super().__init__(command, snapshot, folder)
        split = command.index("--") if "--" in command else len(command)
        # With `--quiet`, neither programs nor tests would be named.
        self._cargo = (
            *(word for word in command[:split] if word not in ("-q", "--quiet")),
            "--message-format=json-render-diagnostics",
        )
        self._harness = command[split + 1 :]
        self._targets: dict[str, _Target] = {}

    def words(self, shell: Shell, job: Job) -> Command:
        names = [name_of(test).removeprefix("doc ") for test in job.tests]
        going_on = () if job.until_failure or "--no-fail-fast" in self._cargo else ("--no-fail-fast",)
        return (*self._cargo, *going_on, "--", *self._harness, *(names if all(names) else ()))

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        # Only on one thread does the harness name a test before it runs it, and so name one that hangs.
        threads = {"RUST_TEST_THREADS": "1"} if job.first else {}
        return {"CARGO_NET_OFFLINE": "true", "CARGO_TERM_COLOR": "never", "RUST_BACKTRACE": "0"} | threads

    def readable(self, output: str) -> str:
        return re.sub(r'(?m)^\{"reason".*\n', "", output)

    def read(self, outcome: Completed) -> Iterator[Result]:
        built = {posixpath.basename(target.executable): target for target in self._artifacts(outcome.output)}
        self._targets |= {target.file: target for target in built.values()}
        parts = _HEADING.split(outcome.output)
        for executable, text in zip(parts[1::2], parts[2::2], strict=True):
            yield from self._results(text, built[executable].file if executable in built else "")

    def unit(self, test: str) -> str | None:
        return file_of(test) if file_of(test) in self._targets and not name_of(test).startswith("doc ") else None

    def build(self, shell: Shell, product: str, files: Mapping[str, bytes], unit: str, seconds: float) -> str:
        options = self._targets[unit].options
        words = (*self._cargo, "--no-run", *(() if options[-1] in self._cargo else options))
        outcome = shell.run(words, seconds, files=files, variables=self.variables(shell, Job()))
        built = [target.executable for target in self._artifacts(outcome.output) if target.file == unit]
        if outcome.status != 0 or not built:
            return self.readable(outcome.output) or "stopped"
        return shell.run(["cp", built[0], str(shell.scratch / product)], seconds).output

    def test(
        self, shell: Shell, product: str, unit: str, tests: Sequence[str], variant: int, seconds: float
    ) -> list[Result]:
        # A lone test's markers have to get out whether it passes or not.
        words = [str(shell.scratch / product), "--exact", *map(name_of, tests), *["--nocapture"] * (len(tests) == 1)]
        outcome = self.execute(shell, words, self._targets[unit].package, variant, seconds)
        results = list(self._results(outcome.output, unit))
        if len(tests) == 1 and outcome.status in (0, 101):
            passed = " 1 passed;" in outcome.output
            results = [self.result(Record(tests[0], "passed" if passed else "failed", text=outcome.output))]
        return ended(results, tests, outcome)

    def _artifacts(self, output: str) -> Iterator[_Target]:
        for line in re.findall(r'(?m)^\{"reason":"compiler-artifact".*"executable":".*', output):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                artifact = json.loads(line)
                target, manifest = artifact["target"], self.paths.find(artifact["manifest_path"])
                if artifact["profile"]["test"] and manifest and (file := self.paths.find(target["src_path"])):
                    kind = target["kind"][0]
                    named = kind in ("bin", "test", "example", "bench")
                    options = (f"--{kind}", str(target["name"])) if named else ("--lib",)
                    package = self.paths.local(posixpath.dirname(manifest))
                    yield _Target(self.paths.local(file), package, options, str(artifact["executable"]))

    def _results(self, text: str, file: str) -> Iterator[Result]:
        failures = dict(_FAILURE.findall(text))
        for name, verdict in _TEST.findall(text):
            # A doctest's name holds its line, which an edit above it would change.
            doctest = _DOCTEST.fullmatch(name)
            test = f"{doctest[1]}::doc {doctest[2]}" if doctest else f"{file}::{name}"
            if verdict in ("ok", "ignored"):
                yield Result(test, "passed" if verdict == "ok" else "skipped")
            else:
                result = self.result(Record(test, "failed", text=failures.get(name, text[-2000:])))
                yield result if verdict == "FAILED" else replace(result, kind=STOPPED)
