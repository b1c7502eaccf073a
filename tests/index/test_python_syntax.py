"""All of Python's syntax, through our lexer and through tree-sitter's older grammar."""

import ast
import random
import time

import pytest

from index.parsing.syntax import Syntax, text
from index.tokens import tokenize

STRINGS = [
    't"a {b!r:>{width}} c"',
    "Rt'\\d{b}'",
    't"""a "{b}" """',
    'f"{row["name"]} and {row["é"]}"',
    'f"{f"{row["a"]}"}"',
    "t'{', '.join(x for x in {'}'})}'",
    'f"{a +\n  b}"',
    'rf"\\{row["a"]}"',
    'f"{{"',
    'f"{x:\'^10}"',
    'f"\\"{x}\\""',
    'f""',
]
STATEMENTS = [
    "def f[T: int = str, *Ts = *tuple[int], **P = [int]](a: T, b=1): pass",
    "class É[T = dict[str, int]](B, metaclass=M): pass",
    "type A[T = int] = list[T]",
    "lazy import a.b as c",
    "lazy  from . import (b,\n    c)",
    "lazy = 3",
    "x = {**a for a in b}",
    "x = [*(a if c else d) for a in b]",
    "x = sum(*[a, 1] for a in b)",
    "x = a, *[1]",
    "try: pass\nexcept A, B: pass",
    "try: pass\nexcept* A, B: pass",
    "match x:\n    case [1, *r] | {'a': +1, **r} if y + 1: pass\n    case -1 | +1 | 1 + 2j: pass",
    *(f"x = {string}" for string in STRINGS),
]


@pytest.mark.parametrize("string", STRINGS)
def test_a_string_is_one_token(string):
    ast.parse(string)
    assert [token.text for token in tokenize(f'print({string}, "}}")')] == ["print", "(", string, ",", '"}"', ")"]


@pytest.mark.parametrize("unit", ['f"{', 'f"{"" ', 'f"{a\n', "t'{{{"])
def test_unfinished_fields_do_not_slow_the_lexer(unit):
    began = time.process_time()
    assert tokenize(unit * 10_000)
    assert time.process_time() - began < 5


@pytest.mark.parametrize("seed", range(10))
def test_statements_are_read_as_python_reads_them(seed):
    code = "\n".join(random.Random(seed).sample(STATEMENTS, len(STATEMENTS)))
    root = Syntax(code.split("\n")).root
    assert not root.has_error
    assert list(map(text, root.named_children)) == [ast.get_source_segment(code, node) for node in ast.parse(code).body]


@pytest.mark.parametrize("line", ["lazy imprt a", "def f[T = ](): pass; )", "x = {**a for a b}"])
def test_a_real_mistake_beside_new_syntax_is_still_one(line):
    assert Syntax(["lazy import os", line]).root.has_error
