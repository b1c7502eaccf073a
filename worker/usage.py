"""How a function binds and reads its variables."""

from collections import Counter

from tree_sitter import Node

from worker.syntax import is_field, text, walk


def is_variable(node: Node) -> bool:
    """Whether the node is a plain name, as opposed to an attribute or a keyword's label."""
    labelled = is_field(node, "attribute") or (is_field(node, "name") and not is_bound(node))
    return node.type == "identifier" and not labelled


def is_bound(node: Node) -> bool:
    while node.parent and node.parent.type.endswith(("pattern", "pattern_list")):
        node = node.parent
    holder = node.parent.type if node.parent else ""
    assigned = is_field(node, "left") and holder in ("assignment", "for_statement", "for_in_clause")
    parameter = holder.endswith("parameters") or (holder.endswith("parameter") and not node.prev_sibling)
    return assigned or parameter or holder == "as_pattern_target"


def unread(function: Node) -> Counter[str]:
    """Variables that are never read, and those that the very next statement overwrites."""
    names = [node for node in walk(function) if is_variable(node)]
    read = {text(node) for node in names if not is_bound(node)} | {"self", "cls", "_"}
    idle = Counter({text(node) for node in names} - read)
    for node in filter(is_bound, names):
        statement = node.parent and node.parent.parent
        following = statement and statement.type == "expression_statement" and statement.next_named_sibling
        if following and text(following).startswith(f"{text(node)} = "):
            idle[text(node)] += sum(text(other) == text(node) for other in walk(following) if is_variable(other)) == 1
    return +idle
