"""Gives live functions the code of an edited function, which is far quicker than importing anew."""

from __future__ import annotations
import __future__

import ast
import gc
import inspect
import os
import tokenize
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class NeedsImport(Exception):
    """The edit changes more than function bodies."""


class Invalid(Exception):
    """The edit brings a syntax error or a syntax warning that the function did not have."""


class Module:
    def __init__(self, filename: str, live: dict[tuple[int, str], list[FunctionType]]) -> None:
        self._filename, self._live = filename, live
        with tokenize.open(filename) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._lines = file.read().split("\n")
            tree = ast.parse("\n".join(self._lines))
        futures = [n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"]
        self._flags = sum({getattr(__future__, alias.name).compiler_flag for node in futures for alias in node.names})
        self._functions = list(_outer_functions(tree, ()))
        self._meanings: dict[int, tuple[Any, ...]] = {}
        self._originals: dict[int, tuple[dict[Any, CodeType], int]] = {}

    def swaps(self, edits: list[dict[str, Any]]) -> tuple[list[tuple[FunctionType, CodeType]], tuple[Any, ...]]:
        """What to assign, and a fingerprint that is empty where the edits change no bytecode."""
        grouped = defaultdict(list)
        for edit in edits:
            grouped[self._holder(edit)].append(edit)
        swaps, fingerprint = [], []
        for index, own in grouped.items():
            old, new = self._versions(index, own)
            node, classes = self._functions[index]
            (top,) = (key for key in old if len(key) == len(classes) + 1 and key[-1][0] == node.name)
            outside = [{key for key in codes if key[: len(top)] != top} for codes in (old, new)]
            if top not in new or outside[0] != outside[1] or not self._holders(old[top]):
                raise NeedsImport
            for key in (key for key in old if key[: len(top)] == top):
                for function in self._holders(old[key]):
                    if key not in new or not _fits(new[key], function.__code__):
                        raise NeedsImport
                    swaps.append((function, new[key]))
            if index not in self._meanings:
                self._meanings[index] = _meaning(old[top])
            if (meaning := _meaning(new[top])) != self._meanings[index]:
                fingerprint.append((self._filename, index, meaning))
        return swaps, tuple(fingerprint)

    def _versions(self, index: int, edits: list[dict[str, Any]]) -> tuple[dict[Any, CodeType], dict[Any, CodeType]]:
        """The function's code before and after the edits."""
        if index not in self._originals:
            self._originals[index] = self._compile(index, [])
        old, old_warnings = self._originals[index]
        try:
            new, new_warnings = self._compile(index, edits)
        except SyntaxError:
            # Lines that leave the function may be right in surroundings that were not compiled.
            inside = all(margin > self._functions[index][0].col_offset for edit in edits for margin in _margins(edit))
            raise (Invalid if inside else NeedsImport) from None
        if new_warnings > old_warnings:
            raise Invalid
        return old, new

    def _holders(self, code: CodeType) -> list[FunctionType]:
        functions = self._live.get((code.co_firstlineno, code.co_name), [])
        return [function for function in functions if function.__code__.co_varnames == code.co_varnames]

    def _holder(self, edit: dict[str, Any]) -> int:
        for index, (node, _) in enumerate(self._functions):
            in_body = node.lineno < node.body[0].lineno <= edit["first"] and edit["stop"] <= node.end_lineno + 1
            if in_body and all(margin > node.col_offset for margin in _margins(edit)[:1]):
                return index
        raise NeedsImport

    def _compile(self, index: int, edits: list[dict[str, Any]]) -> tuple[dict[Any, CodeType], int]:
        """Compiles one function alone, and counts its syntax warnings.

        It stands in its classes for the sake of `super()`, private names and their type parameters.
        """
        node, classes = self._functions[index]
        first = min(part.lineno for part in (node, *node.decorator_list))
        lines = self._lines[first - 1 : node.end_lineno]
        for edit in sorted(edits, key=lambda edit: -edit["first"]):
            lines[edit["first"] - first : edit["stop"] - first] = edit["lines"]
        margin = self._lines[node.lineno - 1][: node.col_offset]
        headers = [f"{margin[:depth]}class {name}:" for depth, name in enumerate(classes)] or ["if 1:"] * bool(margin)
        text = "\n" * (first - 1 - len(headers)) + "\n".join([*headers, *lines, ""])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            code = compile(text, self._filename, "exec", self._flags, dont_inherit=True)
        return dict(_nested(code, ())), sum(warning.category is SyntaxWarning for warning in caught)


def _margins(edit: dict[str, Any]) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in edit["lines"] if line.strip()]


def _fits(new: CodeType, live: CodeType) -> bool:
    """A function keeps its closure, and Python 3.13 deprecates turning one into a generator or back."""
    return new.co_freevars == live.co_freevars and not (new.co_flags ^ live.co_flags) & _RESUMABLE


def _outer_functions(parent: ast.AST, classes: tuple[str, ...]) -> Iterator[tuple[Any, tuple[str, ...]]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield node, classes
        elif isinstance(node, ast.ClassDef):
            parameters = ", ".join(parameter.name for parameter in getattr(node, "type_params", ()))
            yield from _outer_functions(node, (*classes, f"{node.name}[{parameters}]" if parameters else node.name))
        elif not isinstance(node, ast.expr):
            yield from _outer_functions(node, classes)


def _nested(code: CodeType, key: tuple[Any, ...]) -> Iterator[tuple[Any, CodeType]]:
    seen: Counter[str] = Counter()
    for inner in _children(code):
        seen[inner.co_name] += 1
        place = (*key, (inner.co_name, seen[inner.co_name]))
        yield place, inner
        yield from _nested(inner, place)


def _children(code: CodeType) -> Iterator[CodeType]:
    """Python wraps a generic function or class in a scope for its type parameters, which no function outlives."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _children(inner) if inner.co_name.startswith("<generic parameters of") else (inner,)


def _meaning(code: CodeType) -> tuple[Any, ...]:
    constants = tuple(_meaning(value) if isinstance(value, CodeType) else repr(value) for value in code.co_consts)
    handlers = getattr(code, "co_exceptiontable", b"")
    signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    return code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars, signature, handlers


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
