"""A runner that can also build the tests and run them without the project's build tool around each run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

from worker.contract.results import Result
from worker.runners.marking import marks
from worker.runners.shell import Completed, Shell
from worker.runners.tools.runner import STOPPED, Job, Runner
from worker.runners.variants import Branching


class CompiledRunner(Runner, ABC):
    selects = reports_progress = True
    branching: Branching | None = None
    """None where building costs too little to be worth sharing among candidates."""

    @abstractmethod
    def unit(self, test: str) -> str | None:
        """What has to be built for this test, or None if only the command itself can run it."""

    def takes(self, files: Mapping[str, bytes]) -> bool:
        """Whether `build` would notice a change to these files."""
        return True

    def set_up(self, shell: Shell, built: bool, seconds: float) -> None:
        """Called once in each sandbox, with whether the command has just built the unpatched code there."""

    @abstractmethod
    def build(self, shell: Shell, product: str, files: Mapping[str, bytes], unit: str, seconds: float) -> str:
        """Builds the unit under the name `product`, and returns nothing, or the compiler's errors."""

    @abstractmethod
    def test(
        self, shell: Shell, product: str, unit: str, tests: Sequence[str], variant: int, seconds: float
    ) -> list[Result]:
        """Runs tests of the unit within this much processor time. It may stop at the first that fails."""

    def execute(self, shell: Shell, words: Sequence[str], folder: str, variant: int, seconds: float) -> Completed:
        """Runs a built test program."""
        variables = self.variables(shell, Job(first=True)) | {"SARGAM_VARIANT": str(variant)}
        return shell.run(words, 1 + 3 * seconds, variables=variables, folder=folder, processor=seconds)


def ended(results: list[Result], tests: Sequence[str], outcome: Completed) -> list[Result]:
    """The results of one test program, with its coverage, and with the reason why it stopped if it did."""
    if outcome.status != 0 and all(result.status != "failed" for result in results):
        passed = {result.test for result in results}
        results = [*results, *[Result(test, "failed", kind=STOPPED) for test in tests if test not in passed][:1]]
    kind, lines = "Hang" if outcome.status is None else "Crash", marks(outcome.output)
    return [replace(each, kind=kind if each.kind == STOPPED else each.kind, lines=lines) for each in results]
