"""How often a later edit is among the top 25 adapted results, given only earlier history and no starter set.

Each main line is cut at 60, 70, 80 and 90%. At each cut, everything before it is ingested, and the questions are
one-line edits of code from before the next cut, at most three from a commit. Peers search the same one-line patches.
The ceiling is a search that knows the answer, and returns any patch that replays to it.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import bm25s
import numpy as np
from sqlalchemy import select

from bench.corpus.fixes import Question, ask, code_edits
from index.adapt import adapt
from index.corpus import REPLAYED, Corpus
from index.edits.counts import Counts
from index.edits.spans import Line
from index.git import git
from index.history import list_commits, read_commits
from index.languages import PYTHON
from index.patch import Patch
from index.schema import ONE_LINE, StoredPatch
from index.search.pretrained import PretrainedEncoder
from index.tokens import spelling, tokenize

Search = Callable[[Question], list[Patch]]

NOTHING = Counts({})


def rounds(clone: Path, count: int) -> Iterator[tuple[str, list[Question]]]:
    line = git(clone, "rev-list", "--first-parent", "--reverse", "HEAD").split()
    draw = random.Random(0)
    for cut, following in pairwise(line[(len(line) - 1) * tenth // 10] for tenth in range(6, 11)):
        since = int(git(clone, "log", "-1", "--format=%ct", cut)) * 1000
        later = {sha: moment for sha, moment in list_commits(clone, following, f"^{cut}").items() if moment > since}
        edits = {}
        for commit in read_commits(clone, following, later):
            found = code_edits(commit)
            edits |= {(e.before, e.after): (commit, e) for e in draw.sample(found, min(3, len(found)))}
        yield cut, [ask(clone, *each) for each in draw.sample(list(edits.values()), min(count, len(edits)))]


def bm25(patches: list[Patch]) -> Search:
    def words(text: str) -> list[str]:
        return [token.text for token in tokenize(text)]

    index = bm25s.BM25()
    index.index([words(patch.before) for patch in patches], show_progress=False)
    return lambda question: _top(patches, index.get_scores(words(question.line)))


def minilm(patches: list[Patch], encoder: PretrainedEncoder, known: dict[str, np.ndarray]) -> Search:
    lines = [patch.before.strip() for patch in patches]
    fresh = list(set(lines) - known.keys())
    known |= dict(zip(fresh, encoder.words(fresh), strict=True))
    vectors = np.stack([known[line] for line in lines])
    return lambda question: _top(patches, vectors @ encoder.words([question.line])[0])


def ceiling(patches: list[Patch]) -> Search:
    by_growth = defaultdict(list)
    for patch in patches:
        before, after = spelling(patch.before), spelling(patch.after)
        by_growth[len(after) - len(before)].append((patch, set(after)))

    def search(question: Question) -> list[Patch]:
        asked, line = spelling(question.line), Line(question.line, PYTHON)
        gained = set(question.answer) - set(asked)
        for patch, tokens in by_growth[len(question.answer) - len(asked)]:
            if (
                gained <= tokens
                and question.rank(adapt(line, question.scope, PYTHON, NOTHING, NOTHING, [patch], 1)) == 1
            ):
                return [patch]
        return []

    return search


def _top(patches: list[Patch], scores: np.ndarray) -> list[Patch]:
    return [patches[i] for i in np.argsort(-scores, kind="stable")[:REPLAYED]]


def one_line_patches(corpus: Corpus) -> list[Patch]:
    with corpus.engine.connect() as connection:
        query = select(StoredPatch.before, StoredPatch.after, StoredPatch.path)
        query = query.filter_by(shape=ONE_LINE, language=PYTHON.name)
        distinct = {(row.before.strip(), row.after.strip()): Patch(*row) for row in connection.execute(query)}
    return list(distinct.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--questions", type=int, default=50, help="at each cut of each clone")
    parser.add_argument("--no-minilm", action="store_true", help="leave out the peer that takes most of the time")
    options = parser.parse_args()
    encoder = None if options.no_minilm else PretrainedEncoder("sentence-transformers/all-MiniLM-L6-v2")
    found: Counter[str] = Counter()
    asked = 0
    for clone in options.clones:
        with tempfile.TemporaryDirectory() as home:
            corpus, known = Corpus.open(f"sqlite:///{home}/db", Path(home)), {}
            for cut, questions in rounds(clone, options.questions):
                history = corpus.history("measured")
                history.learn(clone, cut)
                patches = one_line_patches(corpus)
                searches = {
                    "Sargam": lambda question, history=history: history.replayable(question.line, question.function),
                    "BM25": bm25(patches),
                    "Ceiling": ceiling(patches),
                }
                if encoder:
                    searches["MiniLM"] = minilm(patches, encoder, known)
                for question in questions:
                    asked += 1
                    for name, search in searches.items():
                        line, nearest = Line(question.line, PYTHON), search(question)
                        for label, team in (("replays", NOTHING), ("replays and counts", history.habits(PYTHON))):
                            adapted = adapt(line, question.scope, PYTHON, NOTHING, team, nearest, 25)
                            found[f"{name}, {label}"] += question.rank(adapted) <= 25
        print(
            f"After {clone}, {asked} questions:",
            *(f"{k}: {n / asked:.1%}" for k, n in found.items()),
            sep="\n  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
