"""Edits that a reviewer's words spell out."""

import re
from itertools import permutations

from rapidfuzz.fuzz import ratio

from worker.locate import Site
from worker.propose.statements import Edits
from worker.source import Edit

_TERM = r"(?:`([^`\n]+)`|([\w.]*\w|[-+*/<>=!%]+))"
_OLD_THEN_NEW = re.compile(rf"(?:replace|rename|change) {_TERM} (?:with|to|by|into) {_TERM}", re.IGNORECASE)
_NEW_THEN_OLD = re.compile(rf"{_TERM},? (?:here )?(?:instead of|rather than|not) {_TERM}", re.IGNORECASE)


def follow_request(site: Site, message: str) -> Edits:
    code, quoted = site.code, [span.strip() for span in re.findall(r"`+(?:\w*\n)?([^`]+)`+", message)]
    pairs = {(old, new): 0.5 for old, new in permutations(quoted[:6], 2) if new not in code}
    pairs |= {(found[0] or found[1], found[2] or found[3]): 0.9 for found in _OLD_THEN_NEW.findall(message)}
    pairs |= {(found[2] or found[3], found[0] or found[1]): 0.9 for found in _NEW_THEN_OLD.findall(message)}
    for (old, new), likelihood in pairs.items():
        edge = r"[-+*/<>=!%]" if not re.search(r"\w", old) else r"\w"
        pattern = rf"(?<!{edge}){re.escape(old)}(?!{edge})"
        if not re.search(pattern, code) or "\n" in new:
            continue
        yield site.source.rewrite(site.line, re.sub(pattern, new.replace("\\", r"\\"), code)), likelihood
    for span in quoted:
        if "\n" not in span and span not in code and ratio(span, code) > 60:
            yield site.source.rewrite(site.line, span), 0.7
    if re.search(r"\b(remove|delete|drop) (this|the) (line|statement|print)", message, re.IGNORECASE):
        yield Edit(site.line, site.line + 1, ()), 0.8
