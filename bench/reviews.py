"""Follows real review comments on Java methods (Tufano et al. 2021), and compares with the author's revision.

The methods come without tests, so the test command is `true`, and the threshold alone decides what is offered.
"""

import argparse
import csv
import io
import random
import tempfile
from collections import Counter
from pathlib import Path

from bench.cases import find_clone
from index.corpus import Corpus
from index.git import git
from worker.contract.project import Project
from worker.contract.request import Place, Request
from worker.models.host import Models
from worker.repair import repair
from worker.replay.case import commit_all, start_repository
from worker.replay.likeness import same_program

_PATH = "Reviewed.java"


def in_class(method: str) -> bytes:
    return f"class Reviewed {{\n{method.rstrip()}\n}}\n".encode()


def marked(row: dict[str, str]) -> Place:
    """The lines that the comment was left on."""
    method = row["before_marked"]
    first, last = (method[:index].count("\n") + 2 for index in (method.find("START "), method.rfind(" END")))
    size = row["before"].rstrip().count("\n") + 2
    return Place(_PATH, min(first, size), min(max(first, last), size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds RosaliaTufano/code_review")
    parser.add_argument("--split", choices=("val", "test"), default="test", help="the rules were written on val")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--model", default="none")
    parser.add_argument("--budget", type=float, default=60)
    options = parser.parse_args()
    clone = find_clone(options.clones, "RosaliaTufano/code_review")
    table = git(clone, "show", f"HEAD:datasets/raw_data_splitted/{options.split}.csv")
    rows = random.Random(0).sample(list(csv.DictReader(io.StringIO(table))), options.count)
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch, Models(options.model, Path(scratch)) as models:
        folder = Path(scratch, "checkout")
        start_repository(folder)
        commit_all(folder)
        history = Corpus.open(f"sqlite:///{scratch}/db", Path(scratch)).history_of_clone(folder)
        for row in rows:
            (folder / _PATH).write_bytes(in_class(row["before"]))
            for label, message in (("with the comment", row["comment"]), ("without it", "Please change this.")):
                request = Request(Project(test=("true",)), at=marked(row), message=message, budget=options.budget)
                for fix in repair(folder, request, history, models).fixes:
                    counts[label, "offered"] += 1
                    counts[label, "exact"] += same_program(_PATH, fix.changes[0].after, in_class(row["after"]))
    for label in ("with the comment", "without it"):
        print(f"{label}: {counts[label, 'exact']} exact of {counts[label, 'offered']} offered, in {len(rows)} cases")


if __name__ == "__main__":
    main()
