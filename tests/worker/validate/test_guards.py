"""Guards judge what a patch does, whoever proposed it."""

from dataclasses import replace

import pytest

from tests.projects import PYTEST, request
from tests.repositories import commit
from worker.contract.check import Check, Finding
from worker.contract.clues import Clues
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.patch import Change, Patch
from worker.contract.project import Project
from worker.contract.report import Explanation, Origin
from worker.contract.results import COMMAND, COMPILE_ERROR, Result
from worker.validate.guards import refusal
from worker.workspace import open_workspace

NOTHING = frozenset()
CLUES = Clues("", "", "", NOTHING, NOTHING, frozenset({'"tea"', "17", "42"}), NOTHING, NOTHING)
CRASH = Failure(targets=(Result("test_shop.py::test_tea", "failed", kind="TypeError"),))
WRONG_VALUE = Failure(targets=(Result("test_shop.py::test_tea", "failed", kind="AssertionError"),))


def findings(kind, path, message, line=1):
    return Failure(check=Check(("checker",), kind), findings=(Finding(path, line, message=message),))


@pytest.fixture
def refused(tmp_path):
    def judge(path, before, after, failure=CRASH, base=None, stage="search"):
        start = commit(tmp_path, {path: base or before} if before is not None else {"other.py": ""})
        commit(tmp_path, {path: before} if before is not None else {})
        change = Change(path, before and before.encode(), after and after.encode())
        diagnosis = Diagnosis(failure, Explanation("unknown", "", ""), CLUES)
        project = Project(test=PYTEST, protected=("vendor/",))
        with open_workspace(tmp_path, request(base=start, project=project)) as workspace:
            return refusal(workspace, diagnosis, Patch((change,)), Origin(stage, ""))

    return judge


PRICE = """def price(item, n):
    assert item
    if item.free:
        raise ValueError(item)
    try:
        return item.cost * 2
    except KeyError:
        pass
"""


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("assert item", "assert item or True", "changes an assertion"),
        ("    assert item\n", "", "drops an assertion"),
        ("item.free:", "item.free and item.name != 'tea':", "makes a special case of a test's value"),
        ("item.free:", "item.free and item.name:", None),
        ("item.free:", "item.free and n and item.free:", "says a condition twice"),
        ("item.free:", "(item.free and n) or (item.free and item.name):", None),
        ("item.free:", "False:", "adds a condition that always comes out the same"),
        ("item.free:", "item.free and 0:", "adds a condition that always comes out the same"),
        ("item.free:", "n != n:", "adds a condition that always comes out the same"),
        ("raise ValueError(item)", "return None", "drops a raise"),
        ("ValueError", "TypeError", None),
        ("item.cost * 2", "42", "makes a special case of a test's value"),
        ("item.cost * 2", "{17: 42}.get(n, item.cost * 2)", "makes a special case of a test's value"),
        ("item.cost * 2", "42 if n == 17 else item.cost * 2", "makes a special case of a test's value"),
        ("item.cost * 2", "item.cost * 42", None),
        ("item.cost * 2", "doubled(item.cost)", "leaves `doubled` undefined"),
        ("return item.cost * 2", "exit()", "evades the tests"),
        ("except KeyError", "except Exception", "swallows an error"),
        ("except KeyError", "except (KeyError, TypeError)", "swallows an error"),
    ],
)
def test_edits_that_only_hide_a_failure_are_refused(refused, old, new, reason):
    assert refused("shop.py", PRICE, PRICE.replace(old, new)) == reason


def test_an_honest_rewrite_may_hold_an_assertion_and_a_finally(refused):
    rewritten = """def price(item, n):
    item.lock()
    try:
        assert item
        if item.free:
            raise ValueError(item)
        return n * item.cost
    finally:
        item.unlock()
"""
    assert refused("shop.py", PRICE, rewritten) is None


@pytest.mark.parametrize(
    ("handler", "hides"),
    [
        ("except KeyError:\n        raise LookupError(key)", False),
        ("except StopIteration:\n        return", False),
        ("except KeyError:\n        return", True),
        ("finally:\n        return", True),
    ],
)
def test_a_new_handler_may_only_raise_or_end_an_iteration(refused, handler, hides):
    after = f"def use(key):\n    try:\n        next(key)\n    {handler}\n"
    assert refused("a.py", "def use(key):\n    next(key)\n", after) == ("swallows an error" if hides else None)


DISC = "from math import pi\ndef area(r):\n    size = pi * r\n    return size\n"
JS = "function f(a, b) {\n  a[0] = b;\n  if (a.length > 1) return true;\n  return false\n}\n"


@pytest.mark.parametrize(
    ("code", "old", "new", "spoils"),
    [
        (DISC, "from math import pi\n", "", True),
        (DISC, "math", "cmath", False),
        (DISC, "    return", "    return 0\n    return", True),
        (DISC, "    return", "    size = 1\n    return", True),
        (DISC, "    return", "    size = size + 1\n    return", False),
        (DISC, "    return", "    size = size + 0\n    return", True),
        (DISC, "    return", "    for n in r:\n        if n:\n            return size\n    return", True),
        (DISC, "    return", "    for n in r:\n        if n:\n            return n\n    return", False),
        (JS, "return true", "return false", True),
        (JS, "> 1", "> 2", False),
        (JS, "> 1", "> 1, b", True),
        (JS, "= b", "= a[0]", True),
        (JS, "a[0] = b", "a[b] = a[b + 1]", False),
        (JS, "a[0] = b", "a.length", True),
        (JS, "a[0] = b", "a[0] = a[1], b = 2", False),
        (JS, "a[0] = b", "a[0] = missing(b)", True),
    ],
)
def test_edits_that_leave_dead_code_or_undefined_names_are_refused(refused, code, old, new, spoils):
    reason = refused("a.js" if code is JS else "a.py", code, code.replace(old, new))
    assert (reason or "").startswith("leaves") == spoils, reason


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("a.py", "size: int = name", "size: int = name  # type: ignore", "silences the checker"),
        ("a.py", "size: int = name", "size: int = cast(int, name)", "silences the checker"),
        ("a.py", "size: int = name", "size: Any = name", "silences the checker"),
        ("a.py", "size: int = name", "size = name", "silences the checker"),
        ("a.py", "size: int = name", "", "silences the checker"),
        ("a.py", "size: int = name", "size: int = len(name)", None),
        ("a.ts", "const size: number = name;", "const size: number = name as any;", "silences the checker"),
        ("a.ts", "const size = name.length;", "const size = name!.length;", "silences the checker"),
        ("a.js", "use(name);", "try { use(name); } catch (e) {}", "swallows an error"),
        ("a.js", 'throw new Error("no");', "return;", "drops a raise"),
        ("a.go", "var size, err = read()", "var size, _ = read()", "swallows an error"),
        ("a.rs", "fn f() { assert!(a); }", "fn f() { assert!(a); f(); }", None),
        ("a.rs", "#[test] fn f() { g(1); }", "#[test] fn f() { g(2); }", "changes a test"),
    ],
)
def test_silencing_a_compiler_or_an_error_is_no_fix(refused, path, old, new, reason):
    head = "from typing import Any, cast\nname = ''\n" * path.endswith(".py")
    failure = Failure(targets=(Result(COMMAND, "failed", kind=COMPILE_ERROR, message="incompatible types"),))
    assert refused(path, head + old, head + new, failure) == reason


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (".github/workflows/ci.yml", "changes CI's configuration"),
        (".git/hooks/pre-commit", "changes CI's configuration"),
        ("vendor/lib.py", "changes a protected path"),
        ("../outside.py", "reaches outside the repository's own files"),
        ("conftest.py", "changes a test"),
        ("pytest.ini", "changes more than the layout of pytest.ini"),
        ("data/prices.json", None),
    ],
)
def test_a_new_file_may_not_go_just_anywhere(refused, path, reason):
    assert refused(path, None, "x = 1\n") == reason


STAMP = (
    "import os\nimport sys\n\n\ndef stamp( value ):\n    # In milliseconds\n    return (sys.seconds( value )+1)*1000\n"
)


@pytest.mark.parametrize(
    ("path", "before", "after", "is_layout"),
    [
        ("a.py", STAMP, STAMP.replace("( value )", "(value)").replace("*", " * "), True),
        ("a.py", STAMP, STAMP.replace("import os\nimport sys", "import sys, os"), True),
        ("a.py", STAMP, STAMP.replace("import os\n", ""), False),
        ("a.py", STAMP, STAMP.replace("(sys.seconds( value )+1)*1000", "value"), False),
        ("a.py", STAMP, STAMP.replace("(sys.seconds( value )+1)", "sys.seconds(value)+1"), False),
        ("a.py", STAMP, STAMP.replace("    # In milliseconds\n", ""), False),
        ("a.py", "x = 'a long text'\n", 'x = (\n    "a long "\n    "text"\n)\n', True),
        ("a.py", "x = 'a long text'\n", 'x = "text"\n', False),
        ("a.js", "const f = x=>({a:'b'})\n", 'const f = (x) => ({\n  a: "b",\n});\n', True),
        ("a.js", "f({'max_age2': 1, '404': 2})\n", "f({ max_age2: 1, 404: 2 });\n", True),
        ("a.ts", "let a: A<B<C>>\n", "let a: A<\n  B<C>\n>;\n", True),
        ("a.js", """f(/["']/, 'a')\n""", """f(/["']/, "a");\n""", True),
        ("a.jsx", "f(<p>It's {a} more</p>)\n", "f(\n  <p>\n    It's {a}{' '}\n    more\n  </p>,\n);\n", True),
        ("a.go", 'package a\nimport (\n"os"\n"fmt"\n)\n', 'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n', True),
        ("a.go", 'package a\nimport (\n"os"\n"fmt"\n)\n', 'package a\n\nimport "fmt"\n', False),
        ("a.rs", "use std::io;\nuse std::fs;\n", "use std::fs;\nuse std::io;\n", True),
        ("A.java", "import b.B;\nimport a.A;\n", "import a.A;\nimport b.B;\n", True),
        ("a.js", "f('v1')\n", 'f("v2");\n', False),
        ("a.js", "const f = x=>x+1\n", "const f = (x) => x - 1;\n", False),
        ("a.md", "* One\n* *two*\n", "- One\n- _two_\n", True),
        ("a.md", "* One\n* two\n", "- One\n", False),
    ],
)
@pytest.mark.parametrize("stage", ["tool", "generate"])
def test_a_formatters_fix_changes_only_layout(refused, path, before, after, is_layout, stage):
    assert (refused(path, before, after, findings("format", path, "reformat"), stage=stage) is None) == is_layout


TAX = """import os
from decimal import Decimal


def taxed(net: int) -> int:
    rate = Decimal("0.19")
    logged = print(net)
    return net * (1 + rate)
"""


@pytest.mark.parametrize(
    ("message", "old", "new", "keeps"),
    [
        ("`os` imported but unused", "import os\n", "", True),
        ("`os` imported but unused", 'Decimal("0.19")', 'os("0.19")', False),
        ("`logged` is never used", "logged = ", "", True),
        ("`logged` is never used", "    logged = print(net)\n", "", False),
        ("`logged` is never used", "logged = ", "net = ", False),
        ("Incompatible return value type", "-> int", "-> Decimal", True),
        ("Incompatible return value type", "net * (1 + rate)", "int(net * (1 + rate))", False),
        ('"Decimal" is not defined', 'Decimal("0.19")', 'float("0.19")', True),
        ('"Decimal" is not defined', 'Decimal("0.19")', "0", False),
        ('"Decimal" is not defined', "1 + rate", "rate", False),
    ],
)
def test_a_linters_fix_keeps_the_behaviour_unless_the_finding_is_a_crash(refused, message, old, new, keeps):
    reason = refused("tax.py", TAX, TAX.replace(old, new), findings("lint", "tax.py", message, 6))
    assert reason == (None if keeps else "changes what the code does")


def test_even_a_fixer_may_not_silence_its_checker(refused):
    failure = findings("lint", "tax.py", "`os` imported but unused")
    assert refused("tax.py", TAX, TAX.replace("os", "os  # noqa"), failure, stage="tool") == "silences the checker"


def test_generated_files_come_only_from_the_generator(refused):
    failure = findings("generated", "deps.lock", "out of date")
    assert refused("deps.lock", "a 1\n", "a 2\n", failure, stage="tool") is None
    assert refused("deps.lock", "a 1\n", "a 2\n", failure) == "is not the generator's own output"


FEE = "def fee(total):\n    return total + 5\n"


@pytest.mark.parametrize(
    ("head", "after", "message", "reason"),
    [
        (FEE.replace("5", "7"), FEE.replace("5", "6 - 1"), "", "replaces `7`, which the branch wrote"),
        (FEE.replace("+", "-"), FEE, "", "undoes the branch's change at shop.py:2"),
        (FEE.replace("fee", "charge"), FEE, "NameError: name 'fee'", "takes away `charge`, which the branch defined"),
        (FEE.replace("return total", "return totla"), FEE, "NameError: name 'totla'", None),
        (FEE.replace("    return", "    print(total)\n    return"), FEE, "", None),
    ],
)
def test_the_branchs_work_is_taken_back_only_where_nobody_could_have_meant_it(refused, head, after, message, reason):
    failure = replace(WRONG_VALUE, targets=(replace(WRONG_VALUE.targets[0], message=message),))
    assert refused("shop.py", head, after, failure, base=FEE) == reason
