"""What each family of built-in edits and each ranking feature adds, on past fixes at their own line. Runs no test.

`gather` saves each fix's candidates, and `report` then turns the families and the features off, one at a time.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from bench.cases import find_clone, guilty_lines, small_fixes
from bench.ranking.edits import new_test, workspace_of
from index.corpus import Corpus, History
from index.errors import SargamError
from index.git import git_bytes
from index.parsing.source import Source
from worker.contract.failure import Failure
from worker.contract.patch import unified
from worker.contract.results import Run
from worker.contract.site import Site
from worker.diagnose.clues import read_clues
from worker.propose.ranking import EditRanker
from worker.propose.search import propose
from worker.ranking import log_odds
from worker.replay.case import Case
from worker.workspace.branch import Branch

_LONGEST_FILE = 1200
_ALWAYS_KEPT = 2e-3
"""Wrong candidates below this estimate are sampled, and weighted to make up for it."""
_TOP = 30

Row = dict[str, Any]


def _squeezed(content: bytes) -> list[tuple[int, bytes]]:
    """Each line's indentation and code, whatever its spacing, quotes and comments."""
    lines = (line.partition(b"# ")[0].rstrip().replace(b"'", b'"') for line in content.splitlines())
    return [(len(line) - len(line.lstrip()), line.replace(b" ", b"")) for line in lines if line]


def _row(case: Case, clone: Path, history: History) -> Row | None:
    def read(commit: str, path: str) -> Source:
        return Source(path, git_bytes(clone, "show", f"{commit}:{path}"))

    before, after = case.versions(clone)
    if not case.path.endswith(".py") or before.count(b"\n") > _LONGEST_FILE or _squeezed(before) == _squeezed(after):
        return None
    lines = sorted(guilty_lines(case.path, before, after))
    if not 0 < len(lines) <= 3:
        return None
    branch = Branch(True, {case.path: read(case.base, case.path).content}) if case.base else Branch()
    tests = [read(case.fix, path) for path in case.select[:1] if case.overlay]
    workspace, failure = (
        workspace_of([Source(case.path, before), *tests], branch),
        Failure(Run(), new_test(case, clone)),
    )
    source, clues, wanted = workspace.copy.source(case.path), read_clues(workspace, failure), _squeezed(after)
    new_lines = {code for _, code in wanted}

    def is_right(candidate: Any) -> bool:
        plausible = all(code in new_lines for _, code in _squeezed(candidate.new_code.encode()))
        return plausible and _squeezed(candidate.change.after) == wanted

    listed: Counter[str] = Counter()
    for line in lines:
        site = Site(source, line, 1, (), True)
        candidates = propose(workspace, failure, clues, None, site)
        listed = listed or Counter(family for each in candidates for family in each.votes)
        if any(map(is_right, candidates)):
            ranker, sampler, options = EditRanker(site, failure, clues, branch), random.Random(case.fix), []
            for each in propose(workspace, failure, clues, history, site):
                chance = 1 if (right := is_right(each)) else min(1, each.likelihood / _ALWAYS_KEPT + 0.05)
                if sampler.random() < chance and not each.changes_nothing:
                    option = {"votes": each.votes, "weight": 1 / chance, "features": ranker.features(each)}
                    options.append(option | {"right": unified([each.change]) if right else ""})
            return {"listed": listed, "candidates": options}
    return {"listed": listed, "candidates": []}


def gather(clones: Path, repositories: list[str], most: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        corpus = Corpus.open(f"sqlite:///{home}/db", Path(home))
        for repository in repositories:
            clone = find_clone(clones, repository)
            # The history learns nothing, so its edits are the starter set's.
            history = corpus.history_of_clone(clone)
            for case in islice(small_fixes(clone), most):
                with suppress(SargamError, SyntaxError, UnicodeError):
                    if row := _row(case, clone, history):
                        print(json.dumps({"repo": repository, "fix": case.fix, **row}), flush=True)


def _rank(row: Row, without: str = "") -> float:
    """The real fix's place by the edit ranker, less the features whose names start so."""

    def score(option: Row) -> float:
        kept = {
            name: value for name, value in option["features"].items() if not without or not name.startswith(without)
        }
        return log_odds("edit", kept)

    scored = [(score(option), option) for option in row["candidates"]]
    best = max(value for value, option in scored if option["right"])
    return 1 + sum(option["weight"] for value, option in scored if value > best)


def report(rows: list[Row]) -> None:
    found = [row for row in rows if row["candidates"]]
    sources = [{family for each in row["candidates"] if each["right"] for family in each["votes"]} for row in found]
    listed = sum((Counter(row["listed"]) for row in rows), Counter[str]())
    print(f"{len(rows)} fixes from {len({row['repo'] for row in rows})} repositories; {len(found)} are listed")
    print("family, fixes that it lists, that only it lists, candidates a line", sep="\t")
    for family in sorted(listed):
        print(family, sum(family in each for each in sources), sources.count({family}), listed[family] // len(rows))
    print(f"feature turned off, fixes in the first {_TOP}, mean reciprocal rank")
    names = {name for row in found for each in row["candidates"] for name in each["features"] if name[0] not in "+-"}
    for name in ("", "+", "-", "from_", *sorted(name for name in names if not name.startswith("from_"))):
        ranks = [_rank(row, name) for row in found]
        print(
            name or "none", sum(rank <= _TOP for rank in ranks), round(sum(1 / rank for rank in ranks) / len(ranks), 3)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    gathering = commands.add_parser("gather")
    gathering.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    gathering.add_argument("--most", type=int, default=100, help="commits from one repository")
    gathering.add_argument("repositories", nargs="+", metavar="OWNER/NAME", help="none that the starter set came from")
    commands.add_parser("report").add_argument("gathered", type=Path, help="what `gather` printed")
    options = parser.parse_args()
    if options.command == "gather":
        gather(options.clones, options.repositories, options.most)
    else:
        report([json.loads(line) for line in options.gathered.read_text().splitlines()])


if __name__ == "__main__":
    main()
