"""HumanEvalFix, even task numbers only. Each assertion becomes a test of its own."""

import json
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.cases import find_clone
from bench.languages.tasks import Task
from index.git import git
from index.parsing.source import Source
from index.parsing.syntax import text, walk

_DATA = "e17a8f64:evaluation/create/humaneval-x/data/{}/data/humanevalpack.jsonl"
_GO_ASSERTIONS = """
type assertions struct{ t *testing.T }

func (a assertions) Equal(want, got interface{}, _ ...interface{}) {
\ta.t.Helper()
\tif !reflect.DeepEqual(want, got) {
\t\ta.t.Fatalf("got %v, want %v", got, want)
\t}
}
"""
_JAVA_HEADING = "import java.util.*;\nimport static org.junit.Assert.assertTrue;\n\npublic class SolutionTest {\n"


@dataclass(frozen=True)
class Problem:
    language: str
    row: dict[str, Any]

    @property
    def number(self) -> int:
        return int(self.row["task_id"].partition("/")[2])

    @property
    def checks(self) -> list[str]:
        """The code of each assertion, after whatever set-up comes before it."""
        suffix = {"python": "py", "javascript": "js", "rust": "rs"}.get(self.language, self.language)
        source = Source(f"test.{suffix}", self.row["test"].encode())
        functions = (each.node for each in source.syntax.statements if each.node.type == "function_definition")
        main = next(
            node for node in functions if re.match("check|main|[Tt]est", text(node.child_by_field_name("name")))
        )
        body = main.child_by_field_name("body")
        checks, set_up = [], ""
        for node in body.named_children if body else ():
            code = textwrap.dedent(" " * node.start_point[1] + text(node)) + "\n"
            if code.startswith("List<Boolean> correct"):
                listed = next(inner for inner in walk(node) if inner.type == "argument_list")
                checks += (f"{set_up}assertTrue({text(each)});\n" for each in listed.named_children)
            elif node.type == "comment" or re.match(r"if ?\(correct|assert True\b|assert := ", code):
                continue
            elif "assert" in code.lower():
                checks.append(set_up + code)
            else:
                set_up += code
        return checks

    def task(self, shown: Iterable[int]) -> Task:
        row, checks = self.row, self.checks
        code, name = row["prompt"] + row["buggy_solution"], row["entry_point"]

        def tests(template: str, margin: str) -> str:
            return "".join(template.format(n, textwrap.indent(checks[n], margin)) for n in shown)

        if self.language == "python":
            suite = "from solution import *\n" + tests("\n\ndef test_{}():\n{}", "    ").replace("candidate", name)
            return Task("python", {"solution.py": code, "test_solution.py": suite}, "solution.py")
        if self.language == "java":
            path, suite = (
                "src/main/java/Solution.java",
                tests("    @org.junit.Test\n    public void test_{}() throws Exception {{\n{}    }}\n", " " * 8),
            )
            return Task("java", {path: code, "src/test/java/SolutionTest.java": f"{_JAVA_HEADING}{suite}}}\n"}, path)
        if self.language == "javascript":
            names = ", ".join(re.findall(r"(?m)^(?:const|function) (\w+)", code))
            heading = 'const assert = require("node:assert")\nconst test = require("node:test")\n'
            suite = tests('test("test_{}", () => {{\n{}}})\n', "  ").replace("console.assert", "assert.ok")
            suite = f'{heading}const {{ {names} }} = require("./solution.js")\n\n{suite}'
            files = {"solution.js": f"{code}module.exports = {{ {names} }}\n", "solution.test.js": suite}
            return Task("javascript", files, "solution.js")
        if self.language == "go":
            suite = tests("\nfunc Test_{}(t *testing.T) {{\n\tassert := assertions{{t}}\n{}}}\n", "\t") + _GO_ASSERTIONS
            used = (each for each in ("math", "reflect", "sort", "strings", "testing") if f"{each}." in suite)
            suite = "package solution\n\n" + "".join(f'import "{each}"\n' for each in used) + suite
            # The task imports what its fix needs, and Go would not compile the bug with that.
            used = (each for each in re.findall(r'"(\w+)"', row["import"]) if f"{each}." in code)
            code = "".join(f'import "{each}"\n' for each in used) + re.sub(r"import \([^)]*\)", "", code)
            return Task("go", {"solution.go": f"package solution\n\n{code}", "solution_test.go": suite}, "solution.go")
        # Every Rust task imports three crates, which few of them use.
        code = re.sub(r"(?m)^use (rand|regex|md5)\b.*\n|^fn main\(\) ?\{\}", "", code)
        suite = tests("    #[test]\n    fn test_{}() {{\n{}    }}\n", " " * 8)
        library = f"#![allow(warnings)]\n{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{suite}}}\n"
        return Task("rust", {"src/lib.rs": library}, "src/lib.rs")

    @property
    def whole(self) -> Task:
        return self.task(range(len(self.checks)))

    def half(self) -> Task | None:
        """With every other assertion, a failing one among them. None if nothing fails."""
        with self.whole.workspace() as workspace:
            run = workspace.suite.first_run(300, wanted=(), hang=5, after_failure=0)
        numbers = [int(found[1]) for test in run.failed if (found := re.search(r"est_(\d+)$", test))]
        return self.task(range(min(numbers, default=0) % 2, len(self.checks), 2)) if run.failed else None


def problems(clones: Path, language: str) -> list[Problem]:
    listing = git(
        find_clone(clones, "bigcode-project/octopack"), "show", _DATA.format(language.replace("javascript", "js"))
    )
    found = (Problem(language, json.loads(line)) for line in listing.split("\n"))
    return [problem for problem in found if problem.number % 2 == 0]
