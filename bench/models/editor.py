"""The editor alone, on commits of unseen repositories that change one line. The line and the subject are given.

python -m bench.models.editor TRAINING TEST WEIGHTS...

TRAINING and TEST are folders that `bench.models.data` packed. Each of WEIGHTS is compared with the first.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import typer

from bench.models.data import change, is_version_bump, read
from bench.models.intervals import gain, mean
from worker.models.editor import Draft, Editor
from worker.models.network.context import lex

ALTERNATIVES = 12
load = cache(Editor.load)


def unseen_fixes(training: Path, test: Path) -> list[dict[str, Any]]:
    seen = {change(each["bug"], each["fixed"]) for each in chain.from_iterable(read(training, "fixes").values())}
    records = (each for each in chain.from_iterable(read(test, "fixes").values()) if each["edits"] == 1)
    distinct = {change(each["bug"], each["fixed"]): each for each in records if not is_version_bump(each["bug"])}
    return [record for key, record in distinct.items() if key not in seen]


def attempts(weights: list[Path], record: dict[str, Any]) -> list[tuple[int, float]]:
    """The editors take turns, so that a busy moment slows them alike."""
    return [attempt(load(path), record) for path in weights]


def attempt(editor: Editor, record: dict[str, Any]) -> tuple[int, float]:
    """How many lines come before the real fix, which is all if it is missing, and the CPU seconds."""
    draft = Draft(
        "\n".join(record["above"]), record["bug"], "\n".join(record["below"]), record["bug"], record["intent"]
    )
    started = time.thread_time()
    (offers,) = editor.refine([draft], ALTERNATIVES)
    seconds = time.thread_time() - started
    return next((at for at, (line, _) in enumerate(offers) if lex(line) == lex(record["fixed"])), ALTERNATIVES), seconds


def main(training: Path, test: Path, weights: list[Path]) -> None:
    torch.set_num_threads(1)
    records = unseen_fixes(training, test)
    print(len(records), "changes")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        results = list(zip(*pool.map(partial(attempts, weights), records), strict=True))
    for path, result in zip(weights, results, strict=True):
        print(f"{path}: {1000 * fmean(seconds for _, seconds in result):.0f} ms")
        for top in (1, 5, ALTERNATIVES):
            hits, baseline = ([place < top for place, _ in each] for each in (result, results[0]))
            print(f"  top-{top} {mean(hits)}, gain {gain(hits, baseline)}")


if __name__ == "__main__":
    typer.run(main)
