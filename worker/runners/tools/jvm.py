"""Maven and Gradle. Either runs once, to give the class path; candidates then go to one JVM that stays alive."""

import json
import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from index.languages.java import JAVA
from worker.contract.check import Command
from worker.contract.results import Result, file_of
from worker.runners.marking import interruptible
from worker.runners.shell import Completed, Shell
from worker.runners.tools.compiled import CompiledRunner
from worker.runners.tools.runner import STOPPED, Job, name_of, records
from worker.runners.variants import Branching
from worker.sandbox.snapshot import Snapshot

_CLASS_PATH = re.compile(r"^(?:\[DEBUG\] )?(test|provider) (?:class|module)path: +(/.*)", re.MULTILINE | re.IGNORECASE)
_TEST_METHOD = re.compile(r"@(?:[\w.]+\.)?\w*Test\b[^{;]*?\bvoid\s+(\w+)\s*\(|public void (test\w*)\(\)")
_CONSTANT = re.compile(rb"\b([A-Z]\w*)\s*=[^=].*")
_TICK = 'if (System.getProperties().containsKey("sargam.late")) throw new Error();'
_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-DontCompileHugeMethods -XX:-UsePerfData -Xms128m -Xmx1g"
_START_SECONDS = 20


class _Jvm(CompiledRunner):
    branching = Branching(
        "sargamVariant == {0}",
        preamble='int sargamVariant = java.lang.Integer.getInteger("sargam.variant");',
        opening="if ({0}) {{",
        otherwise="} else if (true) {",
        no_result="throw new Error();",
    )

    def __init__(self, command: Command, snapshot: Snapshot, folder: str) -> None:
        super().__init__(command, snapshot, folder)
        self._class_paths: dict[str, list[str]] = {}
        """By module. Its own entries are relative to the checkout, which lies elsewhere in each unsandboxed lane."""
        self._class = cache(self._read_class)

    @abstractmethod
    def without_tests(self, shell: Shell) -> Command:
        """The command that builds the tests and runs none."""

    def readable(self, output: str) -> str:
        return re.sub(r"(?m)^(\[DEBUG\].*|    at .*)\n", "", output)

    def read(self, outcome: Completed) -> Iterator[Result]:
        module = None
        for kind, listing in _CLASS_PATH.findall(outcome.output):
            entries = [entry.removeprefix(f"{outcome.root}/") for entry in re.split(r"  +", listing.strip())]
            if kind.lower() == "test":
                module = re.split(r"(?:^|/)(?:target|build)/", entries[0])[0]
            if module is not None:
                self._class_paths[module] = list(dict.fromkeys([*self._class_paths.get(module, ()), *entries]))
        results = list(super().read(outcome))
        yield from results
        reported = {file_of(result.test) for result in results}
        for name in re.findall(r"(?m)^(?:\[INFO\] )?Running ([\w.]+)$", outcome.output)[-1:]:
            if (path := self.paths.find(name.replace(".", "/") + ".java")) and self.paths.local(path) not in reported:
                methods = _TEST_METHOD.findall(self.snapshot.read(path).decode(errors="replace"))
                tests = (f"{self.paths.local(path)}::{one or other}" for one, other in methods)
                yield from (Result(test, "failed", kind=STOPPED) for test in tests)

    def unit(self, test: str) -> str | None:
        path = self.paths.rooted(file_of(test))
        if path not in self.snapshot.files or not re.fullmatch(r"[\w$]+", name_of(test)):
            return None
        return max((name for name in self._class_paths if not name or path.startswith(f"{name}/")), default=None)

    def takes(self, files: Mapping[str, bytes]) -> bool:
        return all(path.endswith(".java") for path in files)

    def set_up(self, shell: Shell, built: bool, seconds: float) -> None:
        """Keeps a copy of the unpatched classes, since later runs of the command overwrite them."""
        if not built:
            shell.run(self.without_tests(shell), seconds, files={})
        own = {entry for entries in self._class_paths.values() for entry in entries if not entry.startswith("/")}
        shell.run(["cp", "-R", "--parents", *own, str(shell.scratch)], seconds, folder=str(shell.root))

    def build(self, shell: Shell, product: str, files: Mapping[str, bytes], unit: str, seconds: float) -> str:
        laid = {path: interruptible(content, JAVA, _TICK) for path, content in files.items()}
        sources = [str(shell.root / path) for path in {*files, *self._users_of_constants(files)}]
        outcome = self._ask(shell, unit, ["build", product, *sources], seconds, laid)
        with suppress(ValueError):
            return str(json.loads(outcome.output))
        return "stopped"

    def test(
        self, shell: Shell, product: str, unit: str, tests: Sequence[str], variant: int, seconds: float
    ) -> list[Result]:
        names = {self.spelt(test): test for test in tests}
        question = ["test", product, str(variant), str(seconds), *names]
        outcome = self._ask(shell, unit, question, _START_SECONDS + 4 * seconds)
        if outcome.status != 0:
            return [Result(tests[0], "failed", kind="Hang" if outcome.status is None else "Crash")]
        found = records(outcome.output)
        return [self.result(replace(record, test=names[record.test])) for record in found if record.test in names]

    def spelt(self, test: str) -> str:
        """As `package.Class#method`."""
        if name_of(test) == test:
            return test
        *nested, method = name_of(test).split("$")
        return "$".join([self._class(file_of(test)), *nested]) + f"#{method}".removesuffix("#")

    def _read_class(self, file: str) -> str:
        path = self.paths.rooted(file)
        text = self.snapshot.read(path).decode(errors="replace") if path in self.snapshot.files else ""
        package = re.findall(r"(?m)^[^\w\n]*package\s+([\w.]+)\s*;", text)[:1]
        return ".".join([*package, posixpath.basename(file).removesuffix(".java")])

    def _users_of_constants(self, files: Mapping[str, bytes]) -> Iterator[str]:
        """The compiler copies a constant into the classes that use it, so those have to be compiled again."""
        names = set()
        for path in files.keys() & self.snapshot.files:
            gone = set(self.snapshot.read(path).splitlines()).difference(files[path].splitlines())
            names |= {found[1].decode() for line in gone if (found := _CONSTANT.search(line))}
        for path, text in self.files(".java") if names else ():
            if any(re.search(rf"\b{name}\b", text) for name in names):
                yield path

    def _ask(
        self, shell: Shell, unit: str, fields: list[str], seconds: float, files: Mapping[str, bytes] | None = None
    ) -> Completed:
        entries = self._class_paths[unit]
        classes = ":".join(str(shell.scratch / entry) for entry in entries if not entry.startswith("/"))
        libraries = ":".join(entry for entry in entries if entry.startswith("/"))
        programs = [str(shell.programs / f"{name}.java") for name in ("Screen", "Junit5", "Junit4")]
        frameworks = [path for path in programs[1:] if "Junit4" in path or "junit-platform-launcher" in libraries]
        java = ("sh", "-c", 'exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" "$@"', "java", *_JVM.split())
        words = [*java, programs[0], classes, libraries, str(shell.scratch), *frameworks]
        return shell.run(words, seconds, files=files, folder=str(shell.root / unit), question="\t".join(fields))


class Maven(_Jvm):
    def words(self, shell: Shell, job: Job) -> Command:
        # Under another name for its record of origins, Maven takes whatever is in the local repository.
        options = ["-B", "-o", "-Daether.enhancedLocalRepository.trackingFilename=sargam", "-DtrimStackTrace=false"]
        options += ["-X"] * job.first + ["-Dmaven.test.failure.ignore=true"] * (not job.until_failure)
        if job.tests:
            names = ",".join(f"{name}*" if "#" in name else name for name in map(self.spelt, job.tests))
            options += [f"-Dtest={names}", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
        return (*(word for word in self.command if word not in ("-q", "--quiet")), *options)

    def without_tests(self, shell: Shell) -> Command:
        return (*self.words(shell, Job()), "-DskipTests")


class Gradle(_Jvm):
    def words(self, shell: Shell, job: Job) -> Command:
        names = ",".join(self.spelt(test).replace("#", ".") + "*" for test in job.tests)
        script = str(shell.programs / "init.gradle")
        return (*self.command, "--offline", "--continue", "--console=plain", "-I", script, f"-Dsargam.tests={names}")

    def without_tests(self, shell: Shell) -> Command:
        return (*self.words(shell, Job()), "-Dsargam.skip=true")
