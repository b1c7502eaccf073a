"""The editor on unseen one-line fixes, line given: alone, and on top of search's candidates.

python -m bench.models.editor RESULTS.jsonl TRAINING CLONE...

Candidates are saved case by case, so a run resumes. Search here is the starter set with the file's scope.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
import typer

from bench.models.fixes import Case, cases
from bench.models.intervals import gain, mean
from index.adapt import adapt, starter_set
from index.edits.counts import Counts
from index.edits.spans import Line
from index.languages import PYTHON
from worker.clues import Clues
from worker.models.editor import Draft, Editor
from worker.models.network.scene import lex
from worker.propose.scope import survey

Offers = Sequence[tuple[str, float]]
Result = dict[str, Any]
REFINED = 3
NO_CLUES = Clues("", "", "", *[frozenset[str]()] * 5)


def search(case: Case) -> Offers:
    scope = survey(None, case.site, NO_CLUES).scope  # type: ignore[arg-type]
    found = adapt(Line(case.site.code, PYTHON), scope, PYTHON, starter_set(PYTHON), Counts({}), (), 50)
    return [(adaptation.text, adaptation.probability) for adaptation in found]


def refine(editor: Editor, case: Case, drafts: Iterable[str]) -> Sequence[Offers]:
    source, line = case.site.source, case.site.line
    before, after = source.text(1, line - 1), source.text(line + 1, len(source.lines))
    return editor.refine([Draft(before, case.site.code, after, draft) for draft in drafts])


def measure(editor: Editor, case: Case) -> Result:
    started = time.thread_time()
    (alone,) = refine(editor, case, [case.site.code])
    seconds = time.thread_time() - started
    searched = search(case)
    refined = refine(editor, case, [text for text, _ in searched[:REFINED]])
    return {"is_fix": case.commit.is_fix, "seconds": seconds, "editor": alone, "search": searched, "refined": refined}


def resumable(path: Path, chosen: list[Case], run: Callable[[Case], Result]) -> list[Result]:
    with path.open("a+") as file:
        file.seek(0)
        done = {result["case"]: result for result in map(json.loads, file)}
        for case in chosen:
            if case.name not in done:
                done[case.name] = {"case": case.name, "bug": case.site.code, "fixed": case.fixed, **run(case)}
                print(json.dumps(done[case.name]), file=file, flush=True)
    return [done[case.name] for case in chosen]


def rank(result: Result, *weighted: tuple[float, Offers]) -> float:
    """Where the real fix comes when the offers are pooled, counting from zero."""
    pool: Counter[tuple[str, ...]] = Counter()
    for weight, offers in weighted:
        for text, probability in offers:
            pool[lex(text)] += weight * probability  # type: ignore[assignment]
    order = [words for words, _ in pool.most_common() if words != lex(result["bug"])]
    return order.index(lex(result["fixed"])) if lex(result["fixed"]) in order else float("inf")


def after_refining(offers: Offers, refined: Sequence[Offers]) -> list[tuple[float, Offers]]:
    return [(probability, lines) for (_, probability), lines in zip(offers, refined, strict=False)]


def table(results: list[Result], systems: dict[str, Callable[[Result], float]], tops: Sequence[int] = (1, 5)) -> None:
    """Each system's exact match, and its gain over the row above."""
    previous: dict[int, list[bool]] = {}
    for name, system in systems.items():
        ranks = [system(result) for result in results]
        hits = {top: [place < top for place in ranks] for top in tops}
        cells = [
            f"top-{t} {mean(hits[t])}" + (f", gain {gain(hits[t], previous[t])}" if previous else "") for t in tops
        ]
        print(f"  {name}: {'; '.join(cells)}")
        previous = hits


SYSTEMS: dict[str, Callable[[Result], float]] = {
    "editor": lambda r: rank(r, (1, r["editor"])),
    "search": lambda r: rank(r, (1, r["search"])),
    "search + editor on the line": lambda r: rank(r, (1, r["search"]), (1, r["editor"])),
    "and on search's candidates": lambda r: rank(
        r, (1, r["search"]), (1, r["editor"]), *after_refining(r["search"], r["refined"])
    ),
}


def main(results: Path, training: Path, clones: list[Path], count: int = 1000, weights: Path | None = None) -> None:
    torch.set_num_threads(1)
    editor = Editor.load(weights)
    measured = resumable(results, cases(training, clones)[:count], lambda case: measure(editor, case))
    for title, some in (("changes", measured), ("whose subject says fix", [r for r in measured if r["is_fix"]])):
        print(len(some), title)
        table(some, SYSTEMS)
    only = [r for r in measured if SYSTEMS["editor"](r) < 8 and SYSTEMS["search"](r) == float("inf")]
    print(f"{len(only)} are among the editor's 8 and not among search's 50")
    print(f"median time for one line: {1000 * sorted(r['seconds'] for r in measured)[len(measured) // 2]:.0f} ms")


if __name__ == "__main__":
    typer.run(main)
