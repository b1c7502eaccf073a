"""Runs `sargam fix` on QuixBugs and on real cases, as a user would, and checks each fix on a fresh checkout.

Results are saved case by case, so a run that is interrupted goes on where it stopped.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.cases import Case, guilty_lines, quixbugs_cases, real_cases
from index.git import git
from worker.contract.check import Command
from worker.contract.project import Project
from worker.contract.request import Request
from worker.contract.results import Run, within
from worker.replay.likeness import same_program
from worker.runners.fresh import run_fresh
from worker.sandbox.sandbox import open_sandbox

READINGS = Path(__file__).with_name("readings.json")


def run_case(case: Case, options: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "checkout")
        case.check_out(checkout)
        command = (str(options.python.absolute()), "-m", "pytest", *case.arguments)
        guilty = guilty_lines(case.path, (checkout / case.path).read_bytes(), case.real_fix())
        if options.no_history:
            (checkout / ".git/shallow").write_text(git(checkout, "rev-parse", case.base or case.head) + "\n")
        began = time.monotonic()
        repair = _plain_loop if options.plain_loop else _sargam
        row = {"id": case.id, "kind": case.kind, **repair(case, checkout, command, max(guilty), options)}
        row["wall"] = round(time.monotonic() - began, 1)
        if not (report := row.get("report")):
            return row
        places = [(site["path"], site["line"]) for site in report["sites"]]
        row["rank"] = next(
            (n for n, (path, line) in enumerate(places, 1) if path == case.path and line in guilty), None
        )
        if report["fixes"]:
            row |= _judge(case, Path(scratch, "fresh"), command, report)
        return row


def _sargam(case: Case, checkout: Path, command: Command, line: int, options: argparse.Namespace) -> dict[str, Any]:
    words = [f"--target={target}" for target in case.targets] + [f"--at={case.path}:{line}"] * options.line_given
    return sargam_fix(checkout, [*words, *[f"--base={case.base}"] * bool(case.base), "--", *command], options)


def sargam_fix(checkout: Path, arguments: list[str], options: argparse.Namespace) -> dict[str, Any]:
    """The command's report or its crash, from an empty `SARGAM_HOME` beside the checkout."""
    words = [str(Path(sys.executable).with_name("sargam")), "fix", str(checkout), "--json"]
    words += ["--budget", str(options.budget), "--model", options.model, *arguments]
    environment = {**os.environ, "SARGAM_HOME": str(checkout.with_name("home"))}
    done = subprocess.run(words, capture_output=True, text=True, env=environment)
    crashed = done.returncode not in (0, 1) or "Traceback" in done.stderr
    return {"crash": done.stderr[-3000:]} if crashed else {"report": json.loads(done.stdout)}


def _plain_loop(case: Case, checkout: Path, command: Command, line: int, options: argparse.Namespace) -> dict[str, Any]:
    from bench.plain_loop import plain_loop

    request = Request(Project(test=command), targets=case.targets, budget=options.budget)
    return {"report": plain_loop(checkout, request, case.path, line, options.model)}


def _judge(case: Case, checkout: Path, command: Command, report: dict[str, Any]) -> dict[str, bool]:
    case.check_out(checkout)
    git(checkout, "apply", stdin=os.fsencode(report["fixes"][0]["diff"]))
    exact = same_program(case.path, (checkout / case.path).read_bytes(), case.real_fix())
    after = _test(checkout, command)
    targets = case.targets or report["failing"]
    passing = after.complete and all(any(within(test, target) for test in after.passed) for target in targets)
    if after.failed:
        # Tests may fail with the real fix too, because today's libraries are newer than the case.
        git(checkout, "checkout", "--", ".")
        (checkout / case.path).write_bytes(case.real_fix())
        passing = passing and set(after.failed) <= set(_test(checkout, command).failed)
    return {"passing": passing, "exact": exact}


def _test(checkout: Path, command: Command) -> Run:
    with open_sandbox(checkout, Request()) as sandbox:
        return run_fresh(sandbox, command, {}, 120, lambda: None)


def fingerprint(row: dict[str, Any]) -> str:
    """Names a case's fix in `readings.json` without holding any of its code."""
    digest = hashlib.sha256(os.fsencode(row["report"]["fixes"][0]["diff"])).hexdigest()
    return f"{row['id']} {digest[:10]}"


def is_correct(row: dict[str, Any]) -> bool | None:
    """Of a case whose fix was offered. None if nobody has read it yet."""
    return row["exact"] or json.loads(READINGS.read_text())["readings"].get(fingerprint(row), {}).get("correct")


def summarise(rows: list[dict[str, Any]]) -> None:
    print(
        "| Set | Cases | Crashed | Offered | Passing | Correct | Unread | Line in top 1 | Top 5 | Median s to a fix |"
    )
    print("|---" * 10 + "|")
    for kind in dict.fromkeys(row["kind"] for row in rows):
        own = [row for row in rows if row["kind"] == kind]
        offered = [row for row in own if "passing" in row]
        read = [(row, is_correct(row)) for row in offered]
        seconds = [row["wall"] for row, correct in read if correct]
        figures = (
            *(len(own), sum("crash" in row for row in own), len(offered), sum(row["passing"] for row in offered)),
            *(len(seconds), sum(correct is None for _, correct in read)),
            *(sum((row.get("rank") or top + 1) <= top for row in own) for top in (1, 5)),
            f"{statistics.median(seconds):.1f}" if seconds else "-",
        )
        print(f"| {kind} | {' | '.join(map(str, figures))} |")


def common_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--results", type=Path, required=True, help="a folder for one JSON file a case")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--every", type=int, default=1, help="run every Nth case only")
    parser.add_argument("only", nargs="*", help="run only the cases with these ids or kinds")
    return parser


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--python", type=Path, required=True, help="the interpreter of the cases' environment")
    parser.add_argument("--cases", type=Path, help="the real cases, as JSON lines")
    parser.add_argument("--quixbugs", action="store_true")
    parser.add_argument("--line-given", action="store_true", help="name the guilty line with --at")
    parser.add_argument("--no-history", action="store_true", help="make each checkout a shallow clone")
    parser.add_argument("--plain-loop", action="store_true", help="run the baseline in Sargam's place")
    options = parser.parse_args()

    cases = quixbugs_cases(options.clones) if options.quixbugs else []
    cases += real_cases(options.cases, options.clones) if options.cases else []
    options.results.mkdir(parents=True, exist_ok=True)
    rows = []
    for case in [case for case in cases if not options.only or {case.id, case.kind} & {*options.only}][
        :: options.every
    ]:
        saved = options.results / f"{case.id}.json"
        if not saved.exists():
            saved.write_text(json.dumps(run_case(case, options)))
        rows.append(row := json.loads(saved.read_text()))
        outcome = "crashed" if "crash" in row else row["report"]["outcome"]
        remarks = {key: row[key] for key in ("wall", "rank", "passing", "exact") if key in row}
        print(case.id, outcome, remarks, file=sys.stderr)
    summarise(rows)


if __name__ == "__main__":
    main()
