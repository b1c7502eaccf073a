"""Runs `sargam fix` on red branches of every kind, as a user would, and judges each fix on a fresh checkout.

Results are saved case by case, so a run that is interrupted goes on where it stopped.
"""

import argparse
import json
import os
import shlex
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.branches.rows import HALVES, Row, listing, read_rows
from bench.cases import find_clone
from bench.repairs import common_options, fingerprint, is_correct, sargam_fix
from index.git import GitError
from worker.replay.commits import SUBJECTS
from worker.replay.judge import apply, judge
from worker.sandbox.folders import scratch_folder

Result = dict[str, Any]


def _by_sargam(row: Row, clone: Path, checkout: Path, options: argparse.Namespace) -> Result:
    # As variables of the command itself, they would have Sargam import the case's code outside the sandbox.
    variables = [f"--env={name}={value}" for name, value in row.variables(checkout).items()]
    return sargam_fix(checkout, [*variables, "--base", row.base, "--", *row.check], options)


def _by_fixer(row: Row, clone: Path, checkout: Path, options: argparse.Namespace) -> Result:
    copy = shlex.join(["cp", "--parents", *(path for path in row.paths if path in row.fixer)])
    steps = f"mkdir /tmp/a /tmp/b; {copy} /tmp/a; {shlex.join(row.fixer)} >/dev/null 2>&1; {copy} /tmp/b"
    undated = r"sed -E 's/^([-+]{3} [^\t]*)\t.*/\1/'"
    return _offering(row.run(["sh", "-c", f"{steps}; cd /tmp; diff -ru a b | {undated}"], checkout)[1])


def _by_author(row: Row, clone: Path, checkout: Path, options: argparse.Namespace) -> Result:
    if not row.run(row.check, checkout)[0]:
        return {"crash": "the check does not fail"}
    return _offering(row.case.real_diff(clone))


def _offering(diff: str) -> Result:
    return {"report": {"outcome": "fixed" if diff else "no_fix", "fixes": [{"diff": diff}] * bool(diff)}}


_REPAIRERS = {"sargam": _by_sargam, "fixer": _by_fixer, "author": _by_author}


def run_case(row: Row, by: str, options: argparse.Namespace) -> Result:
    clone = find_clone(options.clones, row.repo)
    with scratch_folder() as scratch:
        row.check_out(clone, checkout := scratch / "checkout", row.head)
        began = time.monotonic()
        result = {"id": row.id, "kind": row.kind, "by": by, **_REPAIRERS[by](row, clone, checkout, options)}
        result["wall"] = round(time.monotonic() - began, 1)
        if fixes := result.get("report", {}).get("fixes"):
            result |= _judge(row, clone, scratch / "fresh", fixes[0]["diff"])
        return result


def _judge(row: Row, clone: Path, checkout: Path, diff: str) -> Result:
    row.check_out(clone, checkout, row.head)
    try:
        judgement = judge(row.case, clone, apply(row.case, clone, checkout, diff))
    except GitError:
        return {"passing": False, "exact": False, "wrong_side": False, "broken_rule": "does not apply"}
    passing, broken = row.run(row.check, checkout)[0] == 0, judgement.broken_rule
    # Neither the author's own program nor a change of layout can break a test.
    needs_tests = passing and row.tests and not (broken or judgement.same or row.kind == "format")
    if needs_tests and row.run(row.tests, checkout)[0] != 0:
        row.check_out(clone, checkout, row.fix)
        broken = "breaks a test" * (row.run(row.tests, checkout)[0] == 0)
    return {"passing": passing, "exact": judgement.same, "wrong_side": judgement.wrong_side, "broken_rule": broken}


def verdict(result: Result) -> bool | None:
    """Whether an offered fix is correct. None if that takes a reading, and nobody has read it yet."""
    if not result["passing"] or result["broken_rule"]:
        return False
    return result["kind"] == "format" or is_correct(result)


def summarise(results: list[Result]) -> None:
    print("| Kind | Cases | Errors | Offered | Green | Correct | Wrong side | Unread | Median s to a fix |")
    print("|---" * 9 + "|")
    for kind in (*SUBJECTS, "All"):
        if own := [each for each in results if kind in (each["kind"], "All")]:
            offered = [each for each in own if "passing" in each]
            verdicts = list(map(verdict, offered))
            errors = sum(each.get("report", {}).get("outcome") not in ("fixed", "no_fix") for each in own)
            figures = (
                *(len(own), errors, len(offered), sum(each["passing"] for each in offered), verdicts.count(True)),
                *(sum(each["wrong_side"] for each in offered), verdicts.count(None)),
                f"{statistics.median(each['wall'] for each in offered):.1f}" if offered else "-",
            )
            print(f"| {kind} | {' | '.join(map(str, figures))} |")


def saved_result(row: Row, by: str, options: argparse.Namespace) -> Result:
    saved = options.results / by / f"{row.id}.json"
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        (partial := saved.with_suffix(".part")).write_text(json.dumps(run_case(row, by, options)))
        partial.replace(saved)
    result = json.loads(saved.read_text())
    remarks = {key: result[key] for key in ("wall", "passing", "exact", "broken_rule") if key in result}
    print(row.id, row.kind, by, result.get("report", {}).get("outcome", "crashed"), remarks, file=sys.stderr)
    return result


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--half", choices=HALVES, default="open")
    parser.add_argument("--cases", type=Path, help="another list, in the half's place")
    parser.add_argument("--by", default="sargam", help="with commas: sargam, fixer (the tool's own, alone), author")
    parser.add_argument("--jobs", type=int, default=1, help="cases at once, with the cores shared out among them")
    parser.add_argument("--unread", action="store_true", help="print each unread fix beside the author's")
    options = parser.parse_intermixed_args()
    cores, repairers = sorted(os.sched_getaffinity(0)), options.by.split(",")
    if not 1 <= options.jobs <= len(cores):
        parser.error(f"--jobs must be from 1 to {len(cores)}, the number of cores")
    if not _REPAIRERS.keys() >= {*repairers}:
        parser.error(f"--by takes {', '.join(_REPAIRERS)}")

    rows = sorted(read_rows(options.cases or listing(options.half)), key=lambda row: (row.kind, row.id))
    rows = [row for row in rows if not options.only or {row.id, row.kind} & {*options.only}][:: options.every]
    if not rows:
        parser.error("no case has such an id or kind")
    for row in rows:
        # A missing clone ends the run at once, and no install competes with a timed repair.
        find_clone(options.clones, row.repo)
        row.environments()
    shares = [cores[start :: options.jobs] for start in range(options.jobs)]
    # On Linux this pins the thread, and with it every process that the thread starts.
    with ThreadPoolExecutor(options.jobs, initializer=lambda: os.sched_setaffinity(0, shares.pop())) as pool:
        for by in repairers:
            own = [row for row in rows if by != "fixer" or row.fixer]
            results = list(pool.map(lambda row, by=by: saved_result(row, by, options), own))
            for row, result in zip(own, results, strict=True):
                if options.unread and "passing" in result and verdict(result) is None:
                    real = row.case.real_diff(find_clone(options.clones, row.repo))
                    print(f"## {fingerprint(result)}\n{result['report']['fixes'][0]['diff']}The author's:\n{real}")
            print(f"\nBy {by}:\n")
            summarise(results)


if __name__ == "__main__":
    main()
