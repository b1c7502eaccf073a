"""The editor alone, on commits of unseen repositories that change one line. The line and the subject are given.

python -m bench.models.editor TRAINING TEST WEIGHTS...

TRAINING and TEST are folders that `bench.models.data` packed. Each of WEIGHTS is compared with the first.
"""

import time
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


def unseen_fixes(training: Path, test: Path) -> list[dict[str, Any]]:
    seen = {change(each["bug"], each["fixed"]) for each in chain.from_iterable(read(training, "fixes").values())}
    records = (each for each in chain.from_iterable(read(test, "fixes").values()) if each["edits"] == 1)
    distinct = {change(each["bug"], each["fixed"]): each for each in records if not is_version_bump(each["bug"])}
    return [record for key, record in distinct.items() if key not in seen]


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
    records, editors = unseen_fixes(training, test), [Editor.load(path) for path in weights]
    print(len(records), "changes")
    # The editors take turns, so that a busy moment slows them alike.
    results = list(zip(*([attempt(editor, record) for editor in editors] for record in records), strict=True))
    for path, result in zip(weights, results, strict=True):
        print(f"{path}: {1000 * fmean(seconds for _, seconds in result):.0f} ms")
        for top in (1, 5, ALTERNATIVES):
            hits, baseline = ([place < top for place, _ in each] for each in (result, results[0]))
            print(f"  top-{top} {mean(hits)}, gain {gain(hits, baseline)}")


if __name__ == "__main__":
    typer.run(main)
