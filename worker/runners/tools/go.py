"""`go test`."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from worker.contract.check import Command
from worker.contract.results import Result, file_of
from worker.runners.shell import Completed, Shell
from worker.runners.tools.compiled import CompiledRunner, ended
from worker.runners.tools.runner import STOPPED, Job, Record, name_of
from worker.runners.variants import Branching

_EVENT = re.compile(r"^(?:=== (RUN|CONT|NAME|PAUSE) +|--- (PASS|FAIL|SKIP): )([^\s/]+)\S*(?: \(([\d.]+)s\))?$", re.M)
_BUILD_FLAG = re.compile(r"--?(tags|mod|modfile|ldflags)$|--?((tags|mod|modfile|ldflags)=.*|race|trimpath)$")
_VARIANT = 'package {}\n\nimport "os"\n\nvar sargamVariant = os.Getenv("SARGAM_VARIANT")\n'


class Go(CompiledRunner):
    writes_xml = False
    branching = Branching('sargamVariant == "{0}"', otherwise="} else if true {", no_result='panic("no result")')

    def words(self, shell: Shell, job: Job) -> Command:
        names = [name_of(test).partition("/")[0] for test in job.tests]
        selection = (f"-run={_pattern(names)}",) if names and all(names) else ()
        return (*self.command[:2], "-json", "-count=1", *self.command[2:], *selection)

    def variables(self, shell: Shell, job: Job) -> dict[str, str]:
        return {"GOPROXY": "off"}

    def readable(self, output: str) -> str:
        return "".join(self._by_package(output).values())

    def read(self, outcome: Completed) -> Iterator[Result]:
        for package, text in self._by_package(outcome.output).items():
            yield from self._results(text, package)

    def unit(self, test: str) -> str:
        return posixpath.dirname(file_of(test)) or "."

    def build(self, shell: Shell, product: str, files: Mapping[str, bytes], unit: str, seconds: float) -> str:
        laid = dict(files)
        for path, content in files.items():
            if b"sargamVariant" in content and (package := re.search(rb"^package (\w+)", content, re.MULTILINE)):
                beside = posixpath.join(posixpath.dirname(path), "sargam_variant.go")
                laid[beside] = _VARIANT.format(package[1].decode()).encode()
        flags: list[str] = []
        for index, word in enumerate(self.command):
            if flag := _BUILD_FLAG.match(word):
                flags += self.command[index : index + (2 if flag[1] else 1)]
        # With `-e` the compiler goes on past its tenth error, and without debugging tables linking is far quicker.
        words = ["test", "-c", "-vet=off", "-gcflags=-e -N -l -dwarf=false", "-ldflags=-s -w", *flags]
        words += ["-o", str(shell.scratch / product), f"./{unit}"]
        outcome = shell.run([self.command[0], *words], seconds, files=laid, variables=self.variables(shell, Job()))
        return "" if outcome.status == 0 else outcome.output or "stopped"

    def test(
        self, shell: Shell, product: str, unit: str, tests: Sequence[str], variant: int, seconds: float
    ) -> list[Result]:
        words = [
            str(shell.scratch / product),
            "-test.v",
            "-test.failfast",
            f"-test.run={_pattern(map(name_of, tests))}",
        ]
        outcome = self.execute(shell, words, unit, variant, seconds)
        return ended(list(self._results(outcome.output, self.paths.rooted(unit))), tests, outcome)

    @staticmethod
    def _by_package(output: str) -> dict[str, str]:
        texts: dict[str, list[str]] = defaultdict(list)
        for line in output.splitlines():
            package, text = "", f"{line}\n"
            with suppress(ValueError, AttributeError, RecursionError):
                event = json.loads(line)
                package, text = str(event.get("Package", "")), str(event.get("Output", ""))
            texts[package].append(text)
        return {package: "".join(parts) for package, parts in texts.items()}

    def _results(self, text: str, package: str) -> Iterator[Result]:
        """Subtests count as part of their test."""
        said: dict[str, str] = defaultdict(str)
        last: dict[str, re.Match[str]] = {}
        events = list(_EVENT.finditer(text))
        for event, end in zip(events, [*(each.start() for each in events[1:]), len(text)], strict=False):
            said[event[3]] += text[event.end() : end]
            last[event[3]] = event
        for name, event in last.items():
            files = self._files.get(name) or ["_test.go"]
            file = max(files, key=lambda path: (_shared_ending(posixpath.dirname(path), package), -len(path)))
            test, seconds = f"{self.paths.local(file)}::{name}", float(event[4] or 0)
            if event[2] in ("PASS", "SKIP"):
                yield Result(test, "passed" if event[2] == "PASS" else "skipped", seconds)
            elif event[1] != "PAUSE":
                result = self.result(Record(test, "failed", seconds, said[name].split("\nFAIL\n")[0]))
                yield result if event[2] else replace(result, kind=STOPPED)

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, text in self.files("_test.go"):
            for name in re.findall(r"^func ((?:Test|Example|Fuzz)\w*)\(", text, re.MULTILINE):
                found[name].append(path)
        return found


def _pattern(names: Iterable[str]) -> str:
    return f"^({'|'.join(map(re.escape, names))})$"


def _shared_ending(folder: str, package: str) -> int:
    pairs = zip(reversed(folder.split("/")), reversed(package.split("/")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
