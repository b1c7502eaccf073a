"""Imports run one way: `bot`, then `worker`, then `index`."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OUTSIDE = {"bench", "examples", "tests"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("bot", set()), ("worker", {"bot", "github", "typer", "rich"}), ("index", {"bot", "worker", "github", "typer"})],
)
def test_a_package_imports_nothing_above_it(package, forbidden):
    uses = [(path, name) for path in (ROOT / package).rglob("*.py") for name in imported(path)]
    assert uses
    assert [(path, name) for path, name in uses if name.partition(".")[0] in forbidden | OUTSIDE] == []
