"""What search and modify each add to a generator, on unseen one-line fixes with the line given.

python -m bench.models.stages RESULTS.jsonl TRAINING CLONE...

Every row has the same beams. Search adds the nearest earlier patch to the prompt, and its own adapted candidates.
Modify refines the line and the best few of both. The generator's lines are weighted by rank, as in a repair.
"""

import tempfile
from functools import cache
from pathlib import Path

import torch
import typer

from bench.models.editor import REFINED, Offers, Result, after_refining, rank, refine, resumable, search, table
from bench.models.fixes import Case, cases
from index.corpus import Corpus, History
from index.history import list_commits
from worker.generate import surrounding_code
from worker.models.editor import Editor
from worker.models.generator.loading import load_generator
from worker.models.generator.prompt import Prompt
from worker.models.network.scene import lex
from worker.models.training.lora import earlier_patch

BEAMS = 8
BEST_GENERATED = 0.04


def by_rank(lines: Offers, bug: str) -> Offers:
    fresh = (text for text, _ in lines if lex(text) != lex(bug))
    return [(text, BEST_GENERATED / place) for place, text in enumerate(fresh, 1)]


def main(
    results: Path,
    training: Path,
    clones: list[Path],
    count: int = 500,
    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct",
) -> None:
    torch.set_num_threads(1)
    generator, editor = load_generator(model, "cpu"), Editor.load()

    @cache
    def past(clone: Path) -> tuple[History, dict[str, int]]:
        history = corpus.history_of_clone(clone)
        history.learn(clone)
        return history, list_commits(clone, "HEAD")

    def measure(case: Case) -> Result:
        (above, below), line = surrounding_code(case.site), case.site.source.line(case.site.line)
        patch = earlier_patch(*past(case.clone), case.commit, case.site.code)
        plain, guided = (
            by_rank(generator.lines(Prompt("rewrite", above, line, below, patch=shown), BEAMS), line)
            for shown in ("", patch)
        )
        searched = search(case)
        drafts = [(line, 1.0), *searched[:REFINED], *guided[:REFINED]]
        refined = refine(editor, case, [text for text, _ in drafts])
        return {"plain": plain, "guided": guided, "search": searched, "drafts": drafts, "refined": refined}

    with tempfile.TemporaryDirectory() as home:
        corpus = Corpus.open(f"sqlite:///{home}/corpus.db", Path(home))
        measured = resumable(results, cases(training, clones)[:count], measure)
    print(len(measured), "changes")
    table(
        measured,
        {
            "generate": lambda r: rank(r, (1, r["plain"])),
            "search + generate": lambda r: rank(r, (1, r["guided"]), (1, r["search"])),
            "search + generate + modify": lambda r: rank(
                r, (1, r["guided"]), (1, r["search"]), *after_refining(r["drafts"], r["refined"])
            ),
        },
    )


if __name__ == "__main__":
    typer.run(main)
