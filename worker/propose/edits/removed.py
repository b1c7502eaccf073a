"""What the branch removed. A refactoring often drops something by accident, or misses a use of an old name."""

import re
from difflib import SequenceMatcher

from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import ratio

from index.languages import Language
from index.parsing.source import Edit
from index.tokens import tokenize
from worker.contract.site import Site
from worker.propose.edits.statements import Edits
from worker.workspace.copy import WorkingCopy

_LONGEST_HUNK = 6


def restore_removed(site: Site, hunks: list[Edit]) -> Edits:
    source = site.source
    for hunk in hunks:
        if not (hunk.first <= site.line < hunk.stop or hunk.first == hunk.stop in (site.line, site.line + 1)):
            continue
        size = max(len(hunk.lines), hunk.stop - hunk.first)
        if size <= _LONGEST_HUNK:
            yield hunk, 0.1 / size
        present = {line.strip() for line in source.lines[hunk.first - 1 : hunk.stop - 1]}
        lost = [code for line in hunk.lines if (code := line.strip()) and code not in present]
        for code in sorted(lost, key=lambda code: -ratio(code, site.code))[:12]:
            likeness = (ratio(code, site.code) / 100) ** 3
            yield source.rewrite(site.line, code), 0.06 * likeness
            for spot in (site.line, site.line + 1):
                yield Edit(spot, spot, (source.margin(site.line) + code,)), 0.02 / len(lost)
            for partly in _partly_restored(site.code, code, source.language) if likeness > 0.15 else ():
                yield source.rewrite(site.line, partly), 0.12 * likeness


def renamed(copy: WorkingCopy, name: str) -> set[str]:
    """The words that the branch has put in this one's place, in any file."""
    found = set()
    for source in filter(None, map(copy.source, copy.branch.on_base)):
        for hunk in copy.branch.hunks(source):
            texts = "\n".join(hunk.lines), source.text(hunk.first, hunk.stop - 1)
            old, new = (re.findall(r"\w+|\S", text) for text in texts)
            changes = Levenshtein.editops(old, new) if name in old else ()
            found |= {new[op.dest_pos] for op in changes if op.tag == "replace" and old[op.src_pos] == name}
    return set(filter(str.isidentifier, found))


def _partly_restored(new: str, old: str, language: Language) -> list[str]:
    """The new line with one of its differences from the old one undone."""
    ours, theirs = tokenize(new, language), tokenize(old, language)
    matcher = SequenceMatcher(None, [token.text for token in ours], [token.text for token in theirs], autojunk=False)
    starts, old_starts = [0, *(token.end for token in ours)], [0, *(token.end for token in theirs)]
    return [
        (new[: starts[a]] + old[old_starts[c] : old_starts[d]] + new[starts[b] :]).strip()
        for tag, a, b, c, d in matcher.get_opcodes()
        if tag != "equal"
    ]
