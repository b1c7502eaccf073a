"""Edits for a call and a signature that disagree, as the TypeError describes them."""

import re
from collections.abc import Iterator

from index.parsing.syntax import Node, text
from worker.contract.results import Result
from worker.contract.site import Site
from worker.propose.edits.scope import Surroundings, parameter_names
from worker.propose.edits.statements import Edits

_COMPLAINT = re.compile(r"TypeError: (?:[\w.<>]+\.)?(\w+)\(\) (.*)")
_NAMED = re.compile(r"'(\w+)'")


def follow_call(site: Site, surroundings: Surroundings, target: Result) -> Edits:
    if not (found := _COMPLAINT.search(target.message)):
        return
    name, complaint = found.groups()
    function = site.source.syntax.function(site.line)
    for node in site.source.syntax.nodes(site.line):
        if node.type == "parameters" and function and text(function.child_by_field_name("name")) == name:
            options = _signatures(node, complaint, surroundings)
        elif node.type == "argument_list" and (site.source.path, site.line) in target.frames[-1:]:
            options = _arguments(node, complaint, surroundings, parameter_names(function) if function else [])
        else:
            continue
        for parts, likelihood in options:
            code = site.source.syntax.splice(site.line, (node, f"({', '.join(parts)})"))
            yield site.source.rewrite(site.line, code), likelihood


def _signatures(node: Node, complaint: str, surroundings: Surroundings) -> Iterator[tuple[list[str], float]]:
    parts, named = list(map(text, node.named_children)), _NAMED.findall(complaint)
    starred = next((index for index, part in enumerate(parts) if part.startswith("*")), len(parts))
    if "multiple values" in complaint and "/" not in parts and parts[-1:] and parts[-1].startswith("**"):
        yield [*parts[:starred], "/", *parts[starred:]], 0.3
    if "unexpected keyword" in complaint and named[0] in surroundings.scope.names:
        # Only a parameter that the body reads already is missing; any other would be accepted and ignored.
        yield [*parts[:starred], f"{named[0]}=None", *parts[starred:]], 0.3
    if re.match(r"takes \d+ positional", complaint) and parts[:1] not in (["self"], ["cls"]):
        yield from (([first, *parts], 0.6) for first in ("self", "cls") if first in surroundings.scope.names)
        yield ["self", *parts], 0.3
    if complaint.startswith("missing"):
        for default in ("None", "False", "True"):
            suffixed = (f"{part}{' = ' if ':' in part else '='}{default}" for part in parts)
            pairs = zip(parts, suffixed, strict=True)
            mended = [new if old.partition(":")[0] in named else old for old, new in pairs]
            yield mended, 0.15 if default == "None" else 0.03


def _arguments(
    node: Node, complaint: str, surroundings: Surroundings, own: list[str]
) -> Iterator[tuple[list[str], float]]:
    parts, named = list(map(text, node.named_children)), _NAMED.findall(complaint)
    positional = sum(child.type not in ("keyword_argument", "dictionary_splat") for child in node.named_children)
    members = surroundings.members.get("self", {})
    if complaint.startswith("missing") and named:
        values = [
            name if name in surroundings.variables else f"self.{'_' * (f'_{name}' in members)}{name}" for name in named
        ]
        declared = surroundings.parameters(node.parent or node)
        # The arguments that are there may belong after the missing one.
        labels = {part.rpartition(".")[2].lstrip("_"): part for part in [*parts[:positional], *values]}
        if labels.keys() <= {*declared}:
            yield [*(labels[name] for name in declared if name in labels), *parts[positional:]], 0.5
        if "keyword-only" in complaint or positional < len(parts):
            yield [*parts, *(f"{name}={value}" for name, value in zip(named, values, strict=True))], 0.3
        yield [*parts[:positional], *values, *parts[positional:]], 0.3
    if "unexpected keyword" in complaint:
        unknown = [part for part in parts if part.startswith(f"{named[0]}=")]
        for old in unknown:
            for name in surroundings.parameters(node.parent or node):
                yield [part if part != old else name + old[len(named[0]) :] for part in parts], 0.1
            yield [part for part in parts if part != old], 0.05
    if complaint.startswith("takes") or "multiple values" in complaint:
        for index, part in enumerate(parts[:positional]):
            yield [*parts[:index], *parts[index + 1 :]], 0.4 if part in ("self", "cls") else 0.04
        last = parts[positional - 1] if positional else ""
        if (label := last.rpartition(".")[2]) in (*surroundings.parameters(node.parent or node), *own):
            yield [*parts[: positional - 1], f"{label}={last}", *parts[positional:]], 0.3
