"""Saves what each stage offers for unseen one-line fixes, with the line given. `bench.models.pooling` makes the table.

python -m bench.models.stages FOLDER TRAINING CLONE...

Results are saved case by case, so a run resumes. As in the SarGaM paper, the commit's subject is the intent. Search
knows the repository's history up to the fix.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import typer

from bench.models.fixes import Case, cases
from index.corpus import Corpus, History
from index.history import Commit, read_history
from index.parsing.syntax import text
from index.store import subject
from worker.contract.clues import Clues
from worker.contract.site import Site
from worker.models.editor import Draft, Editor
from worker.models.generator.loading import Generator, load_generator
from worker.models.generator.prompt import Prompt, patch_text
from worker.models.network.context import lex
from worker.propose.edits.scope import survey

Result = dict[str, Any]
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
BEAMS, MORE_BEAMS = 5, 8
SEARCHED, REFINED = 10, 3
LINES_ABOVE, LINES_BELOW = 5, 2


def saved(path: Path) -> dict[str, Result]:
    return {result["case"]: result for result in map(json.loads, path.read_text().splitlines())}


def resume(path: Path, chosen: Iterable[Case], run: Callable[[Case], Result]) -> dict[str, Result]:
    with path.open("a") as file:
        done = saved(path)
        for case in chosen:
            if case.name not in done:
                print(json.dumps({"case": case.name, **run(case)}), file=file, flush=True)
    return saved(path)


def histories(corpus: Corpus) -> Callable[[Case], History]:
    """Gives what came before a case. Cases must come oldest first, because history is learned as they go by."""

    @cache
    def past(clone: Path) -> tuple[History, list[Commit]]:
        return corpus.history_of_clone(clone), sorted(read_history(clone), key=lambda commit: -commit.moment)

    def before(case: Case) -> History:
        history, unlearned = past(case.clone)
        earlier = [commit for commit in unlearned if commit.moment < case.commit.moment]
        del unlearned[len(unlearned) - len(earlier) :]
        history.remember(iter(earlier))
        return history

    return before


def told(case: Case) -> Clues:
    intent, nothing = subject(case.commit), frozenset[str]()
    return Clues("", "", intent, nothing, nothing, nothing, frozenset(lex(intent)), nothing)


def searcher(corpus: Corpus) -> Callable[[Case], Result]:
    history_before = histories(corpus)

    def search(case: Case) -> Result:
        history, site, clues, intent = history_before(case), case.site, told(case), subject(case.commit)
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


def timed(work: Callable[[], Any]) -> Result:
    started = time.thread_time()
    return {"lines": work(), "seconds": time.thread_time() - started}


def generate(generator: Generator, case: Case, searched: Result, with_patch: bool) -> Result:
    """The wider beam is what the generator would make of the time that the editor takes."""
    prompt = prompt_for(case.site, searched["intent"])
    result = {"prompt": timed(partial(generator.score, prompt, [""]))}
    result["generated"] = timed(partial(generator.lines, prompt, BEAMS))
    result["wider"] = timed(partial(generator.lines, prompt, MORE_BEAMS))
    if with_patch:
        result["guided"] = timed(partial(generator.lines, replace(prompt, patch=searched["patch"]), BEAMS))
    return result


def prompt_for(site: Site, intent: str) -> Prompt:
    source, at = site.source, site.line
    above, below = source.text(at - LINES_ABOVE, at - 1), source.text(at + 1, at + LINES_BELOW)
    return Prompt("rewrite", above, source.line(at), below, intent=intent)


def modify(editor: Editor, case: Case, searched: Result, generated: Result) -> Result:
    """The editor's lines for the suspect line itself, and then for the other stages' best."""
    source, at, bug = case.site.source, case.site.line, case.site.code
    before, after = source.text(1, at - 1), source.text(at + 1, len(source.lines))
    fresh = [offer for offer in generated["generated"]["lines"] if lex(offer[0]) != lex(bug)]
    drafts = [bug, *(line for line, _ in (*searched["search"][:REFINED], *fresh[:REFINED]))]
    asked = [Draft(before, bug, after, draft, searched["intent"]) for draft in drafts]
    return {"drafts": drafts, "modified": timed(partial(editor.refine, asked))}


def main(
    folder: Path, training: Path, clones: list[Path], count: int = 500, model: str = MODEL, weights: Path | None = None
) -> None:
    """Every fifth case is also tried with the nearest patch in the prompt. Delete modify.jsonl to try other weights."""
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    chosen = cases(training, clones)[:count]
    with tempfile.TemporaryDirectory() as home:
        search = searcher(Corpus.open(f"sqlite:///{home}/corpus.db", Path(home)))
        # One installation's habits are shared, so the repositories advance through time together.
        searched = resume(folder / "search.jsonl", sorted(chosen, key=lambda case: case.commit.moment), search)
    generator, fifth = cache(partial(load_generator, model, "cpu")), {case.name for case in chosen[::5]}
    generated = resume(
        folder / "generate.jsonl", chosen, lambda c: generate(generator(), c, searched[c.name], c.name in fifth)
    )
    editor = Editor.load(weights)
    resume(folder / "modify.jsonl", chosen, lambda c: modify(editor, c, searched[c.name], generated[c.name]))


if __name__ == "__main__":
    typer.run(main)
