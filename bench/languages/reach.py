"""How often the real fix is among the candidates that need no model, given its line. No test is run."""

import argparse
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.languages.humanevalfix import problems
from bench.languages.quixbugs import class_tokens, programs
from bench.languages.tasks import MANIFESTS, Task
from index.corpus import Corpus
from index.tokens import spelling
from worker.contract.failure import Failure
from worker.contract.results import Run
from worker.contract.site import Site
from worker.diagnose.clues import read_clues
from worker.propose.search import propose


def rank(task: Task, fixed: str, corpus: Corpus) -> int | None:
    """The place of the first candidate that has the real fix's tokens."""
    with task.workspace() as workspace:
        source, failure = workspace.copy.source(task.path), Failure(Run())
        assert source and task.line
        site, history = Site(source, task.line, 1, (), True), corpus.history_of_clone(workspace.copy.snapshot.checkout)
        candidates = propose(workspace, failure, read_clues(workspace, failure), history, site)

    def tokens(code: str) -> list[str]:
        quixbugs = "package " in code and task.language == "java"
        return [each.text for each in class_tokens(code)] if quixbugs else spelling(code, source.language)

    real = tokens(fixed)
    known = set(spelling(fixed, source.language))
    likely = ((place, each) for place, each in enumerate(candidates, 1) if known.issuperset(each.spellings[1]))
    return next((place for place, each in likely if tokens(each.change.after.decode()) == real), None)


def _humanevalfix(clones: Path, language: str, every: int) -> Iterator[tuple[Task, str]]:
    for problem in problems(clones, language)[::every]:
        task, row = problem.task([]), problem.row
        buggy = task.files[task.path]
        fixed = buggy.replace(row["buggy_solution"], row["canonical_solution"])
        lines = (["".join(line.split()) for line in code.split("\n")] for code in (buggy, fixed))
        first = next((a for tag, a, *_ in SequenceMatcher(None, *lines).get_opcodes() if tag != "equal"), 0)
        yield Task(language, task.files, task.path, first + 1), fixed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.languages.reach", description=__doc__)
    parser.add_argument("sets", nargs="+", choices=[*MANIFESTS, "quixbugs"])
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--every", type=int, default=4, help="of HumanEvalFix's even tasks")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        corpus = Corpus.open(f"sqlite:///{home}/corpus.db", Path(home))
        for name in options.sets:
            java = name == "quixbugs"
            cases = programs(options.clones).values() if java else _humanevalfix(options.clones, name, options.every)
            ranks = [rank(task, fixed, corpus) for task, fixed in cases]
            within = (sum(place is not None and place <= top for place in ranks) for top in (10, 100, 10**6))
            print(f"{name}: of {len(ranks)}, in the first 10, the first 100 and at all: {[*within]}", ranks, flush=True)


if __name__ == "__main__":
    main()
