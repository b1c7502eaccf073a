"""A branch's changes are deliberate until shown otherwise."""

import re

import pytest

from index.git import git
from tests.projects import fix, request
from tests.repositories import commit, write
from worker.contract.report import Cause
from worker.repair import repair

SHOP = """MIN_PASSWORD = 8
MAX_NAME = 30
PRICES = {"tea": 3, "jam": 4}


def is_strong(password):
    return len(password) >= MIN_PASSWORD


def is_adult(age):
    return age >= 18


def shipped(total):
    return total + 5


def price(item):
    return PRICES[item]


def greet(name):
    return f"Hello, {name.strip()}"


def cost(items):
    total = 0
    for item in items:
        total += price(item)
    return total
"""
TESTS = """from shop import *


def test_password():
    assert is_strong("abcdefgh") and not is_strong("abc")


def test_adult():
    assert is_adult(18) and not is_adult(17)


def test_shipped():
    assert shipped(10) == 15


def test_jam():
    assert price("jam") == 4


def test_greet():
    assert greet(" bo") == "Hello, bo"


def test_cost():
    assert cost(["tea", "tea"]) == 6 and cost(["tea"]) == 3 and cost([]) == 0
"""
LOOP = SHOP[SHOP.index("    total = 0") :]


def shop(*replacements):
    code = SHOP
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in code
        code = code.replace(old, new)
    return {"shop.py": code}


def on_branch(root, files, title="Change things", **fields):
    base = commit(root, {"shop.py": SHOP, "test_shop.py": TESTS})
    for path in [path for path, content in files.items() if content is None]:
        (root / path).unlink()
    commit(root, {path: content for path, content in files.items() if content is not None}, title)
    return repair(root, request(base=base, budget=120, **fields))


TWELVE = ("= 8", "= 12")
DOCUMENTS = {f"docs/{number}.md": "New\n" for number in range(501)}


@pytest.mark.parametrize(
    ("files", "test", "line"),
    [
        pytest.param(shop(*TWELVE), "password", 1, id="a constant"),
        pytest.param(shop(*TWELVE, "= 30", "= 40"), "password", 1, id="and the next line"),
        pytest.param(shop(*TWELVE, "total", "amount"), "password", 1, id="and a rename elsewhere"),
        pytest.param(
            shop("MIN_PASSWORD = 8", "# Audited\nLOCKED = True\nMIN_PASSWORD = 12"), "password", 3, id="and new lines"
        ),
        pytest.param(shop(*TWELVE) | DOCUMENTS, "password", 1, id="and 501 documents"),
        pytest.param(shop(">= 18", "> 18"), "adult", 11, id="a comparison"),
        pytest.param(shop("total + 5", "total * 5"), "shipped", 15, id="an operator"),
        pytest.param(
            shop("(total):\n    return total + 5", "(net):\n    return net + 7"),
            "shipped",
            14,
            id="a value amid a rename",
        ),
        pytest.param(
            shop("total + 5", "total + POST", "MAX_NAME", "POST = 7\nMAX_NAME"),
            "shipped",
            16,
            id="a value given a name",
        ),
        pytest.param(
            shop(">= MIN_PASSWORD", ">= MIN_PASSWORD and not password.isalpha()"), "password", 7, id="a condition"
        ),
        pytest.param(
            shop("    return total + 5", "    if total < 20:\n        raise ValueError(total)\n    return total + 5"),
            "shipped",
            15,
            id="a guard",
        ),
        pytest.param(shop("strip()", "strip().title()"), "greet", 23, id="a further call"),
        pytest.param(shop("Hello", "Hi"), "greet", 23, id="a message"),
        pytest.param(shop(', "jam": 4', ""), "jam", 3, id="an entry removed"),
        pytest.param(shop("def shipped(total)", "def shipped(total, weight)"), "shipped", 14, id="a signature"),
    ],
)
def test_a_deliberate_change_is_named_with_its_stale_test_and_left_alone(tmp_path, files, test, line):
    report = on_branch(tmp_path, files)
    assert (report.outcome, report.diagnosis.side) == ("no_fix", "test")
    assert report.diagnosis.causes[0] == Cause("shop.py", line)
    assert f"shop.py:{line} breaks test_shop.py::test_{test}" in report.diagnosis.summary


@pytest.mark.parametrize("name", ["store.py", "pkg/shop.py"])
def test_a_change_in_a_moved_file_is_still_the_branchs(tmp_path, name):
    module = name.removesuffix(".py").replace("/", ".")
    files = {"shop.py": None, name: SHOP.replace("+ 5", "+ 7"), "test_shop.py": TESTS.replace("shop", module, 1)}
    report = on_branch(tmp_path, files)
    assert (report.outcome, report.diagnosis.side, report.diagnosis.causes) == ("no_fix", "test", (Cause(name, 15),))


def test_a_changed_setting_is_not_made_up_for_in_the_code(tmp_path):
    code = "import json\ndef fee(total):\n    return total + json.load(open('fees.json'))\n"
    test = "from fees import fee\ndef test_fee(): assert fee(1) == 6 and fee(2) == 7\n"
    base = commit(tmp_path, {"fees.py": code, "fees.json": "5", "test_fees.py": test})
    commit(tmp_path, {"fees.json": "6"})
    report = repair(tmp_path, request(base=base, budget=120))
    assert (report.outcome, report.diagnosis.causes) == ("no_fix", (Cause("fees.json", 1),))


@pytest.mark.parametrize("committed", [True, False])
def test_the_branch_is_guarded_without_naming_its_base(tmp_path, committed):
    commit(tmp_path, {"shop.py": SHOP, "test_shop.py": TESTS})
    git(tmp_path, "checkout", "-qb", "stricter")
    (commit if committed else write)(tmp_path, shop(">= 18", "> 18"))
    status, report = fix("--apply", cwd=tmp_path)
    assert (status, report["diagnosis"]["side"]) == (1, "test")
    assert report["diagnosis"]["causes"] == [{"path": "shop.py", "line": 11}]
    assert fix("--at", "shop.py:11", cwd=tmp_path)[1]["outcome"] == "fixed"


@pytest.mark.parametrize(
    ("change", "assertion", "values"),
    [
        (('"jam": 4', '"jam": 4, "yoghurt": 2'), 'price("yogurt") == 2', ("yoghurt", "yogurt")),
        (('"jam": 4', '"jam": 4, "colour": 2'), '"color" in PRICES', ("colour", "color")),
        (('"jam": 4', '"jam": 4, "bun": 9'), 'price("bun") == 6', ("9", "6")),
        (("def greet", 'def leave():\n    return "Farewell"\n\n\ndef greet'), 'leave() == "Bye"', ("Farewell", "Bye")),
    ],
)
def test_where_the_branch_wrote_both_values_neither_is_called_the_fix(tmp_path, change, assertion, values):
    report = on_branch(
        tmp_path, shop(*change) | {"test_shop.py": f"{TESTS}\n\ndef test_new():\n    assert {assertion}\n"}
    )
    assert (report.outcome, report.diagnosis.side) == ("no_fix", "either")
    assert all(repr(value) in report.diagnosis.summary for value in values)


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        pytest.param(("total + 5", "totl + 5"), r"return total \+ 5", id="a misspelling"),
        pytest.param(("total + 5", "math.ceil(total) + 5"), "import math", id="a missing import"),
        pytest.param(
            (LOOP, "    return sum(price(item) for item in set(items))\n"),
            r"for item in ((tuple|list)\(items\)|items)\)",
            id="a rewrite",
        ),
    ],
)
def test_a_slip_is_still_mended(tmp_path, broken, mended):
    report = on_branch(tmp_path, shop(*broken))
    assert (report.outcome, report.diagnosis.side) == ("fixed", "source"), report
    assert re.search(mended, report.fixes[0].changes[0].after.decode())


def test_a_rewrite_that_the_branchs_own_test_asks_for_is_deliberate(tmp_path):
    files = shop(LOOP, "    return sum(price(item) for item in set(items))\n")
    files["test_new.py"] = "from shop import cost\ndef test_once(): assert cost(['jam'] * 3) == 4\n"
    assert on_branch(tmp_path, files).diagnosis.side == "test"


def test_a_crash_is_mended_beside_a_stale_test_which_stays_red(tmp_path):
    report = on_branch(tmp_path, shop(*TWELVE, "total + 5", "totl + 5"))
    assert report.fixes[0].changes[0].after.decode() == shop(*TWELVE)["shop.py"]
    assert report.fixes[0].turned_green == ("test_shop.py::test_shipped",)
    assert "test_shop.py::test_password" in report.notes[0]


def test_a_print_that_is_left_in_new_code_is_a_slip(tmp_path):
    test = "from hi import hi\ndef test_hi(capsys):\n    hi('Al')\n    assert capsys.readouterr().out == 'Al\\n'\n"
    code = "import sys\n\n\ndef hi(name):\n{}    sys.stdout.write(name + '\\n')\n"
    base = commit(tmp_path, {"hi.py": code.format(""), "test_hi.py": test})
    commit(tmp_path, {"hi.py": code.format("    name = name.strip()\n    print(name)\n")})
    [change] = repair(tmp_path, request(base=base)).fixes[0].changes
    assert change.after.decode() == code.format("    name = name.strip()\n")


@pytest.mark.parametrize("added", ['print(f"Total: {total}")', "print(total)"])
def test_a_print_with_something_to_say_is_deliberate(tmp_path, added):
    test = (
        "from bill import show\ndef test_show(capsys):\n    show(3)\n    assert capsys.readouterr().out == 'Bill\\n'\n"
    )
    code = 'def show(total):\n    print("Bill")\n'
    base = commit(tmp_path, {"bill.py": code, "test_bill.py": test})
    commit(tmp_path, {"bill.py": f"{code}    {added}\n"})
    report = repair(tmp_path, request(base=base))
    assert (report.outcome, report.diagnosis.side) == ("no_fix", "test")


def test_a_suite_that_never_starts_is_not_laid_to_the_branch(tmp_path):
    base = commit(tmp_path, {"shop.py": SHOP, "test_shop.py": TESTS, "conftest.py": "import time; time.sleep(600)\n"})
    commit(tmp_path, shop(*TWELVE))
    report = repair(tmp_path, request(base=base, budget=9))
    assert (report.outcome, report.diagnosis.side, report.failing_on_base) == ("no_fix", "unknown", ())
