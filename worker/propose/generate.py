"""Asks the generator, the completer and the editor for lines at the likeliest sites."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from typing import Any, Literal

from index.errors import SargamError
from index.languages import PYTHON
from index.parsing.source import Edit
from index.parsing.syntax import first_line, last_line, text
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.diagnosis import Diagnosis
from worker.contract.outcome import Outcomes
from worker.contract.report import Origin
from worker.contract.request import Cancelled
from worker.contract.site import Site
from worker.models.generator.prompt import Prompt, patch_text
from worker.models.host import Lines, Models
from worker.models.network.context import lex, loose_brackets
from worker.models.weights import Model, own_folder
from worker.propose.history import Learning
from worker.propose.ranking import EditRanker
from worker.workspace import Workspace
lazy from index.corpus import History

_BEAMS = 16
_ALTERNATIVES = 12
GAP_LINES = 16
_BATCH = 5
_SITES = 40
_LINES_AROUND = 20
_GENERATED = Origin("generate", "the code model")


def generate(
    learning: Learning, models: Models | None, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes
) -> Iterator[Candidate]:
    if models and models.name != "none" and not diagnosis.failure.findings:
        models.start()
        ranker = cache(
            partial(EditRanker, failure=diagnosis.failure, clues=diagnosis.clues, branch=workspace.copy.branch)
        )
        for candidate in _Asker(workspace, diagnosis.clues, learning.history(), models, outcomes).run(diagnosis.sites):
            yield ranker(candidate.site).weighed(candidate)


class _Asker:
    def __init__(
        self, workspace: Workspace, clues: Clues, history: History | None, models: Models, outcomes: Outcomes
    ) -> None:
        self._workspace, self._clues, self._history = workspace, clues, history
        self._models, self._outcomes = models, outcomes
        self._patches: dict[str, str] = {}
        self._drafts: dict[Site, list[str]] = defaultdict(list)

    def run(self, sites: Sequence[Site]) -> Iterator[Candidate]:
        jobs: list[tuple[float, Model, Callable[[], Iterator[Candidate]]]] = []
        for site in sites[:_SITES]:
            jobs.append((site.probability, "generator", partial(self._generate, site, "rewrite")))
            jobs.append((site.probability * 0.4, "generator", partial(self._generate, site, "infill")))
            if site.statement and site.statement.first == site.line and site.statement.function:
                jobs.append((site.probability * 0.2, "generator", partial(self._generate_block, site)))
        sites = [site for site in sites[:_SITES] if site.source.language is PYTHON]
        jobs += [(site.probability * 0.3, "editor", partial(self._modify, [site], True)) for site in sites]
        # The small models take a fraction of the generator's time for a site, so they get to each one sooner.
        for start in range(0, len(sites), _BATCH):
            batch = sites[start : start + _BATCH]
            jobs.append((batch[0].probability * 4, "editor", partial(self._modify, batch, False)))
            jobs.append((batch[0].probability * 2, "completer", partial(self._complete, batch)))
        broken = set()
        for _, model, job in sorted(jobs, key=lambda job: -job[0]):
            try:
                yield from job() if model not in broken else ()
            except SargamError as error:
                broken.add(model)
                self._workspace.notes.append(f"Carrying on with the other stages: {error}.")

    def _check(self) -> None:
        if self._outcomes.closed.is_set():
            raise Cancelled

    def _generate(self, site: Site, style: Literal["rewrite", "infill"]) -> Iterator[Candidate]:
        above, below = surrounding_code(site)
        lines = self._write(site, style, above, site.source.line(site.line), below, _BEAMS)
        self._drafts[site] += [line for line, _ in lines if line != site.code][:2]
        yield from _replacements(site, lines, _GENERATED, 0.04)
        yield from _insertions(site, lines, _GENERATED, 0.008)

    def _generate_block(self, site: Site) -> Iterator[Candidate]:
        """Asks for a statement, such as a guard with its body, that is missing above the site."""
        (above, below), source = surrounding_code(site), site.source
        below = f"{source.line(site.line)}\n{below}"
        blocks = self._write(site, "block", above, source.margin(site.line), below, _BEAMS // 2)
        yield from _insertions(site, blocks, _GENERATED, 0.02)

    def _write(
        self, site: Site, style: Literal["rewrite", "infill", "block"], above: str, line: str, below: str, count: int
    ) -> Lines:
        clues, language = self._clues, site.source.language.name
        prompt = Prompt(style, above, line, below, clues.error, clues.test, self._patch(site), clues.intent, language)
        return self._ask("generator", [asdict(prompt)], count)[0]

    def _modify(self, sites: Sequence[Site], generated: bool) -> Iterator[Candidate]:
        """Has the editor refine the suspect lines themselves, or the generator's best lines for them."""
        drafts = [(site, draft) for site in sites for draft in (self._drafts[site] if generated else [site.code])]
        hint = f"{self._clues.intent}\n{self._clues.error}"
        items = [
            {**_around(site, site.line + 1), "line": site.code, "draft": draft, "hint": hint} for site, draft in drafts
        ]
        origin = Origin("modify", "the editor")
        for (site, _), lines in zip(drafts, self._ask("editor", items, _ALTERNATIVES) if items else (), strict=True):
            yield from _replacements(site, lines, origin, 0.008 if generated else 0.025)

    def _complete(self, sites: Sequence[Site]) -> Iterator[Candidate]:
        gaps = [site for site in sites if site.statement and site.statement.first == site.line]
        items = [_around(site, site.line) for site in gaps]
        for site, lines in zip(gaps, self._ask("completer", items, GAP_LINES) if items else (), strict=True):
            yield from _insertions(site, whole_statements(lines), Origin("complete", "the completer"), 0.004)

    def _ask(self, model: Model, items: list[dict[str, Any]], count: int) -> list[Lines]:
        weights = own_folder(self._history.folder) if self._history else None
        return self._models.ask(model, items, count, weights, self._check)

    def _patch(self, site: Site) -> str:
        """The nearest past patch. A function's sites all get its first one, so that they share a prompt."""
        function, language = text(site.source.syntax.function(site.line)), site.source.language.name
        if self._history and function not in self._patches:
            hits = self._history.search(site.code, function, self._clues.intent, language=language, limit=1)
            self._patches[function] = patch_text(hits[0].patch) if hits else ""
        return self._patches.get(function, "")


def _around(site: Site, resume: int) -> dict[str, Any]:
    source = site.source
    return {
        "before": source.text(site.line - 2 * _LINES_AROUND, site.line - 1),
        "after": source.text(resume, resume + _LINES_AROUND),
    }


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


def whole_statements(lines: Lines) -> Lines:
    """Code that runs cannot lack a block's header, or half of a pair of brackets."""
    return [(line, chance) for line, chance in lines if line[-1:] not in ":," and not loose_brackets(lex(line))]


def _ranked(site: Site, lines: Lines, best: float) -> Iterator[tuple[str, float]]:
    """Likelihoods go by rank alone, because one model's probabilities do not compare with another's."""
    fresh = (line for line, _ in lines if line != site.code and line.replace("\n", "").replace("\t", "").isprintable())
    return ((line, best / (rank + 1)) for rank, line in enumerate(fresh))


def _replacements(site: Site, lines: Lines, origin: Origin, best: float) -> Iterator[Candidate]:
    for line, likelihood in _ranked(site, lines, best):
        yield Candidate(site, (site.source.rewrite(site.line, line),), likelihood, origin, {origin.stage: likelihood})


def _insertions(site: Site, lines: Lines, origin: Origin, best: float) -> Iterator[Candidate]:
    for line, likelihood in _ranked(site, lines, best):
        edit = Edit(site.line, site.line, tuple(site.source.margin(site.line) + row for row in line.split("\n")))
        yield Candidate(site, (edit,), likelihood, origin, {origin.stage: likelihood})
