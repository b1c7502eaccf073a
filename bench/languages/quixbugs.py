"""QuixBugs in Java, each program as a Maven project with its JUnit tests."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from bench.cases import QUIXBUGS_COMMIT, find_clone
from bench.languages.tasks import Task
from index.git import git
from index.languages.java import JAVA
from index.tokens import Token, tokenize


def programs(clones: Path) -> dict[str, tuple[Task, str]]:
    """Each task with its guilty line, and the corrected program."""
    clone = find_clone(clones, "jkoppel/QuixBugs")

    def read(path: str) -> str:
        return git(clone, "show", f"{QUIXBUGS_COMMIT}:{path}") + "\n"

    tests = git(clone, "ls-tree", "--name-only", f"{QUIXBUGS_COMMIT}:java_testcases/junit").splitlines()
    found = {}
    for name in (test.removesuffix("_TEST.java") for test in tests if test.endswith("_TEST.java")):
        buggy, fixed = read(f"java_programs/{name}.java"), read(f"correct_java_programs/{name}.java")
        # Surefire finds only classes that end in `Test`.
        suite = read(f"java_testcases/junit/{name}_TEST.java").replace(f"{name}_TEST", f"{name}Test")
        path, folder = f"src/main/java/java_programs/{name}.java", "src/test/java/java_testcases/junit"
        files = {path: buggy, f"{folder}/{name}Test.java": suite}
        files[f"{folder}/QuixFixOracleHelper.java"] = read("java_testcases/junit/QuixFixOracleHelper.java")
        for other in ("Node", "WeightedEdge") if "Node" in buggy else ():
            files[f"src/main/java/java_programs/{other}.java"] = read(f"java_programs/{other}.java")
        found[name] = Task("java", files, path, _first_difference(buggy, fixed)), fixed
    return found


def class_tokens(code: str) -> list[Token]:
    """The corrected programs have another package, other imports and other comments."""
    start = re.search(r"(?m)^public class", code)
    return [token for token in tokenize(code, JAVA) if not start or token.start >= start.start()]


def _first_difference(buggy: str, fixed: str) -> int:
    old, new = class_tokens(buggy), class_tokens(fixed)
    texts = ([token.text for token in tokens] for tokens in (old, new))
    first = next(each for each in SequenceMatcher(None, *texts, autojunk=False).get_opcodes() if each[0] != "equal")
    # A statement that is missing at the end of a block belongs to the line before it.
    index = min(first[1], len(old) - 1)
    return buggy.count("\n", 0, old[index - (old[index].text == "}")].start) + 1
