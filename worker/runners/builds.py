"""One sandbox's compiled test programs: of single candidates, of batches of them, and with coverage markers."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from index.parsing.importing import with_imports
from index.parsing.syntax import Node
from worker.contract.results import Line, Result
from worker.runners.shell import Shell
from worker.runners.tools.compiled import CompiledRunner
from worker.runners.traces import diagnostics
from worker.runners.variants import Batch, Variant, body_of

_MOST_ROUNDS = 6
"""A compiler reports syntax, then names and types, then flow or borrowing, each only once the last is in order."""


@dataclass(frozen=True)
class Program:
    slot: str
    """A later program in the same slot takes this one's place."""
    files: Mapping[str, bytes]
    variant: int = 0


class Builds:
    def __init__(self, runner: CompiledRunner, shell: Shell, left: Callable[[], float]) -> None:
        self._runner, self._shell, self._left = runner, shell, left
        self._built: dict[str, tuple[Mapping[str, bytes], str]] = {}
        self._waiting: list[Variant] = []
        self._programs: dict[Variant, Program | None] = {}
        self._unbranchable: set[Node] = set()

    def expect(self, variants: Iterable[Variant]) -> None:
        self._waiting, self._programs = list(variants), {}

    def program(self, variant: Variant, test: str) -> Program | None:
        """None if the variant does not compile. Those that are expected after it are compiled along with it."""
        if variant in self._waiting and variant not in self._programs:
            self._compile_batch(self._waiting[self._waiting.index(variant) :], test)
        if variant not in self._programs:
            source, edits = variant
            return Program("single", {source.path: with_imports(source, source.apply(edits), keep_lines=True)})
        return self._programs[variant]

    def errors(self, program: Program, test: str) -> str:
        """Builds what the test needs, unless that has been done."""
        unit = self._runner.unit(test) or ""
        product = _product(program, unit)
        if product not in self._built or self._built[product][0] != program.files:
            errors = self._runner.build(self._shell, product, program.files, unit, self._left())
            self._built[product] = (program.files, errors)
        return self._built[product][1]

    def faulty_lines(self, program: Program, test: str) -> list[Line]:
        return [place for place, _ in diagnostics(self.errors(program, test), self._runner.paths)]

    def test(self, program: Program, tests: Sequence[str], limits: Sequence[float]) -> list[Result] | None:
        """Until one fails. The first runs alone, since it stops most candidates. None if they do not compile."""
        groups: dict[object, dict[str, float]] = defaultdict(dict)
        for index, (test, limit) in enumerate(zip(tests, limits, strict=True)):
            groups[self._runner.unit(test), index == 0][test] = limit
        results: list[Result] = []
        for group in groups.values():
            names = list(group)
            if self.errors(program, names[0]):
                return None
            unit, seconds = self._runner.unit(names[0]) or "", min(sum(group.values()), max(self._left(), 0.1))
            results += self._runner.test(self._shell, _product(program, unit), unit, names, program.variant, seconds)
            if any(result.status == "failed" for result in results):
                break
        return results

    def _compile_batch(self, variants: list[Variant], test: str) -> None:
        """Drops the variants that the compiler complains of, until the rest compile."""
        wanted, bodies = variants[0], {variant: body_of(variant) for variant in variants}
        variants = [variant for variant in variants if variant not in self._programs]
        assert self._runner.branching
        for _ in range(_MOST_ROUNDS):
            variants = [each for each in variants if bodies[each] and bodies[each] not in self._unbranchable]
            if len(variants) < 2 or (wanted not in variants and wanted not in self._programs):
                return
            batch = Batch(variants, self._runner.branching)
            program = Program("batch", batch.files)
            if not self.errors(program, test):
                self._programs |= {each: Program("batch", batch.files, n) for each, n in batch.numbers.items()}
                return
            invalid, unbranchable = batch.blame(self.faulty_lines(program, test))
            if not invalid and not unbranchable:
                break
            self._unbranchable |= unbranchable
            self._programs |= {each: None for each in invalid if bodies[each] not in unbranchable}
            variants = [each for each in batch.numbers if each not in invalid]
        self._waiting = [each for each in self._waiting if each not in variants]


def _product(program: Program, unit: str) -> str:
    return f"{program.slot}-{hashlib.sha256(unit.encode(errors='replace')).hexdigest()[:8]}"
