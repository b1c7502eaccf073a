"""Runs `sargam fix` on HumanEvalFix in any language, or on QuixBugs in Java. A run resumes where it stopped."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.languages.humanevalfix import Problem, problems
from bench.languages.quixbugs import class_tokens, programs
from bench.languages.tasks import MANIFESTS, Task
from bench.repairs import fingerprint

READINGS = Path(__file__).with_name("readings.json")
Row = dict[str, Any]


def repair(task: Task, options: argparse.Namespace) -> tuple[Row, str | None]:
    """The report, and the buggy file as repaired if a fix was offered."""
    with task.checkout() as folder:
        words = [str(Path(sys.executable).with_name("sargam")), "fix", str(folder), "--json", "--apply"]
        words += ["--budget", str(options.budget), "--model", options.model, "--env=PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
        words += [f"--at={task.path}:{task.line}"] * options.line_given
        environment = {**os.environ, "SARGAM_HOME": str(folder.with_name("home"))}
        done = subprocess.run([*words, "--", *task.command], capture_output=True, text=True, env=environment)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            return {"crash": done.stderr[-3000:]}, None
        report = json.loads(done.stdout)
        return {"report": report}, (folder / task.path).read_text() if report["fixes"] else None


def humanevalfix(problem: Problem, options: argparse.Namespace) -> Row:
    """Correct means that every assertion holds, the hidden half included."""
    if not (shown := problem.half()):
        return {"unusable": True}
    row, fixed = repair(shown, options)
    if fixed is not None:
        whole = problem.whole
        code, marker, _ = fixed.partition("#[cfg(test)]")
        code += marker + whole.files[whole.path].partition("#[cfg(test)]")[2]
        with Task(whole.language, {**whole.files, whole.path: code}, whole.path).workspace() as workspace:
            run = workspace.suite.afresh({}, 120)
        row["correct"] = len(run.passed) == len(problem.checks) and not run.failed
    return row


def quixbugs(task: Task, real: str, options: argparse.Namespace) -> Row:
    """Correct means the real fix's tokens. Any other fix has to be read, and is listed in `readings.json`."""
    row, fixed = repair(task, options)
    if fixed is not None:
        ours, theirs = ([token.text for token in class_tokens(code)] for code in (fixed, real))
        row["correct"] = ours == theirs or None
    return row


def summarise(name: str, rows: list[Row]) -> str:
    readings = json.loads(READINGS.read_text())["readings"]
    rows = [row for row in rows if "unusable" not in row]
    offered = [row for row in rows if "correct" in row]
    verdicts = [readings.get(fingerprint(row), {}).get("correct", row["correct"]) for row in offered]
    seconds = [row["report"]["stats"]["seconds"] for row, right in zip(offered, verdicts, strict=True) if right]
    counts = (len(rows), sum("crash" in row for row in rows), len(offered), len(seconds), verdicts.count(None))
    return f"| {name} | {' | '.join(map(str, counts))} | {statistics.median(seconds or [0]):.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.languages.repairs", description=__doc__)
    parser.add_argument("sets", nargs="+", choices=[*MANIFESTS, "quixbugs"], help="a language means HumanEvalFix in it")
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--results", type=Path, required=True, help="a folder for one JSON file a case")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--line-given", action="store_true", help="for QuixBugs")
    parser.add_argument("--every", type=int, default=1, help="run every Nth case only")
    parser.add_argument("--most", type=int, help="run no more cases of each set than this")
    options = parser.parse_args()

    options.results.mkdir(parents=True, exist_ok=True)
    table = ["| Set | Cases | Crashed | Offered | Correct | Unread | Median s to a fix |", "|---" * 7 + "|"]
    for name in options.sets:
        cases: dict[str, Callable[[argparse.Namespace], Row]]
        if name == "quixbugs":
            cases = {program: partial(quixbugs, *pair) for program, pair in programs(options.clones).items()}
        else:
            cases = {f"{name}-{each.number}": partial(humanevalfix, each) for each in problems(options.clones, name)}
        rows = []
        for case in list(cases)[:: options.every][: options.most]:
            if not (saved := options.results / f"{case}.json").exists():
                saved.write_text(json.dumps({"id": case, **cases[case](options)}))
            rows.append(row := json.loads(saved.read_text()))
            print(case, row.get("correct", "-"), row["report"]["stats"] if "report" in row else row, file=sys.stderr)
        table.append(summarise(name, rows))
    print("\n".join(table))


if __name__ == "__main__":
    main()
