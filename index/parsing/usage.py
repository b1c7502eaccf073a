"""How a function binds and reads its variables, and which of its statements do nothing."""

import re
from itertools import pairwise

from index.parsing.source import Source
from index.parsing.syntax import Node, Statement, is_field, last_line, text, walk

_LEAVING = ("return_statement", "raise_statement", "break_statement", "continue_statement")
_SEQUENCES = ("list", "tuple", "set", "argument_list", "parenthesized_expression", "expression_list")
_FALLING_THROUGH = ("block", "if_statement", "for_statement", "while_statement")


def is_variable(node: Node) -> bool:
    """Whether the node is a plain name, as opposed to an attribute or a keyword's label."""
    labelled = is_field(node, "attribute") or (is_field(node, "name") and not is_bound(node))
    return node.type == "identifier" and not labelled


def is_bound(node: Node) -> bool:
    while node.parent and node.parent.type.endswith(("pattern", "pattern_list")):
        node = node.parent
    holder = node.parent.type if node.parent else ""
    assigned = is_field(node, "left") and holder in ("assignment", "for_statement", "for_in_clause")
    parameter = holder.endswith("parameters") or (holder.endswith("parameter") and not node.prev_named_sibling)
    return assigned or parameter or holder == "as_pattern_target"


def unread(function: Node) -> set[str]:
    names = [node for node in walk(function) if is_variable(node)]
    return set(map(text, names)) - {text(node) for node in names if not is_bound(node)} - {"self", "cls", "this", "_"}


def undefined_names(source: Source) -> set[str]:
    """Names that the file reads, and that neither it nor the language defines. Compare two versions of a file: names
    that come from elsewhere without an import, such as those of a Go package's other files, are listed in both."""
    if source.language.undefined_names:
        return source.language.undefined_names(source.content)
    read, bound = set(), set(source.language.builtins | source.language.keywords)
    for node in walk(source.syntax.root):
        holder = node.parent.type if node.parent else ""
        if node.type == "import_statement":
            bound.update(re.findall(r"\w+", text(node)))
        elif node.type.endswith("identifier_pattern") or (
            node.type == "identifier"
            and (is_bound(node) or is_field(node, "parameter") or holder.endswith(("_definition", "parameters")))
        ):
            bound.add(text(node))
        elif is_variable(node) and not is_field(node, "key"):
            read.add(text(node))
    return read - bound


def dead_statements(function: Node) -> int:
    """How many statements cannot be reached, assign what the very next one overwrites, or make no difference."""
    count = sum(map(_idle, walk(function)))
    for block in (node for node in walk(function) if node.type == "block"):
        for one, following in pairwise(node for node in block.named_children if node.type != "comment"):
            target, assigns, _ = text(one).partition(" = ")
            overwritten = assigns and text(following).startswith(target + assigns)
            uses = sum(text(node) == target for node in walk(following))
            count += one.type in _LEAVING or bool(overwritten and uses == 1)
    return count


def lost_commas(statement: Statement) -> list[tuple[Node, float]]:
    """Strings that may have lost the comma after them, each with the chance of that if its statement is at fault.

    Python joins neighbouring strings, and `("a")` is no tuple. A text that is wrapped on purpose breaks at a space.
    """
    found: list[tuple[Node, float]] = []
    for node in walk(statement.node):
        holder = node.parent.type if node.parent and last_line(node) <= statement.last else ""
        if node.type == "concatenated_string" and holder in _SEQUENCES:
            pieces = [piece for piece in node.named_children if piece.type == "string"]
            for one, following in pairwise(pieces):
                wrapped = re.search(r"(\s|\\n)[\"']+$", text(one)) or re.match(r"\w*[\"']+\s", text(following))
                found.append((one, 0.01 if wrapped else 0.1 if holder == "parenthesized_expression" else 0.6))
        elif node.type == "string" and holder == "parenthesized_expression" and " " not in text(node):
            found.append((node, 0.4))
    return found


def _idle(node: Node) -> bool:
    """An operation or an assignment that changes nothing, or an early return of what would be returned anyway."""
    if node.type in ("binary_operator", "comparison_operator"):
        return bool(re.search(r"\s([-+] 0|\*\*? 1|[=!]==? ([Tt]rue|[Ff]alse))$|^(0 \+|1 \*) ", text(node)))
    if node.type == "assignment":
        left, _, right = text(node).removesuffix(";").partition(" = ")
        return left == right
    if node.type == "expression_statement" and text(node).endswith(";"):
        return [part.type for part in node.named_children] in (["identifier"], ["attribute"], ["subscript"])
    if node.type == "sequence_expression":
        # JavaScript's comma throws away what stands before it.
        return "assignment" not in node.named_children[0].type
    holder = node.parent
    if node.type != "return_statement" or not holder or (holder.type == "block" and len(holder.named_children) > 1):
        return False
    while holder and holder.type in _FALLING_THROUGH and (holder.type == "block" or not holder.next_named_sibling):
        holder = holder.parent
    return bool(holder and holder.type in _FALLING_THROUGH and _result(holder.next_named_sibling) == _result(node))


def _result(node: Node | None) -> str | None:
    returns = node and node.type in ("return_statement", "result_statement")
    return text(node).removeprefix("return").strip("; ") if returns else None
