"""The Node that stays alive between candidates, with each framework's real package."""

import json

import pytest

from tests.repositories import commit
from tests.toolchains import JAVASCRIPT, TYPESCRIPT, link_packages, request
from worker.contract.outcome import Behaviour
from worker.repair import repair
from worker.reproduce import reproduce
from worker.runners.traces import Paths, diagnostics, plain
from worker.sandbox.sandbox import open_sandbox
from worker.workspace import open_workspace

COMMON = JAVASCRIPT["ages.js"].replace("export ", "") + "module.exports = { adults };\n"
SUITE = """describe("adults", () => {
  let ages;
  beforeEach(async () => { ages = [18, 3, 40]; });
  it("counts eighteen", async () => assert.strictEqual(adults(ages), 2));
  it("counts others", () => assert.strictEqual(adults([17, 19, 70]), 2));
});
"""
REQUIRES = 'const assert = require("node:assert");\nconst { adults } = require("./ages.js");\n'
IMPORTS = 'import assert from "node:assert";\nimport { adults } from "./ages.js";\n'
PROJECTS = {
    "node, required": ("node --test", 'const { describe, it, beforeEach } = require("node:test");\n' + REQUIRES),
    "node, imported": ("node --test", 'import { describe, it, beforeEach } from "node:test";\n' + IMPORTS),
    "mocha, required": ("mocha --check-leaks ages.test.js", REQUIRES),
    "mocha, imported": ("mocha ages.test.js", IMPORTS),
    "jest": ("jest --forceExit", REQUIRES),
}
TEST = "ages.test.js::adults > counts eighteen"


def write_project(folder, script, heading, suite=SUITE):
    is_module = "import" in heading
    manifest = {"type": "module" if is_module else "commonjs", "scripts": {"test": script}}
    code = JAVASCRIPT["ages.js"] if is_module else COMMON
    commit(folder, {"package.json": json.dumps(manifest), "ages.js": code, "ages.test.js": heading + suite})
    if not script.startswith("node"):
        link_packages(folder)


def project(folder, *parts):
    write_project(folder, *parts)
    return open_workspace(folder, request(budget=120))


def screened(workspace, condition, trace=False):
    edit = workspace.copy.source("ages.js").rewrite(4, f"if ({condition}) {{")
    return workspace.suite.lanes[0].swap("ages.js", [edit], [TEST], [0.3], new=True, trace=trace)


@pytest.mark.parametrize("name", PROJECTS)
def test_one_process_sees_each_candidate_and_outlives_a_hang_and_an_exit(tmp_path, name):
    # Only a process that has run the test before knows this name.
    again = "age >= 18 && (require('os').sargam = true)" if "required" in name else "age >= 18"
    with project(tmp_path, *PROJECTS[name]) as workspace:
        (target,) = reproduce(workspace)[0].targets
        assert (target.test, ("ages.js", 4) in target.lines) == (TEST, True)
        assert screened(workspace, again).passed == [TEST]
        if "required" in name:
            assert screened(workspace, "age >= 18 && require('os').sargam").passed == [TEST]
        assert screened(workspace, "age < 18").failed == [TEST]
        assert screened(workspace, "(() => { for (;;); })()").results[TEST].hung
        assert screened(workspace, "process.exit(0)").passed == []
        assert screened(workspace, "age > 17").passed == [TEST]


def test_a_test_that_needs_the_real_runner_is_screened_by_the_command(tmp_path):
    suite = SUITE.replace("async () => assert", "async (t) => t.signal.aborted || assert")
    with project(tmp_path, *PROJECTS["node, required"], suite) as workspace:
        assert reproduce(workspace)[0].names == (TEST,)
        assert screened(workspace, "age >= 18").passed == [TEST]


@pytest.mark.parametrize("name", ["node, imported", "mocha, required"])
def test_inputs_like_the_tests_tell_which_candidates_behave_alike(tmp_path, name):
    with project(tmp_path, *PROJECTS[name]) as workspace:
        reproduce(workspace)
        conditions = ("age >= 18", "age > 17", "age % 2 == 0")
        one, same, other = (Behaviour(samples=screened(workspace, each, trace=True).samples) for each in conditions)
    assert one.likeness(same) == 1
    assert one.likeness(other) < 1


def test_a_long_mocha_suite_is_not_taken_for_a_hang(tmp_path):
    suite = SUITE + 'for (const n of "abcdefgh") it(n, (done) => void setTimeout(done, 500));\n'
    with project(tmp_path, *PROJECTS["mocha, required"], suite) as workspace:
        assert workspace.suite.first_run(60, wanted=(), import_hang=3).failed == [TEST]


VITEST = 'import { describe, it, beforeEach } from "vitest";\n' + IMPORTS


def test_vitest_reports_its_tests_and_judges_candidates(tmp_path):
    with project(tmp_path, "vitest", VITEST) as workspace:
        (target,) = reproduce(workspace)[0].targets
        assert (target.test, ("ages.js", 4) in target.lines) == (TEST, True)
        for condition, passed in (("age >= 18", [TEST]), ("age < 18", [])):
            fixed = JAVASCRIPT["ages.js"].replace("age > 18", condition).encode()
            assert workspace.suite.lanes[0].run({"ages.js": fixed}, 60, tests=[TEST]).passed == passed


@pytest.mark.parametrize("name", ["mocha, imported", "jest"])
def test_a_whole_repair(tmp_path, name):
    write_project(tmp_path, *PROJECTS[name])
    report = repair(tmp_path, request(budget=120))
    assert report.failing == (TEST,) and (report.fixes[0].tests_run, report.fixes[0].whole_suite) == (2, True)
    assert "age >= 18" in report.fixes[0].diff or "age > 17" in report.fixes[0].diff


@pytest.mark.parametrize(
    ("program", "path", "settings"),
    [
        ("eslint", "ages.js", {"eslint.config.mjs": 'export default [{ rules: { "no-undef": "error" } }];\n'}),
        ("tsc", "ages.ts", {"tsconfig.json": TYPESCRIPT["tsconfig.json"]}),
    ],
)
def test_a_checkers_complaint_is_read(tmp_path, program, path, settings):
    code = (JAVASCRIPT | TYPESCRIPT)[path].replace("return count", "return coumt")
    commit(tmp_path, {path: code, **settings})
    link_packages(tmp_path)
    with open_sandbox(tmp_path, request()) as sandbox:
        process = sandbox.start((f"node_modules/.bin/{program}",))
        assert process.wait(120) not in (0, None)
    ((place, words),) = diagnostics(plain(process.output), Paths([path], "."))
    assert place == (path, 8) and "'coumt'" in words
