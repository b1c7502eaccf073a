"""Search at a million patches in one repository: real ones, padded with copies whose names vary.

Building, searching and the exact reference each run in a process of their own, so that their memory is told apart.
"""

import argparse
import pickle
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
from sqlalchemy import select, true

from index.corpus import Corpus
from index.history import Commit, read_history
from index.languages import PYTHON
from index.schema import StoredPatch
from index.search.encoders import CODE, code_of, words_of
from index.search.ranking import Query, encode

_NAME = re.compile(r"[A-Za-z_]\w+")
_QUERIES = 200


def padded(real: list[Commit], draw: random.Random) -> Iterator[Commit]:
    names = sorted({name for commit in real for edit in commit.edits for name in _NAME.findall(edit.after)})
    yield from real
    for copy in count(1):
        for commit in real:
            edits = []
            for edit in commit.edits:
                old = draw.choice(
                    [n for n in _NAME.findall(edit.before or edit.above) if n not in PYTHON.builtins] or ["0"]
                )
                new = draw.choice(names)
                before, after, above = (side.replace(old, new) for side in (edit.before, edit.after, edit.above))
                edits.append(replace(edit, path=f"{copy}/{edit.path}", before=before, after=after, above=above))
            yield Commit(
                f"{copy}-{commit.sha}", commit.moment, f"{draw.choice(names)} {commit.message}", tuple(edits), {}
            )


def build(corpus: Corpus, options: argparse.Namespace) -> None:
    draw = random.Random(0)
    real = [commit for clone in options.clones for commit in read_history(clone) if commit.edits]
    draw.shuffle(real)
    held_out, real = real[:_QUERIES], real[_QUERIES:]
    queries = [Query(line=code_of(commit.edits[0])[0] or "pass") for commit in held_out]
    queries += [Query(intent=commit.message.partition("\n")[0] or "fix") for commit in held_out]
    (options.home / "queries").write_bytes(pickle.dumps(queries))
    print(f"{sum(len(commit.edits) for commit in real):,} real edits")
    history, commits, stored, spent, mark = corpus.history("large"), padded(real, draw), 0, 0.0, 0
    while stored < options.patches:
        batch = list(islice(commits, 500))
        started = time.process_time()
        stored += history.remember(iter(batch)).patches
        spent += time.process_time() - started
        if stored >= mark + options.patches // 10:
            mark += options.patches // 10
            print(f"{stored:9,} patches stored and embedded in {spent:5.1f} processor seconds", flush=True)
    # A first search saves the index, as the end of an ingest does.
    history.search("first")


def search(corpus: Corpus, options: argparse.Namespace) -> None:
    queries, history = pickle.loads((options.home / "queries").read_bytes()), corpus.history("large")
    history.search("first")
    for label, chosen in (("code", queries[:_QUERIES]), ("words", queries[_QUERIES:])):
        times = []
        for query in chosen:
            started = time.perf_counter(), time.process_time()
            history.search(query.line, intent=query.intent, limit=10)
            times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
        wall, processor = np.percentile(times, 95, axis=0) * 1000
        print(f"By {label}, 95% of searches within {wall:.1f} ms wall, {processor:.1f} ms processor")


def recall(corpus: Corpus, options: argparse.Namespace) -> None:
    """Against every patch's uncompressed vector. A result counts if it scores as high as the exact tenth."""
    encoder, vectors = corpus.encoder, corpus.shelf(*corpus.repositories(true())).vectors
    corpus.history("large").search("first")
    parts = [encode(query, encoder)[0] for query in pickle.loads((options.home / "queries").read_bytes())]
    for kind, label in enumerate(("code", "words")):
        asked = np.stack([part.vector for part in parts if part.kind == kind and part.vector.any()])
        found = np.stack([vectors.nearest(kind, vector, 10) for vector in asked])
        ours, best = np.zeros(found.shape), np.zeros(found.shape)
        patch = StoredPatch
        columns = select(patch.serial, patch.before, patch.after, patch.above, patch.intent, patch.function)
        with corpus.engine.connect() as connection:
            for rows in connection.execute(columns.order_by(patch.serial)).partitions(5000):
                if kind == CODE:
                    scores = asked @ encoder.code(*zip(*map(code_of, rows), strict=True)).T
                else:
                    scores = asked @ encoder.words([words_of(row) for row in rows]).T
                best = np.partition(np.hstack([best, scores]), -10)[:, -10:]
                serials = np.array([row.serial for row in rows])
                for i, j in zip(*np.isin(found, serials).nonzero(), strict=True):
                    ours[i, j] = scores[i, serials.searchsorted(found[i, j])]
        print(f"By {label}, recall@10 {(ours >= best.min(axis=1, keepdims=True) - 1e-5).mean():.3f}")


def main() -> None:
    steps = {step.__name__: step for step in (build, search, recall)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--patches", type=int, default=1_000_000)
    parser.add_argument("--step", choices=steps, help="run one step, in --home")
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    if options.step:
        steps[options.step](Corpus.open(f"sqlite:///{options.home}/db", options.home), options)
        print(f"Peak memory of {options.step}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
        return
    with tempfile.TemporaryDirectory() as home:
        for step in steps:
            subprocess.run(
                [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--step", step, "--home", home], check=True
            )


if __name__ == "__main__":
    main()
