"""How often the starter set alone proposes a real one-line fix, given the line, and how honest its estimates are."""

import argparse
import time
from pathlib import Path

from bench.corpus.fixes import ask, small_fixes
from index.adapt import adapt, starter_set
from index.edits.counts import Counts
from index.edits.spans import Line
from index.history import read_history
from index.languages import PYTHON


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    clones = parser.parse_args().clones
    questions = [ask(clone, *fix) for clone in clones for fix in small_fixes(read_history(clone))]
    started = time.process_time()
    starter = starter_set(PYTHON)
    print(f"{len(starter):,} edits loaded in {time.process_time() - started:.2f} processor seconds")
    ranks, expected, spent = [], 0.0, 0.0
    for question in questions:
        started = time.process_time()
        found = adapt(Line(question.line, PYTHON), question.scope, PYTHON, starter, Counts({}), [], 300)
        spent += time.process_time() - started
        ranks.append(question.rank(found))
        expected += sum(each.probability for each in found)
    print(f"{len(ranks)} fixes, {spent / len(ranks) * 1000:.0f} processor ms each")
    print(*(f"top {k}: {sum(rank <= k for rank in ranks) / len(ranks):.1%}" for k in (1, 10, 25, 100, 300)), sep=", ")
    print(f"Its own estimate for the top 300: {expected / len(ranks):.1%}")


if __name__ == "__main__":
    main()
