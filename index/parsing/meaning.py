"""What is left of a file once that which cannot matter is taken away. Equal results mean equal files, in that sense."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from index.languages import PYTHON
from index.parsing.nodes import parse
from index.parsing.source import Source
from index.parsing.syntax import Node, text, walk

_LAYOUT = frozenset("()[]{},;|&")
_STRINGS = ("string", "string_literal", "jsx_text")
_NOT_RUN = ("comment", "import_statement", "type_annotation", "empty_statement")


def content(source: Source) -> object:
    """All but the layout and the order of imports."""
    root = parse("\n".join([*source.lines, ""]).encode(), source.language).root_node
    kinds = source.language.kinds
    leaves = [
        (leaf, kinds.get(statement.type, statement.type) == "import_statement")
        for statement in root.children
        for leaf in _leaves(statement)
    ]
    comments = " ".join(text(leaf) for leaf, _ in leaves if leaf.type.endswith("comment"))
    return _python(source, running=False) or _tokens(leaves), Counter(re.findall(r"[^\W\d_]+", comments))


def behaviour(source: Source) -> object:
    """Nor comments, imports, annotations, or variables that nothing reads."""
    if tree := _python(source, running=True):
        return tree
    root = source.syntax.root
    uses = Counter(text(node) for node in walk(root) if "identifier" in node.type)
    return [token for token in _run(root, uses) if token not in ",;"]


def _leaves(node: Node) -> Iterator[Node]:
    """Its tokens, of which a string or a comment is one."""
    stack = [node]
    while stack:
        node = stack.pop()
        if node.children and not node.type.endswith(("comment", *_STRINGS)):
            stack += reversed(node.children)
        else:
            yield node


def _tokens(leaves: list[tuple[Node, bool]]) -> object:
    code, imported = list[str](), set[str]()
    for leaf, is_import in leaves:
        if (token := text(leaf)) and token not in _LAYOUT and not leaf.type.endswith("comment"):
            # Text between tags, and embedded styles, are laid out too, so strings count by their words.
            pieces = _words(token) if leaf.type.endswith(_STRINGS) else [_number(token)]
            (imported.update if is_import else code.extend)(pieces)
    return code, imported


def _words(string: str) -> list[str]:
    """A key may gain or lose its quotes."""
    return [_number(string[1:-1])] if re.fullmatch(r"[\"']\w+[\"']", string) else re.findall(r"[^\W\d_]+", string)


def _number(token: str) -> str:
    with suppress(ValueError):
        return str(float(token))
    return token.lower() if token[0].isdigit() else token


def _run(node: Node, uses: Counter[str]) -> Iterator[str]:
    bindings = [each for each in node.named_children if each.type == "assignment"]
    name = bindings[0].child_by_field_name("left") if len(bindings) == len(node.named_children) == 1 else None
    if bindings and all(text(each.child_by_field_name("right")).startswith("require(") for each in bindings):
        return
    if (
        name
        and name.type == "identifier"
        and uses[text(name)] == 1
        and (node.parent or node).type != "export_statement"
    ):
        value = bindings[0].child_by_field_name("right")
        yield from _run(value, uses) if value and any(each.type == "call" for each in walk(value)) else ()
    elif node.type == "string" or not node.children:
        yield from [text(node).replace("'", '"')] * (node.type not in _NOT_RUN)
    elif node.type not in _NOT_RUN:
        yield from (token for child in node.children for token in _run(child, uses))


def _python(source: Source, running: bool) -> str | None:
    """None for another language, and for code that does not parse."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        if source.language is PYTHON:
            tree = ast.parse(source.content)
            return ast.dump((_Running() if running else _Unformatted()).visit(tree))
    return None


class _Unformatted(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list):
                block[:] = self.block(block)
        return node

    def block(self, statements: list[ast.stmt]) -> Iterator[ast.stmt]:
        for are_imports, run in groupby(statements, lambda each: isinstance(each, ast.Import | ast.ImportFrom)):
            if are_imports:
                yield ast.Expr(ast.Constant(repr(sorted({name for each in run for name in _imported(each)}))))
            else:
                yield from run

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            # Formatters indent docstrings, and lay out the examples in them.
            return ast.Expr(ast.Constant(" ".join(re.findall(r"\w+", node.value.value))))
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(node.value)

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        targets = [
            each for target in node.targets for each in (target.elts if isinstance(target, ast.Tuple) else [target])
        ]
        return self.generic_visit(ast.Delete(targets))


class _Running(_Unformatted):
    _unread: frozenset[str] = frozenset()

    def block(self, statements: list[ast.stmt]) -> Iterator[ast.stmt]:
        for each in statements:
            is_idle = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant | ast.Name)
            for_types = isinstance(each, ast.If) and ast.unparse(each.test).endswith("TYPE_CHECKING") and not each.body
            if not is_idle and not for_types and not isinstance(each, ast.Import | ast.ImportFrom | ast.Pass):
                yield each

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        shared = {name for each in ast.walk(node) if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
        read = shared | {each.id for each in names if not isinstance(each.ctx, ast.Store)}
        read |= {ast.unparse(each.target) for each in ast.walk(node) if isinstance(each, ast.AugAssign)}
        bound = {each.id for each in names} | {
            each.name or "" for each in ast.walk(node) if isinstance(each, ast.ExceptHandler)
        }
        outer, node.returns = self._unread, None
        self._unread = frozenset(() if "locals" in read else bound - read)
        self.generic_visit(node)
        self._unread = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name("_", node.ctx) if node.id in self._unread else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.visit_Assign(ast.Assign([node.target], node.value or ast.Constant(...)))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if not all(isinstance(each, ast.Name) and each.id in self._unread for each in node.targets):
            return self.generic_visit(node)
        acts = any(isinstance(each, ast.Call | ast.Await | ast.Yield | ast.YieldFrom) for each in ast.walk(node.value))
        return self.generic_visit(ast.Expr(node.value)) if acts else ast.Pass()

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        node.name = None if node.name in self._unread else node.name
        return self.generic_visit(node)

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        is_unread = isinstance(node.optional_vars, ast.Name) and node.optional_vars.id in self._unread
        return self.generic_visit(ast.withitem(node.context_expr) if is_unread else node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        match node:
            case ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.In() | ast.Is() as sign], right)):
                opposite = ast.NotIn() if isinstance(sign, ast.In) else ast.IsNot()
                return self.generic_visit(ast.Compare(left, [opposite], right))
        return self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        texts = [each.value for each in node.values if isinstance(each, ast.Constant)]
        return ast.Constant("".join(map(str, texts))) if len(texts) == len(node.values) else self.generic_visit(node)


def _imported(statement: ast.stmt) -> Iterator[str]:
    origin = "." * getattr(statement, "level", 0) + (getattr(statement, "module", None) or "")
    return (f"{origin} {ast.unparse(alias)}" for alias in getattr(statement, "names", ()))
