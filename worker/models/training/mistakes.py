"""The wrong candidates that search makes of a buggy line, which the editor learns to put right."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

from index.adapt import Scope, adapt, starter_set
from index.edits.counts import Counts
from index.edits.spans import Line
from index.languages import PYTHON
from index.tokens import tokenize
from worker.models.training.examples import Fix

_CANDIDATES = 4
_NEARBY_LINES = 10


def with_mistakes(fix: Fix) -> Fix:
    """The real fix stays among them where search finds it, so that the editor learns when to leave well alone."""
    nearby = "\n".join([*fix.line.above[-_NEARBY_LINES:], fix.bug, *fix.line.below[:_NEARBY_LINES]])
    seen: dict[str, Counter[str]] = {kind: Counter() for kind in ("name", "attribute", "string", "number")}
    for previous, token in pairwise(tokenize(nearby)):
        if token.kind in seen:
            seen["attribute" if previous.text == "." else token.kind][token.text] += 1
    line = Line(fix.bug.strip(), PYTHON)
    found = adapt(line, Scope(*seen.values()), PYTHON, starter_set(PYTHON), Counts({}), (), _CANDIDATES)
    return replace(fix, mistakes=[adaptation.text for adaptation in found])
