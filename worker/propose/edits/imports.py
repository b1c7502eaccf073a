"""Imports a name that is undefined, or that a package does not offer, and puts off an import that is circular."""

import importlib
import re
import sys
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from index.parsing.importing import place_import
from index.parsing.source import Edit, Source
from index.parsing.syntax import Node, Statement, first_line, last_line, text, walk
from index.parsing.usage import is_variable
from worker.contract.clues import not_exported
from worker.contract.results import CIRCULAR_IMPORT, Result
from worker.contract.site import Site
from worker.propose.edits.statements import Edits, JointEdits
from worker.workspace.copy import WorkingCopy

_USUAL_MODULES = (
    "typing collections collections.abc itertools functools pathlib dataclasses datetime decimal fractions enum math "
    "json random time tempfile types warnings hashlib base64 "
    "contextlib copy operator io abc os.path textwrap heapq bisect string urllib.parse statistics uuid"
)
_MOST_USERS = 4
_MOST_FILES = 2000


def import_missing(copy: WorkingCopy, site: Site, target: Result) -> Edits:
    """For Python's NameError, and for a submodule that importing its package does not load."""
    if undefined := re.search(r"NameError: name \W(\w+)\W", target.message):
        yield from import_name(copy, site, undefined[1])
    elif (lacking := not_exported(target.message)) and (module := ".".join(lacking)) in site.code:
        yield _add(site.source, "", module), 0.3


def import_name(copy: WorkingCopy, site: Site, name: str) -> Edits:
    """From the standard library, from the file that defines the name, or as another of the project's files does it."""
    edits = (_module_imports if site.source.language.dotted_imports else _written_imports)(copy, site, name)
    yield from ((edit, 0.7 / rank**2) for rank, edit in enumerate(islice(dict.fromkeys(edits), 5), 1))


def _written_imports(copy: WorkingCopy, site: Site, name: str) -> Iterator[Edit]:
    source, language = site.source, site.source.language
    paths = sorted(path for path in copy.snapshot.files if path.endswith(language.suffixes))[:_MOST_FILES]
    texts = {path: copy.snapshot.read(path).decode(errors="replace") for path in (source.path, *paths)}
    lines = [line.format(name) for line, names in language.phrases.imports.items() if name in names.split()]
    lines += language.import_statements(name, source.path, texts)
    # Where an import holds no relative path, another file's can be copied.
    copied = re.compile(rf"(?m)^(?:import |use )(?:static )?\S*[.:/\"]{name}\W?(?=\r?$)")
    lines += (line for text in texts.values() if name in text for line in copied.findall(text))
    return (place_import(source, line) for line in lines)


def _module_imports(copy: WorkingCopy, site: Site, name: str) -> Iterator[Edit]:
    source = site.source
    imports = (each for each in source.syntax.statements if each.node.type.startswith("import"))
    if own := [each for each in imports if name in re.findall(source.language.imported, text(each.node))]:
        # An import that is kept from the top may be slow or circular, so another function repeats it for itself.
        if own[0].function and site.statement and (function := site.statement.function):
            yield _import_within(source, function, own[0])
        return
    for module, _ in homes_of(copy, source, name).most_common():
        yield _add(source, module, name)
    for path in sorted(path for path in copy.snapshot.files if path.endswith(source.language.suffixes)):
        for module, aliased in re.findall(
            rf"(?m)^(?:from (\w\S*) )?import ([\w.]+ as {name})\b", copy.snapshot.read(path).decode(errors="replace")
        ):
            yield _add(source, module, aliased)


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
    if not re.search(CIRCULAR_IMPORT, target.message) or (source.path, site.line) not in target.frames:
        return
    if not statement or "import" not in statement.node.type or statement.node.parent != source.syntax.root:
        return
    names = set(re.findall(r"(?:import|as|,)[\s(]+(\w+)", text(statement.node)))
    edits = [Edit(statement.first, statement.last + 1, ())]
    for function in (each.node for each in source.syntax.statements if not each.function):
        body = function.child_by_field_name("body") if function.type == "function_definition" else None
        if body and any(is_variable(node) and text(node) in names for node in walk(body)):
            edits.append(_import_within(source, function, statement))
    yield edits, 0.5 if len(edits) <= _MOST_USERS else 0.05


def _import_within(source: Source, function: Node, statement: Statement) -> Edit:
    """Repeats the import at the start of the function, below its docstring."""
    body = (function.child_by_field_name("body") or function).named_children
    opening = next((node for node in body if not re.match("[rRuU]?[\"']", text(node))), body[-1])
    spot, margin = first_line(opening), source.margin(statement.first)
    lines = [source.margin(spot) + source.line(number).removeprefix(margin) for number in statement.lines]
    return Edit(spot, spot, (*lines, *[""] * ("import" not in opening.type)))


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
    for path in sorted(
        path for path in copy.snapshot.files if path.endswith(source.language.suffixes) and path != source.path
    ):
        content = copy.snapshot.read(path).decode(errors="replace")
        neighbour = PurePosixPath(path).parent == PurePosixPath(source.path).parent
        file = PurePosixPath(path).with_suffix("")
        packages = (
            [part.name for part in file.parents if f"{part}/__init__.py" in copy.snapshot.files]
            if name in content or name == file.name
            else []
        )
        if name == file.name and not copy.is_test(path):
            homes["." if relative and neighbour else ".".join(packages[::-1])] += 2
        if name not in content:
            continue
        imported = re.findall(rf"^(?:from (\S+) )?import (?:\w+, )*{name}\b(?! as|\.)", content, re.MULTILINE)
        homes.update({module: 3 for module in imported if neighbour or not module.startswith(".")})
        if not copy.is_test(path) and re.search(
            rf"^((async def|def|class) {name}\b|{name}( ?:.*)? =)", content, re.MULTILINE
        ):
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
