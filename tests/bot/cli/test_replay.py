import json

from tests.projects import BUGGY, FIXED, TESTS, sargam
from tests.repositories import commit, write
from tests.toolchains import GO

WORDS = "def shout(word):\n    return word.upper() + '!'\n"
WORD_TESTS = "from words import shout\ndef test_shout(): assert shout('a') == 'A!'\n"


def test_past_failures_of_both_kinds_are_repaired_and_compared_with_the_real_fix(tmp_path):
    root = tmp_path / "shop"
    commit(root, {"ages.py": BUGGY, "README.md": "Ages\n"})
    with_test = commit(root, {"ages.py": FIXED, "test_ages.py": TESTS}, "Count <script>eighteen</script>")
    commit(root, {"words.py": WORDS.replace("word.", "wrod."), "test_words.py": WORD_TESTS}, "Shout")
    next_commit = commit(root, {"words.py": WORDS}, "Fix a typo")
    commit(root, {"words.py": "# Loud.\n" + WORDS}, "Fix a comment")
    # As with an editable install, today's code is on the path.
    done = sargam("replay", "--json", "--model", "none", "--html", "../page.html", cwd=root, PYTHONPATH=str(root))
    result = json.loads(done.stdout)
    found = [(case["fix"], case["kind"], case["same"]) for case in result["cases"]]
    assert found == [(next_commit, "red-pr", True), (with_test, "new-test", True)]
    assert (result["summary"]["offered"], result["summary"]["same"]) == (2, 2)
    page = (tmp_path / "page.html").read_text()
    assert "<ins>+    return age &gt;= 18</ins>" in page
    assert "<script>" not in page


def test_a_history_without_failures_says_what_replay_needs(tmp_path):
    commit(tmp_path, {"ages.py": FIXED})
    done = sargam("replay", cwd=tmp_path)
    assert (done.returncode, "No past failure" in done.stdout) == (0, True)
    assert not (tmp_path / "sargam-replay.html").exists()


def test_past_javascript_gets_todays_packages_and_tests_named_only_by_their_folder(tmp_path):
    code = 'exports.isAdult = (age) => {\n  return age > require("majority");\n};\n'
    test = 'require("node:test")("adult", () => require("node:assert").ok(require("../ages.js").isAdult(18)));\n'
    manifest = '{"scripts": {"test": "node --test"}}'
    commit(tmp_path, {"ages.js": code, "package.json": manifest, ".gitignore": "node_modules/\n"})
    commit(tmp_path, {"ages.js": code.replace("age >", "age >="), "test/ages.js": test})
    write(tmp_path, {"node_modules/majority/index.js": "module.exports = 18;\n"})
    done = sargam("replay", "--json", "--budget", "20", cwd=tmp_path)
    assert [case["report"]["failing"] for case in json.loads(done.stdout)["cases"]] == [["test/ages.js::adult"]]
    assert (tmp_path / "node_modules/majority/index.js").exists()


def test_a_commit_that_made_the_code_compile_is_a_case(tmp_path):
    right = GO["ages/ages.go"].replace("> 18", ">= 18")
    commit(tmp_path, {"go.mod": GO["go.mod"]})
    commit(tmp_path, {**GO, "ages/ages.go": right.replace("return count", "return coumt")})
    commit(tmp_path, {"ages/ages.go": right}, "Fix a typo")
    done = sargam("replay", "--json", "--cases", "1", "--budget", "240", cwd=tmp_path)
    assert [case["same"] for case in json.loads(done.stdout)["cases"]] == [True]
