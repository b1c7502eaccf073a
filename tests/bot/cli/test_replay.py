import json
import shutil
import venv

from ruff import find_ruff_bin

from index.git import git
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


def test_every_kind_of_red_commit_is_found_and_reported_with_its_share(tmp_path):
    root, words = tmp_path / "shop", 'def shout(word: str) -> str:\n    return word.upper() + "!"\n'
    tests = 'from words import shout\n\n\ndef test_shout():\n    assert shout("a") == "A!"\n'
    settings = "[tool.ruff.format]\n[tool.mypy]\n"
    commit(root, {"words.py": words, "test_words.py": tests, "pyproject.toml": settings})
    mark = words.replace('"!"', "MARK").replace("def", "from marks import MARK\n\n\ndef")
    branches = {
        "format": ({"words.py": words.replace(" + ", "+")}, {"words.py": words}, "Format"),
        "lint": ({"words.py": "import os\n\n\n" + words}, {"words.py": words}, "Lint"),
        "types": ({"words.py": words.replace("-> str", "-> int")}, {"words.py": words}, "Satisfy mypy"),
        "stale-test": ({"words.py": words.replace("!", "?")}, {"test_words.py": tests.replace("!", "?")}, "Fix"),
        "wide": ({"words.py": mark.replace("upper", "lower")}, {"words.py": mark, "marks.py": 'MARK = "!"\n'}, "Fix"),
        "green": ({"words.py": words + "\n\nLOUD = 1\n"}, {"words.py": words + "\n\nLOUD = 2\n"}, "Fix lint"),
    }
    fixes = {}
    for kind, (red, mended, title) in branches.items():
        git(root, "checkout", "-q", "-b", kind, "main")
        commit(root, red)
        fixes[commit(root, mended, title)] = kind
    git(root, "checkout", "-q", "main")
    done = sargam("replay", "--json", "--model", "none", "--budget", "30", "--html", "../page.html", cwd=root)
    result = json.loads(done.stdout)
    found = {case["kind"]: fixes[case["fix"]] for case in result["cases"]}
    assert found == {kind: kind for kind in branches if kind != "green"}
    assert {kind: row["share"] for kind, row in result["summary"]["kinds"].items()} == dict.fromkeys(found, 0.2)
    assert '<th scope="row">stale-test</th><td>20%</td><td>1</td>' in (tmp_path / "page.html").read_text()


def test_a_failure_that_the_base_had_too_is_no_case(tmp_path):
    commit(tmp_path, {"ages.py": BUGGY, "test_ages.py": TESTS})
    git(tmp_path, "checkout", "-q", "-b", "feature")
    commit(tmp_path, {"README.md": "Ages\n"})
    commit(tmp_path, {"ages.py": FIXED}, "Fix the tests")
    git(tmp_path, "checkout", "-q", "main")
    assert json.loads(sargam("replay", "--json", "--model", "none", cwd=tmp_path).stdout)["cases"] == []


def test_a_formatter_that_only_the_clones_own_environment_holds_mends_its_case(tmp_path):
    commit(tmp_path, {"a.py": "A = 1\n", "pyproject.toml": "[tool.ruff.format]\n", ".gitignore": ".venv/\n"})
    commit(tmp_path, {"a.py": "A  = 2\n"})
    commit(tmp_path, {"a.py": "A = 2\n"}, "Format")
    venv.create(tmp_path / ".venv", symlinks=True)
    shutil.copy(find_ruff_bin(), tmp_path / ".venv/bin")
    done = sargam("replay", "--json", "--model", "none", cwd=tmp_path, PATH="/usr/bin:/bin")
    assert [(case["kind"], case["same"], case["green"]) for case in json.loads(done.stdout)["cases"]] == [
        ("format", True, True)
    ]
