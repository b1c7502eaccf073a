"""How often the starter set alone proposes a real small fix, given its place, and how honest its estimates are."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from bench.corpus.fixes import Question, ask, code_edits, code_insertions, small_fixes
from index.adapt import Adaptation, adapt, insertions, starter_set
from index.edits.counts import Counts
from index.edits.gaps import Gap
from index.edits.spans import Line
from index.history import read_history
from index.languages import PYTHON


def rewrite(question: Question) -> list[Adaptation]:
    return adapt(Line(question.line, PYTHON), question.scope, PYTHON, starter_set(PYTHON), Counts({}), [], 300)


def insert(question: Question) -> list[Adaptation]:
    gap = Gap(question.above, question.below, PYTHON)
    return insertions(gap, question.scope, starter_set(PYTHON), Counts({}), [], 300)


def report(questions: list[Question], propose: Callable[[Question], list[Adaptation]]) -> None:
    ranks, expected, spent = [], 0.0, 0.0
    for question in questions:
        started = time.process_time()
        found = propose(question)
        spent += time.process_time() - started
        ranks.append(question.rank(found))
        expected += sum(each.probability for each in found)
    print(f"{propose.__name__}: {len(ranks)} fixes, {spent / len(ranks) * 1000:.0f} processor ms each")
    print(*(f"top {k}: {sum(rank <= k for rank in ranks) / len(ranks):.1%}" for k in (1, 10, 25, 100, 300)), sep=", ")
    print(f"Its own estimate for the top 300: {expected / len(ranks):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    histories = {clone: list(read_history(clone)) for clone in parser.parse_args().clones}
    print(f"{len(starter_set(PYTHON)):,} edits")
    for kind, propose in ((code_edits, rewrite), (code_insertions, insert)):
        report([ask(clone, *fix) for clone in histories for fix in small_fixes(histories[clone], kind)], propose)


if __name__ == "__main__":
    main()
