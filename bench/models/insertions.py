"""Finds the commits that add one line, where the completer writes that line and no other stage does.

python -m bench.models.insertions CLONE...
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
import typer

from bench.models.data import code_edits
from bench.models.fixes import Case
from bench.models.stages import MODEL, histories, told
from index.corpus import Corpus
from index.history import read_history
from index.parsing.source import Source
from worker.contract.site import Site
from worker.models.completer import Completer, Gap
from worker.models.generator.loading import load_generator
from worker.models.generator.prompt import Prompt
from worker.models.network.context import fits, lex
from worker.models.training.sources import contents
from worker.propose.edits.scope import survey
from worker.propose.edits.statements import edit_statements
from worker.propose.generate import GAP_LINES, surrounding_code, whole_statements

BEAMS = 8


def cases(clone: Path) -> Iterator[Case]:
    """Statements inside functions, each with the line that it goes in front of as its site."""
    commits = (commit for commit in read_history(clone, context=0) if code_edits(commit) == 1)
    edits = [(commit, edit) for commit in commits for edit in commit.edits if edit.language == "python"]
    edits = [(c, e) for c, e in edits if not (e.in_test or e.before or "\n" in e.after) and fits(e.after)]
    for (commit, edit), text in zip(edits, contents(clone, [f"{c.sha}^:{e.path}" for c, e in edits]), strict=True):
        source = Source.decode(edit.path, text.encode())
        statement = source and source.syntax.statement(edit.line)
        if source and statement and statement.first == edit.line and statement.function:
            yield Case(clone, commit, Site(source, edit.line, 1.0, (), True), edit.after)


def main(clones: list[Path]) -> None:
    torch.set_num_threads(1)
    chosen, completer = [case for clone in clones for case in cases(clone)], Completer.load()
    written = []
    for case in chosen:
        source, at = case.site.source, case.site.line
        (lines,) = completer.complete([Gap(source.text(1, at - 1), source.text(at, len(source.lines)))], GAP_LINES)
        written += [case] * any(lex(line) == lex(case.fixed) for line, _ in whole_statements(lines))
    print(f"The completer writes {len(written)} of {len(chosen)} lines. Search and the generator lack these:")
    generator = load_generator(MODEL, "cpu")
    with tempfile.TemporaryDirectory() as home:
        history_before = histories(Corpus.open(f"sqlite:///{home}/corpus.db", Path(home)))
        for case in sorted(written, key=lambda case: case.commit.moment):
            site, source, at = case.site, case.site.source, case.site.line
            around = survey(None, site, told(case))
            mined = history_before(case).insertions(source.text(at - 3, at - 1), source.text(at, at + 2), around.scope)
            built_in = ("\n".join(edit.lines) for _, edits in edit_statements(site, around) for edit, _ in edits)
            above, below = surrounding_code(site)
            prompt = Prompt("block", above, source.margin(at), f"{source.line(at)}\n{below}", intent=told(case).intent)
            generated = (line for line, _ in generator.lines(prompt, BEAMS))
            if lex(case.fixed) not in map(lex, (*(each.text for each in mined), *built_in, *generated)):
                print(" ", case.name, case.fixed.strip(), flush=True)


if __name__ == "__main__":
    typer.run(main)
