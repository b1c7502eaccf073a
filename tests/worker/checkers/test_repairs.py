"""Whole repairs of red formatters, linters and type checkers, with the real tools."""

import pytest

from tests.projects import NO_PLUGINS, TOOLS_PATH, request
from tests.repositories import commit
from worker.contract.check import Check
from worker.repair import repair

TEST = "import shop\n\n\ndef test_shop():\n    assert shop\n"
RUFF = "ruff check --select E,F,B ."
LONG = "seventeen words that do not fit on one line of the file, however hard anyone might try to fit them"


@pytest.fixture
def repaired(tmp_path):
    def run(files, *commands):
        commit(tmp_path, files)
        checks = tuple(Check(tuple(command.split())) for command in commands)
        report = repair(tmp_path, request(checks=checks, budget=120, variables={**NO_PLUGINS, "PATH": TOOLS_PATH}))
        return report, {each.path: each.after.decode() for fix in report.fixes for each in fix.changes}

    return run


@pytest.mark.parametrize(
    ("command", "before", "after", "stage"),
    [
        (
            "ruff format --check .",
            "def stamp(value):\n    return round( value )*1000\n",
            "def stamp(value):\n    return round(value) * 1000\n",
            "tool",
        ),
        ("black --check .", f'print("{LONG[:80]}", 1)\n', f'print(\n    "{LONG[:80]}",\n    1,\n)\n', "tool"),
        (
            RUFF,
            'import os\nfrom decimal import Decimal\n\nRATE = Decimal("0.19")\n',
            'from decimal import Decimal\n\nRATE = Decimal("0.19")\n',
            "tool",
        ),
        (
            "flake8",
            "import os, sys\r\nRATE = [sys,2]  \r\n",
            "import sys\r\nRATE = [sys, 2]\r\n",
            "search",
        ),
        (
            "flake8",
            "class Cart:\n    def add(self, item):\n        count = len(item)\n        spare = 0\n        return item",
            "class Cart:\n    def add(self, item):\n        len(item)\n        return item\n",
            "search",
        ),
        (RUFF, "import os\n\n\ndef f():\n    home = os.sep\n    return 1\n", "def f():\n    return 1\n", "search"),
        (
            RUFF,
            "from decimal import Decimal\n\n\ndef rate():\n    return Decmal(1)\n",
            "from decimal import Decimal\n\n\ndef rate():\n    return Decimal(1)\n",
            "search",
        ),
        (
            "flake8",
            "def here():\n    return os.getcwd()\n",
            "import os\n\n\ndef here():\n    return os.getcwd()\n",
            "search",
        ),
        (
            "mypy --strict shop.py",
            "def size(n: int):\n    print(n + 1)  # type: ignore[operator]\n",
            "def size(n: int) -> None:\n    print(n + 1)\n",
            "search",
        ),
        (
            "mypy --pretty shop.py",
            "def names() -> list[str]:\n    found = []\n    return found\n",
            "def names() -> list[str]:\n    found: list[str] = []\n    return found\n",
            "search",
        ),
        (
            "mypy --pretty shop.py",
            "from __future__ import annotations\ndef greet(name: str = None) -> None: ...\n",
            "from __future__ import annotations\ndef greet(name: str | None = None) -> None: ...\n",
            "search",
        ),
        (
            "flake8",
            f"# {LONG}\n# and more.\n# Another.\n",
            f"# {LONG[:76]}\n# {LONG[77:]} and more.\n# Another.\n",
            "search",
        ),
        (
            "mypy shop.py",
            "def f(x: int) -> str:\n    return x * 2\n",
            "def f(x: int) -> int:\n    return x * 2\n",
            "search",
        ),
        (
            "mypy --warn-unused-ignores shop.py",
            "def f() -> int:\n    return abs(  # type: ignore[arg-type]\n        len(3),  # Why\n    )\n",
            "def f() -> int:\n    return abs(\n        len(3),  # type: ignore[arg-type]  # Why\n    )\n",
            "search",
        ),
    ],
)
def test_a_checker_is_satisfied_without_changing_what_the_code_does(repaired, command, before, after, stage):
    report, files = repaired({"shop.py": before, "test_shop.py": TEST}, command)
    assert {path: text.lstrip("\n") for path, text in files.items()} == {"shop.py": after}, report
    (fix,) = report.fixes
    assert (fix.origin.stage, fix.turned_green, fix.tests_run) == (stage, (command,), 1)


def test_many_long_lines_of_every_sort_are_wrapped_in_one_patch(repaired):
    before = f'''\
def greet(name, title, suffix):
    """Says {LONG}."""
    # {LONG}
    text = f"Dear {{name}}, {LONG}"
    print('{LONG}', end='')
    count = len(text)  # {LONG[:70]}
    return sorted([name, title, suffix, text, count], key=lambda each: len(str(each)))
'''
    after = '''\
def greet(name, title, suffix):
    """Says seventeen words that do not fit on one line of the file, however
    hard anyone might try to fit them.
    """
    # seventeen words that do not fit on one line of the file, however hard
    # anyone might try to fit them
    text = (
        f"Dear {name}, seventeen words that do not fit on one line of the "
        "file, however hard anyone might try to fit them"
    )
    print(
        'seventeen words that do not fit on one line of the file, however '
        'hard anyone might try to fit them',
        end='',
    )
    # seventeen words that do not fit on one line of the file, however hard
    count = len(text)
    return sorted(
        [name, title, suffix, text, count], key=lambda each: len(str(each))
    )
'''
    assert repaired({"shop.py": before, "test_shop.py": TEST}, "flake8")[1] == {"shop.py": after}


ESLINT = {"eslint.config.mjs": 'export default [{ rules: { "no-unused-vars": 2, "prefer-const": 2 } }];\n'}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'import { a, b as c, d } from "x";\nlet e = d;\nf(a, e);\n',
            'import { a, d } from "x";\nconst e = d;\nf(a, e);\n',
        ),
        (
            'import a, {\n  b,\n  c,\n} from "x";\nimport z from "z";\nf(a, c);\n',
            'import a, {\n  c,\n} from "x";\nf(a, c);\n',
        ),
        ('const fs = require("fs");\nconst n = 1;\nconst r = save();\n', "save();\n"),
    ],
)
def test_what_eslint_finds_unused_is_removed(repaired, before, after):
    assert repaired({"a.js": before, **ESLINT}, "eslint a.js")[1] == {"a.js": after}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (RUFF, {"shop.py": "def cheap(query):\n    return query.price == None\n"}),
        ("flake8", {"shop/__init__.py": "from os import sep\n"}),
        ("mypy shop.py", {"shop.py": "def size(name: str) -> int:\n    return name + 1\n"}),
    ],
)
def test_a_finding_that_takes_a_decision_is_explained_and_left(repaired, command, files):
    report, _ = repaired(files, command)
    assert (report.outcome, report.diagnosis.causes[0].path) == ("no_fix", *files)


def test_a_fixers_patch_that_breaks_a_test_is_not_offered(repaired):
    report, _ = repaired(
        {
            "shop.py": "import os\n",
            "test_shop.py": TEST.replace("t shop\n", "t shop.os\n").replace("shop.os", "shop", 1),
        },
        RUFF,
    )
    assert report.outcome == "no_fix" and "it breaks test_shop.py::test_shop" in report.notes[0]


@pytest.mark.parametrize(
    "tests",
    [
        pytest.param("def test_a(): assert False\n", id="always"),
        pytest.param("seen = []\ndef test_a(): seen.append(1)\ndef test_b(): assert not seen\n", id="after another"),
        pytest.param("import missing\n", id="on import"),
    ],
)
def test_a_test_that_fails_for_another_reason_holds_no_fix_back(repaired, tests):
    report, files = repaired(
        {"shop.py": "import os\n", "test_other.py": tests, "test_shop.py": TEST}, "ruff check shop.py"
    )
    assert files == {"shop.py": ""} and "for another reason: 1, such as test_other.py" in report.notes[0]


def test_the_tests_near_a_fix_run_even_if_the_suite_never_gets_to_them(tmp_path):
    slow = "import time\ndef test_slow(): time.sleep(600)\n"
    commit(
        tmp_path,
        {"shop.py": "import os\n", "test_a.py": slow, "test_shop.py": TEST.replace("assert shop", "assert shop.os")},
    )
    variables = {**NO_PLUGINS, "PATH": TOOLS_PATH}
    report = repair(tmp_path, request(checks=(Check(("ruff", "check", "shop.py")),), budget=30, variables=variables))
    assert report.outcome == "no_fix", report


def test_one_patch_answers_several_checks_and_names_the_one_left_red(repaired):
    files = {"shop.py": "import os\nsize: int = len( 3 )\n"}
    report, fixed = repaired(files, RUFF, "mypy shop.py", "ruff format --check .")
    assert fixed == {"shop.py": "size: int = len(3)\n"} and report.left_red == ("mypy shop.py",)
