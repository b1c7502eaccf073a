"""Swapping edits into live functions, in all of Python's syntax."""

import pytest

from tests.projects import TESTS, request
from tests.pythons import VERSIONS, python
from tests.repositories import commit
from worker.contract.project import Project
from worker.repair import repair
from worker.workspace import open_workspace

SINCE = {
    "3.8": {
        "escape": 'def escape(x):\n    "\\d"\n    return x + 0',
        "identity": "def identity(x):\n    if x is 0: pass\n    return x + 0",
        "leaving": "def leaving(x):\n    try: pass\n    finally:\n        return x + 0",
        "annotated": "def annotated(x: int) -> int:\n    def f(y: int) -> int:\n        return x + 0\n    return f(1)",
    },
    "3.12": {
        "generic": "def generic[T](x: T) -> T:\n    return x + 0",
        "bound": "@(lambda f: f)\ndef bound[T: (int, str), *Ts, **P](x):\n    assert T\n    return x + 0",
        "method": "class Box[T]:\n    def get[U](self, x: U):\n        assert T and U and super()\n"
        "        return x + 0\nmethod = Box().get",
        "inner": "class Out[T]:\n    class In[*Us]:\n        __a = 1\n        def get(self, x):\n"
        "            assert T and self.__a\n            return x + 0\ninner = Out.In().get",
        "closure": "def make[T]():\n    def made[U](x):\n        type A = T\n        return x + 0\n    return made\n"
        "closure = make()",
        "matched": 'def matched(x):\n    match f"{"a"}":\n        case "a":\n            return x + 0',
        "starred": "def starred(x):\n    try: pass\n    except* OSError: pass\n    return x + 0",
    },
    "3.13": {"default": "def default[T = int](x):\n    type A[U = str] = U\n    return x + 0"},
    "3.15": {
        "newest": 'lazy import json\ndef newest(x):\n    try: json.dumps([*y for y in [t"{x}".values]])\n'
        "    except OSError, KeyError: pass\n    return x + 0"
    },
}


def warmed(workspace):
    lane = workspace.suite.lanes[0]
    lane.warm(["test_code.py"], 60)

    def swap(path, old, new):
        source = workspace.copy.source(path)
        number = next(number for number, line in enumerate(source.lines, 1) if old in line)
        edit = source.rewrite(number, source.line(number).strip().replace(old, new))
        return lane.swap(path, [edit], [f"test_code.py::test_{path[:-3]}"], [1], new=False, trace=True)

    return swap


def opened(root, version, modules):
    tests = "".join(f"from {name} import {name}\ndef test_{name}(): assert {name}(1) == 2\n" for name in modules)
    commit(root, {f"{name}.py": f"{code}\n" for name, code in modules.items()} | {"test_code.py": tests})
    return open_workspace(root, request(project=Project(test=(python(version), "-m", "pytest")), budget=300))


@pytest.mark.parametrize("version", VERSIONS)
def test_each_syntax_is_swapped_and_judged_rightly(tmp_path, version):
    modules = {name: code for each in VERSIONS[: VERSIONS.index(version) + 1] for name, code in SINCE[each].items()}
    with opened(tmp_path, version, modules) as workspace:
        swap = warmed(workspace)
        for name in modules:
            right, wrong, broken = (swap(f"{name}.py", "x + 0", new) for new in ("x + 1", "x + 2", "x +"))
            assert (name, len(right.passed), wrong.passed, wrong.invalid, broken.invalid) == (name, 1, [], False, True)


def test_what_cannot_be_swapped_is_declined_and_never_failed(tmp_path):
    modules = {
        "unused": "def unused[T](x):\n    return x + 0",
        "generator": "def generator(x):\n    return x + 0",
        "bracketed": "@(\n    lambda f: f\n)\ndef bracketed(x):\n    return x + 0",
        "continued": "@\\\nstaticmethod\ndef continued(x):\n    return x + 0",
        "huge": "def size(x):\n    return 1 + 0\ndef huge(x): return size(10**5000)",
    }
    with opened(tmp_path, "3.15", modules) as workspace:
        swap = warmed(workspace)
        assert swap("unused.py", "x + 0", "x + bool(T)") is None
        assert swap("generator.py", "return x + 0", "yield x") is None
        assert swap("bracketed.py", "x + 0", "x + 1") is None
        assert swap("continued.py", "x + 0", "x + 1") is None
        assert swap("huge.py", "1 + 0", "2").passed


@pytest.mark.parametrize(
    ("code", "fixed"),
    [
        ("def is_adult[T](age: T):\n    return agee >= 18\n", "return age >= 18"),
        ("def is_adult[T](age: T): return agee >= 18\n", "def is_adult[T](age: T): return age >= 18"),
        (
            "lazy import operator\ntype Age[T = int] = T\n\n\nclass Law[T = int]:\n"
            "    def allows(self, age: Age[T]):\n        return operatr.ge(age, 18)\n\n\nis_adult = Law().allows\n",
            "return operator.ge(age, 18)",
        ),
        (
            'def is_adult(age):\n    known = {**each for each in [{"age": t"{age}".values[0]}]}\n    try:\n'
            '        return int(f"{known["age"]}") > 18\n    except KeyError, ValueError:\n        return False\n',
            'return int(f"{known["age"]}") >= 18',
        ),
    ],
)
def test_a_whole_repair_of_the_newest_syntax(tmp_path, code, fixed):
    commit(tmp_path, {"ages.py": code, "test_ages.py": TESTS})
    diff = repair(tmp_path, request()).fixes[0].diff
    assert [line[1:].strip() for line in diff.splitlines() if line[0] == "+" and line[:3] != "+++"] == [fixed]
