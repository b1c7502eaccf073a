"""Reads public JUnit reports beside junitparser, and counts where the two differ."""

import argparse
from collections import Counter
from pathlib import Path

from junitparser import JUnitXml

from bench.cases import find_clone
from index.git import git, git_bytes
from worker.runners.junit import RefusedReport, read_junit

REPOSITORIES = ("dorny/test-reporter", "mikepenz/action-junit-report", "EnricoMi/publish-unit-test-result-action")


def _by_junitparser(report: bytes) -> tuple[int, int] | None:
    try:
        cases = [case for suite in JUnitXml.fromstring(report) for case in suite]
    except Exception:
        return None
    return len(cases), sum(case.is_failure or case.is_error for case in cases)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.languages.reports", description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder that holds the clones")
    clones, tally = parser.parse_args().clones, Counter[str]()
    for clone in (find_clone(clones, name) for name in REPOSITORIES):
        for path in git(clone, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0"):
            if not path.endswith(".xml") or b"<testsuite" not in (report := git_bytes(clone, "show", f"HEAD:{path}")):
                continue
            theirs = _by_junitparser(report)
            try:
                cases = read_junit(report)
                ours: object = (len(cases), sum(case.status == "failed" for case in cases))
            except RefusedReport as reason:
                ours = f"refused: {reason}"
            tally["same" if ours == theirs else "refused" if isinstance(ours, str) else "different"] += 1
            if ours != theirs:
                print(f"{path}: tests and failures {ours}; junitparser {theirs}")
    print(dict(tally))


if __name__ == "__main__":
    main()
