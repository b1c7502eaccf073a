"""Steps 4 and 5: asks the models about the likeliest sites, in the background, and adds their lines to the search."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import Literal

from index.corpus import History
from index.errors import SargamError
from worker.candidate import Candidate
from worker.clues import Clues
from worker.frontier import Frontier
from worker.locate import Site
from worker.models.generator.prompt import Prompt
from worker.models.host import Lines, Models
from worker.report import Origin
from worker.request import Cancelled
from worker.source import Edit
from worker.syntax import first_line, last_line, text
from worker.workspace import Workspace

_BEAMS = 16
_SITES = 40
_LINES_AROUND = 20


class _Asker:
    def __init__(
        self, workspace: Workspace, clues: Clues, history: History | None, models: Models, frontier: Frontier
    ) -> None:
        self._workspace, self._clues, self._history = workspace, clues, history
        self._models, self._frontier = models, frontier
        self._patches: dict[str, str] = {}
        self.stopped = threading.Event()

    def run(self, sites: list[Site]) -> None:
        jobs: list[tuple[float, str, Callable[[], None]]] = []
        for site in sites[:_SITES]:
            jobs.append((site.probability, "generator", partial(self._generate, site, "rewrite")))
            jobs.append((site.probability * 0.4, "generator", partial(self._generate, site, "infill")))
        broken = set()
        with suppress(Cancelled):
            for _, model, job in sorted(jobs, key=lambda job: -job[0]):
                try:
                    if model not in broken:
                        job()
                except SargamError as error:
                    broken.add(model)
                    self._workspace.notes.append(f"Carrying on with the other stages: {error}.")

    def _check(self) -> None:
        if self.stopped.is_set():
            raise Cancelled

    def _generate(self, site: Site, style: Literal["rewrite", "infill"]) -> None:
        clues, (above, below) = self._clues, surrounding_code(site)
        prompt = Prompt(
            style, above, site.source.line(site.line), below, clues.error, clues.test, self._patch(site), clues.intent
        )
        (lines,) = self._models.ask("generator", self._check, prompt=asdict(prompt), count=_BEAMS)
        origin = Origin("generate", "the code model" if self._models.name == "auto" else self._models.name)
        self._frontier.add(_replacements(site, lines, origin, 0.04))
        self._frontier.add(_insertions(site, lines, origin, 0.008))

    def _patch(self, site: Site) -> str:
        """The nearest past patch. A function's sites all get its first one, so that they share a prompt."""
        function = text(site.source.syntax.function(site.line))
        if self._history and function not in self._patches:
            hits = self._history.search(site.code, function, self._clues.intent, limit=1)
            sides = [(sign, side) for hit in hits for sign, side in (("-", hit.patch.before), ("+", hit.patch.after))]
            self._patches[function] = "\n".join(sign + line for sign, side in sides for line in side.splitlines())
        return self._patches.get(function, "")


def surrounding_code(site: Site) -> tuple[str, str]:
    """The enclosing function above and below the site, without its docstring."""
    source, function = site.source, site.source.syntax.function(site.line)
    first = max(first_line(function), site.line - 2 * _LINES_AROUND) if function else site.line - _LINES_AROUND // 2
    last = min(last_line(function), site.line + _LINES_AROUND) if function else site.line + _LINES_AROUND // 2

    def code(numbers: range) -> str:
        long_docstrings = (source.syntax.statement(number) for number in numbers)
        return "\n".join(
            source.line(number)
            for number, statement in zip(numbers, long_docstrings, strict=True)
            if source.line(number).strip() and not (statement and statement.is_docstring and len(statement.lines) > 4)
        )

    return code(range(first, site.line)), code(range(site.line + 1, last + 1))


def _ranked(site: Site, lines: Lines, best: float) -> Iterator[tuple[str, float]]:
    """Likelihoods go by rank alone, because one model's probabilities do not compare with another's."""
    fresh = (line for line, _ in lines if line != site.code and line.isprintable())
    return ((line, best / (rank + 1)) for rank, line in enumerate(fresh))


def _replacements(site: Site, lines: Lines, origin: Origin, best: float) -> Iterator[Candidate]:
    for line, likelihood in _ranked(site, lines, best):
        yield Candidate(site, (site.source.rewrite(site.line, line),), likelihood, origin)


def _insertions(site: Site, lines: Lines, origin: Origin, best: float) -> Iterator[Candidate]:
    for line, likelihood in _ranked(site, lines, best):
        yield Candidate(
            site, (Edit(site.line, site.line, (site.source.margin(site.line) + line,)),), likelihood, origin
        )


@contextmanager
def generating(
    workspace: Workspace,
    clues: Clues,
    sites: list[Site],
    history: History | None,
    models: Models | None,
    frontier: Frontier,
) -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether the models are still at work."""
    if not models or models.name == "none":
        yield lambda: False
        return
    asker = _Asker(workspace, clues, history, models, frontier)
    thread = threading.Thread(target=asker.run, args=(sites,), daemon=True)
    thread.start()
    try:
        yield thread.is_alive
    finally:
        asker.stopped.set()
        thread.join(0.3)
