"""Imports a name that is undefined, or that a package does not offer, and puts off an import that is circular."""

import importlib
import re
import sys
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from index.languages import PYTHON
from index.parsing.source import Edit, Source
from index.parsing.syntax import Statement, first_line, last_line, text, walk
from index.parsing.usage import is_variable
from worker.contract.clues import not_exported
from worker.contract.results import Result
from worker.contract.site import Site
from worker.propose.edits.statements import Edits, JointEdits
from worker.workspace.copy import WorkingCopy

_USUAL_MODULES = (
    "typing collections collections.abc itertools functools pathlib dataclasses datetime decimal fractions enum math "
    "contextlib copy operator io abc os.path textwrap heapq bisect string urllib.parse statistics uuid"
)
_MOST_USERS = 4


def import_missing(copy: WorkingCopy, site: Site, target: Result) -> Edits:
    undefined = re.search(r"(?:NameError: name|: Name|[Uu]ndefined name) \W(\w+)\W", target.message)
    if not undefined or site.source.language is not PYTHON or target.frames[-1:] != ((site.source.path, site.line),):
        return
    name = undefined[1]
    if name == PurePosixPath(site.source.path).stem or re.search(rf"import .*\b{name}\b", "\n".join(site.source.lines)):
        # A module does not import itself, and a name that is imported somewhere is kept from the top for a reason.
        return
    homes = homes_of(copy, site.source, name)
    for rank, (module, _) in enumerate(homes.most_common(5)):
        yield _add(site.source, module, name), 0.7 / (rank + 1) ** 2


def export_missing(copy: WorkingCopy, site: Site, target: Result) -> JointEdits:
    """A name that one of the package's own modules has is imported, and listed in `__all__` if there is one."""
    if "lacks_name" not in site.features or not (missing := not_exported(target.message)):
        return
    package, name = missing
    homes = homes_of(copy, site.source, name).most_common()
    for rank, module in enumerate(module for module, _ in homes if re.match(rf"({package})?\.\w", module)):
        yield (_add(site.source, module, name), *_list_as_public(site.source, name)), 0.7 / (rank + 1) ** 2


def defer_import(site: Site, target: Result) -> JointEdits:
    """An import that closes a circle moves into the functions that need it."""
    source, statement = site.source, site.statement
    if "partially initialized module" not in target.message or (source.path, site.line) not in target.frames:
        return
    if not statement or "import" not in statement.node.type or statement.node.parent != source.syntax.root:
        return
    names = set(re.findall(r"(?:import|as|,)[\s(]+(\w+)", text(statement.node)))
    edits = [Edit(statement.first, statement.last + 1, ())]
    for function in (each.node for each in source.syntax.statements if not each.function):
        body = function.child_by_field_name("body") if function.type == "function_definition" else None
        if body and any(is_variable(node) and text(node) in names for node in walk(body)):
            opening = next(node for node in body.named_children if not re.match("[rRuU]?[\"']", text(node)))
            spot = first_line(opening)
            moved = [source.margin(spot) + line for line in source.lines[statement.first - 1 : statement.last]]
            edits.append(Edit(spot, spot, (*moved, *[""] * ("import" not in opening.type))))
    yield edits, 0.5 if len(edits) <= _MOST_USERS else 0.05


def _list_as_public(source: Source, name: str) -> Iterator[Edit]:
    for statement in (each for each in source.syntax.statements if text(each.node).startswith("__all__ = ")):
        listing = statement.node.named_children[0].named_children[-1]
        members = {text(node)[1:-1]: node for node in listing.named_children if node.type == "string"}
        if not members or name in members:
            continue
        ordered = any(sorted(members, key=key) == list(members) for key in (str, str.lower))
        later = next((node for word, node in members.items() if word.lower() > name.lower() and ordered), None)
        neighbour = later or list(members.values())[-1]
        line, old = first_line(neighbour), text(neighbour)
        new = f"{old[0]}{name}{old[0]}"
        if source.line(line).strip() == f"{old},":
            spot = line if later else last_line(neighbour) + 1
            yield Edit(spot, spot, (f"{source.margin(line)}{new},",))
        else:
            yield source.rewrite(
                line, source.syntax.splice(line, (neighbour, f"{new}, {old}" if later else f"{old}, {new}"))
            )


def standard_homes(name: str) -> list[str]:
    return [module for module in _USUAL_MODULES.split() if hasattr(importlib.import_module(module), name)]


def homes_of(copy: WorkingCopy, source: Source, name: str) -> Counter[str]:
    """The modules that the name could come from, where "" means that it is a module itself."""
    homes: Counter[str] = Counter({"": 2} if name in sys.stdlib_module_names else {})
    homes.update(standard_homes(name))
    relative = any(line.startswith("from .") for line in source.lines)
    for path in sorted(path for path in copy.snapshot.files if path.endswith(".py") and path != source.path):
        content = copy.snapshot.read(path).decode(errors="replace")
        if name not in content:
            continue
        neighbour = PurePosixPath(path).parent == PurePosixPath(source.path).parent
        imported = re.findall(rf"^(?:from (\S+) )?import (?:\w+, )*{name}\b(?! as|\.)", content, re.MULTILINE)
        homes.update({module: 3 for module in imported if neighbour or not module.startswith(".")})
        if not copy.is_test(path) and re.search(rf"^((def|class) {name}\b|{name}( ?:.*)? =)", content, re.MULTILINE):
            file = PurePosixPath(path).with_suffix("")
            packages = [part.name for part in file.parents if f"{part}/__init__.py" in copy.snapshot.files]
            parts = [""] if relative and neighbour else packages[::-1]
            homes[".".join([*parts, file.name]).removesuffix(".__init__") or "."] += 4
    return homes


def _add(source: Source, module: str, name: str) -> Edit:
    top = [statement for statement in source.syntax.statements if statement.node.parent == source.syntax.root]
    imports = [statement for statement in top if "import" in statement.node.type]
    for statement in imports:
        line = source.line(statement.first)
        if listed := re.fullmatch(rf"from {re.escape(module)} import ([\w, ]+)", line):
            names = listed[1].split(", ")
            names.insert(bisect(names, _name_order(name), key=_name_order), name)
            return source.rewrite(statement.first, f"from {module} import {', '.join(names)}")
    new = f"from {module} import {name}" if module else f"import {name}"
    if not imports:
        documented = bool(top) and top[0].is_docstring
        if documented:
            return Edit(top[0].last + 1, top[0].last + 1, ("", new))
        spot = top[0].first if top else 1
        return Edit(spot, spot, (new, "", "") if re.match("def |class |@", source.line(spot)) else (new, ""))
    earlier: list[Statement] = [statement for statement in imports if _order(text(statement.node)) <= _order(new)]
    spot = earlier[-1].last + 1 if earlier else imports[0].first
    return Edit(spot, spot, (new,))


def _name_order(name: str) -> tuple[bool, str]:
    return not name.isupper(), name


def _order(code: str) -> tuple[bool, bool, bool, bool, str]:
    """Import statements sort as isort has them: future, standard, third party, then relative."""
    word, module = code.split()[:2]
    standard = module.partition(".")[0] in sys.stdlib_module_names
    return module != "__future__", module.startswith("."), not standard, word == "from", module
