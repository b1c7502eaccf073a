"""Gives live functions the code of an edited function, which is far quicker than importing anew."""

from __future__ import annotations
import __future__

import ast
import gc
import os
import tokenize
from collections import Counter, defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any


class NeedsImport(Exception):
    """The edit changes more than function bodies."""


class Module:
    def __init__(self, filename: str, live: dict[tuple[int, str], list[FunctionType]]) -> None:
        self._filename, self._live = filename, live
        with tokenize.open(filename) as file:
            self._lines = file.read().split("\n")
        tree = ast.parse("\n".join(self._lines))
        futures = [n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"]
        self._flags = sum({getattr(__future__, alias.name).compiler_flag for node in futures for alias in node.names})
        self._functions = list(_outer_functions(tree, ()))
        self._meanings: dict[int, tuple[Any, ...]] = {}
        self._originals: dict[int, dict[Any, CodeType]] = {}

    def swaps(self, edits: list[dict[str, Any]]) -> tuple[list[tuple[FunctionType, CodeType]], tuple[Any, ...]]:
        """What to assign, and a fingerprint that is empty where the edits change no bytecode."""
        grouped = defaultdict(list)
        for edit in edits:
            grouped[self._holder(edit)].append(edit)
        swaps, fingerprint = [], []
        for index, own in grouped.items():
            if index not in self._originals:
                self._originals[index] = self._compile(index, [])
            old, new = self._originals[index], self._compile(index, own)
            node, classes = self._functions[index]
            (top,) = (key for key in old if len(key) == len(classes) + 1 and key[-1][0] == node.name)
            outside = [{key for key in codes if key[: len(top)] != top} for codes in (old, new)]
            if top not in new or outside[0] != outside[1] or not self._holders(old[top]):
                raise NeedsImport
            for key in (key for key in old if key[: len(top)] == top):
                for function in self._holders(old[key]):
                    if key not in new or new[key].co_freevars != function.__code__.co_freevars:
                        raise NeedsImport
                    swaps.append((function, new[key]))
            if index not in self._meanings:
                self._meanings[index] = _meaning(old[top])
            if (meaning := _meaning(new[top])) != self._meanings[index]:
                fingerprint.append((self._filename, index, meaning))
        return swaps, tuple(fingerprint)

    def _holders(self, code: CodeType) -> list[FunctionType]:
        functions = self._live.get((code.co_firstlineno, code.co_name), [])
        return [function for function in functions if function.__code__.co_varnames == code.co_varnames]

    def _holder(self, edit: dict[str, Any]) -> int:
        for index, (node, _) in enumerate(self._functions):
            in_body = node.lineno < node.body[0].lineno <= edit["first"] and edit["stop"] <= node.end_lineno + 1
            margins = [len(line) - len(line.lstrip()) for line in edit["lines"] if line.strip()]
            if in_body and all(margin > node.col_offset for margin in margins[:1]):
                return index
        raise NeedsImport

    def _compile(self, index: int, edits: list[dict[str, Any]]) -> dict[Any, CodeType]:
        """Compiles one function alone, inside its classes for the sake of `super()` and private names."""
        node, classes = self._functions[index]
        first = min(part.lineno for part in (node, *node.decorator_list))
        lines = self._lines[first - 1 : node.end_lineno]
        for edit in sorted(edits, key=lambda edit: -edit["first"]):
            lines[edit["first"] - first : edit["stop"] - first] = edit["lines"]
        margin = self._lines[node.lineno - 1][: node.col_offset]
        headers = [f"{margin[:depth]}class {name}:" for depth, name in enumerate(classes)] or ["if 1:"] * bool(margin)
        text = "\n" * (first - 1 - len(headers)) + "\n".join([*headers, *lines, ""])
        return dict(_nested(compile(text, self._filename, "exec", self._flags, dont_inherit=True), ()))


def _outer_functions(parent: ast.AST, classes: tuple[str, ...]) -> Iterator[tuple[Any, tuple[str, ...]]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield node, classes
        elif isinstance(node, ast.ClassDef):
            yield from _outer_functions(node, (*classes, node.name))
        elif not isinstance(node, ast.expr):
            yield from _outer_functions(node, classes)


def _nested(code: CodeType, key: tuple[Any, ...]) -> Iterator[tuple[Any, CodeType]]:
    seen: Counter[str] = Counter()
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            seen[inner.co_name] += 1
            place = (*key, (inner.co_name, seen[inner.co_name]))
            yield place, inner
            yield from _nested(inner, place)


def _meaning(code: CodeType) -> tuple[Any, ...]:
    constants = tuple(_meaning(value) if isinstance(value, CodeType) else repr(value) for value in code.co_consts)
    handlers = getattr(code, "co_exceptiontable", b"")
    return code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars, code.co_argcount, handlers


class Swapper:
    def __init__(self, root: str) -> None:
        self._root = root
        self._modules: dict[str, Module] = {}
        self._by_filename = defaultdict(list)
        for value in gc.get_objects():
            if type(value) is FunctionType:
                self._by_filename[value.__code__.co_filename].append(value)

    def module(self, path: str) -> Module:
        if path not in self._modules:
            filename = os.path.join(self._root, path)
            live = defaultdict(list)
            for name, functions in self._by_filename.items():
                if os.path.basename(name) == os.path.basename(path) and os.path.realpath(name) == filename:
                    for function in functions:
                        live[function.__code__.co_firstlineno, function.__code__.co_name].append(function)
            if not live:
                raise NeedsImport
            self._modules[path] = Module(filename, live)
        return self._modules[path]
