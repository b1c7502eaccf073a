"""Saves what each stage offers for unseen one-line fixes, with the line given. `bench.models.pooling` makes the table.

python -m bench.models.stages FOLDER TRAINING CLONE...

Results are saved case by case, so a run resumes. As in the SarGaM paper, the commit's subject is the intent. Search
knows the repository's history up to the fix.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import typer

from bench.models.fixes import Case, cases
from index.corpus import Corpus
from index.history import Commit, read_history
from index.store import subject
from worker.clues import Clues
from worker.models.editor import Draft, Editor
from worker.models.generator.loading import Generator, load_generator
from worker.models.generator.prompt import Prompt, patch_text
from worker.models.network.scene import lex
from worker.propose.scope import survey
from worker.syntax import text

Result = dict[str, Any]
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
BEAMS, MORE_BEAMS = 6, 10
SEARCHED, REFINED = 10, 2
LINES_ABOVE, LINES_BELOW = 6, 3


def saved(path: Path) -> dict[str, Result]:
    return {result["case"]: result for result in map(json.loads, path.read_text().splitlines())}


def resume(path: Path, chosen: Iterable[Case], run: Callable[[Case], Result]) -> dict[str, Result]:
    with path.open("a") as file:
        done = saved(path)
        for case in chosen:
            if case.name not in done:
                print(json.dumps({"case": case.name, **run(case)}), file=file, flush=True)
    return saved(path)


def searcher(corpus: Corpus) -> Callable[[Case], Result]:
    """Cases must come oldest first, because history is learned as they go by."""

    @cache
    def past(clone: Path) -> tuple[Any, list[Commit]]:
        return corpus.history_of_clone(clone), sorted(read_history(clone), key=lambda commit: -commit.moment)

    def search(case: Case) -> Result:
        (history, unlearned), site, intent = past(case.clone), case.site, subject(case.commit)
        earlier = [commit for commit in unlearned if commit.moment < case.commit.moment]
        del unlearned[len(unlearned) - len(earlier) :]
        history.remember(iter(earlier))
        nothing = frozenset[str]()
        clues = Clues("", "", intent, nothing, nothing, nothing, frozenset(lex(intent)), nothing)
        function = text(site.source.syntax.function(site.line))
        found = history.adapt(site.code, survey(None, site, clues).scope, function=function, intent=intent, limit=50)
        hits = history.search(site.code, function, intent, limit=1)
        return {
            "bug": site.code,
            "fixed": case.fixed.strip(),
            "is_fix": case.commit.is_fix,
            "intent": intent,
            "search": [(adaptation.text, adaptation.probability) for adaptation in found],
            "patch": patch_text(hits[0].patch) if hits else "",
        }

    return search


def refine(editor: Editor, case: Case, drafts: Iterable[str]) -> Sequence[Sequence[tuple[str, float]]]:
    source, line = case.site.source, case.site.line
    before, after = source.text(1, line - 1), source.text(line + 1, len(source.lines))
    return editor.refine([Draft(before, case.site.code, after, draft) for draft in drafts])


def propose(generator: Generator, editor: Editor, case: Case, searched: Result, with_rivals: bool) -> Result:
    source, at, seconds = case.site.source, case.site.line, {}

    def timed(name: str, work: Callable[..., Any], *arguments: object) -> Any:
        started = time.thread_time()
        answer = work(*arguments)
        seconds[name] = time.thread_time() - started
        return answer

    above, below = source.text(at - LINES_ABOVE, at - 1), source.text(at + 1, at + LINES_BELOW)
    prompt = Prompt("rewrite", above, source.line(at), below, intent=searched["intent"])
    timed("prompt", generator.score, prompt, [""])
    generated = timed("generate", generator.lines, prompt, BEAMS)
    fresh = [offer for offer in generated if lex(offer[0]) != lex(case.site.code)]
    drafts = [case.site.code, *(line for line, _ in (*searched["search"][:REFINED], *fresh[:REFINED]))]
    refined = timed("modify", refine, editor, case, drafts)
    others = chain(searched["search"][:SEARCHED], refined[0], *(lines[:2] for lines in refined[1:]))
    scores = timed("score", generator.score, prompt, sorted(dict(others).keys() - dict(generated).keys()))
    result = {"generated": generated, "refined": list(zip(drafts, refined, strict=True)), "scores": scores}
    if with_rivals:
        result["more"] = timed("more", generator.lines, prompt, MORE_BEAMS)
        result["guided"] = generator.lines(replace(prompt, patch=searched["patch"]), BEAMS)
    return {**result, "seconds": seconds}


def main(
    folder: Path, training: Path, clones: list[Path], count: int = 500, model: str = MODEL, weights: Path | None = None
) -> None:
    """Every fifth case is also tried with a wider beam, and with the nearest patch in the prompt."""
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    chosen = cases(training, clones)[:count]
    with tempfile.TemporaryDirectory() as home:
        search = searcher(Corpus.open(f"sqlite:///{home}/corpus.db", Path(home)))
        # One installation's habits are shared, so the repositories advance through time together.
        searched = resume(folder / "search.jsonl", sorted(chosen, key=lambda case: case.commit.moment), search)
    generator, editor = load_generator(model, "cpu"), Editor.load(weights)
    fifth = {case.name for case in chosen[::5]}
    resume(folder / "models.jsonl", chosen, lambda c: propose(generator, editor, c, searched[c.name], c.name in fifth))


if __name__ == "__main__":
    typer.run(main)
