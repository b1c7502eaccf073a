"""Which check a crash asks for, in languages whose runners do not report the variables at the crash."""

import re

from index.parsing.syntax import text
from worker.contract.results import Result
from worker.contract.site import Site

_ABSENT = re.compile(r"NullPointerException|Cannot (read|set) propert|nil pointer dereference")
_EMPTY = re.compile(r"NoSuchElementException|EmptyStackException|(length:?|len is|Size:) 0\b|Reduce of empty array")
_NAMED = re.compile(r"""because "(?:this\.)?(\w+)" is null|\((?:reading|setting) '(\w+)'\)""")


def missing_checks(site: Site, target: Result) -> list[str]:
    """The tests for null or for emptiness of what the crashing line reaches into, if the site comes before it."""
    syntax, (path, line) = site.source.syntax, target.frames[-1] if target.frames else ("", 0)
    if path != site.source.path or line < site.line or syntax.function(line) != syntax.function(site.line):
        return []
    nodes = [node for node in syntax.nodes(line) if node.type in ("attribute", "subscript")]
    uses = [(text(node.named_children[0]), text(node.named_children[-1])) for node in nodes]
    if named := _NAMED.search(target.message):
        uses = [(subject, member) for subject, member in uses if named[1] == subject or named[2] == member]
    checks = [check for pair in site.source.language.phrases.checks for check in pair]
    if _ABSENT.search(target.message):
        checks = [check for check in checks if re.search("null|nil", check)]
    else:
        checks = [check for check in checks if _EMPTY.search(target.message) and re.search("len|[Ee]mpty", check)]
    return [check.format(subject) for subject, _ in uses for check in checks]
