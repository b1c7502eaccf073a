"""Reads public CI logs as the App does, and compares that with the part of each that is marked as its reason to fail.

The logs and their marks are those of LogChunks (Brandt et al. 2020), for the languages that Sargam repairs.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from bench.cases import find_clone
from bot.github.evidence import of_log
from index.git import git, git_bytes

_FOLDERS = ("Go", "Java", "JavaScript", "Python", "Rust", "TypeScript")
# The listings hold control characters, which no XML parser accepts.
_EXAMPLE = re.compile(r"<InputPath>(.*?)</InputPath>.*?<Output>(.*?)</Output>", re.DOTALL)
_OF_TESTS = re.compile(r"FAIL|&lt;&lt;&lt; ERROR|---- \S+ stdout|^\s*\d+\) |____ |AssertionError|expected:|error\[E")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.languages.logs", description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder that holds the clones")
    clone = find_clone(parser.parse_args().clones, "lacinoire/master-thesis")
    sets = [f"tool/example-sets/BuildFailureReason/{folder}" for folder in _FOLDERS]
    tally = Counter[str]()
    for listing in git(clone, "ls-tree", "-r", "--name-only", "HEAD", *sets).splitlines():
        for name, reason in _EXAMPLE.findall(git(clone, "show", f"HEAD:{listing}")):
            failure, of_tests = (
                of_log("", git_bytes(clone, "show", f"HEAD:tool/samples/{name}")),
                _OF_TESTS.search(reason),
            )
            kind = "tests or compiler" if of_tests else "something else"
            tally[f"{kind}, {'taken up' if failure.may_be_tests else 'left alone'}"] += 1
            is_named = any(test[-1] in reason for test in failure.tests)
            if failure.tests:
                tally["names a marked test" if is_named else "names only other tests"] += 1
            if bool(of_tests) != failure.may_be_tests or (failure.tests and not is_named):
                print(name, failure.may_be_tests, len(failure.tests), repr(reason[:100]))
    print(dict(tally))


if __name__ == "__main__":
    main()
