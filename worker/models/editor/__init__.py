"""The modify step: deletes and inserts tokens in a suspect line, or in another stage's candidate for it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from rapidfuzz import fuzz, process

from index.edits.render import render
from index.edits.spans import Line
from index.languages import PYTHON
from worker.models.editor.levenshtein import Levenshtein
from worker.models.editor.oracle import oracle
from worker.models.editor.refinement import Refinement
from worker.models.network import storage
from worker.models.network.context import fits, lex, loose_brackets, surroundings
from worker.models.weights import shipped

_LOOKALIKES = 8
_DRAFTS_AT_ONCE = 16


@dataclass(frozen=True)
class Draft:
    before: str
    line: str
    after: str
    """The code above, the suspect line, and the code below. Give the whole file: only what fits is read."""
    draft: str
    """What to refine: the line itself, or a candidate for it."""
    hint: str = ""
    """What the reviewer asked for, or the error. The editor can write the names in it."""


class Editor:
    def __init__(self, network: Levenshtein) -> None:
        self.network = network

    @classmethod
    def load(cls, path: Path | None = None, device: str = "cpu") -> Self:
        """The shipped weights, or those at `path` (see `worker.models.weights`). Raises SargamError if damaged."""
        return cls(storage.load(Levenshtein, path or shipped("editor"), device))

    @torch.inference_mode()
    def refine(self, drafts: Sequence[Draft], alternatives: int = 8) -> list[list[tuple[str, float]]]:
        """For each draft, new versions of its line without indentation, likeliest first, with their probabilities.

        The suspect line is never among them, so they sum to little where it looks right; a candidate that needs no
        change is. Drafts of one site share one encoding. A line that is empty or over-long gets no alternatives.
        """
        by_site = defaultdict(list)
        for draft in dict.fromkeys(drafts):
            if fits(draft.line) and fits(draft.draft):
                by_site[draft.before, draft.line, draft.after, draft.hint].append(draft)
        refined: dict[Draft, list[tuple[str, float]]] = {}
        for site in by_site.values():
            for start in range(0, len(site), _DRAFTS_AT_ONCE):
                some = site[start : start + _DRAFTS_AT_ONCE]
                refined.update(zip(some, self._refine_site(some, alternatives), strict=True))
        return [refined.get(draft, []) for draft in drafts]

    def _refine_site(self, drafts: list[Draft], alternatives: int) -> list[list[tuple[str, float]]]:
        site, words = drafts[0], lex(drafts[0].line)
        above, below = surroundings(site.before, site.after)
        context = self.network.context(
            above, words, below, _lookalikes(words, f"{site.before}\n{site.after}"), site.hint
        )
        encoded = [tuple(context.encode(lex(draft.draft))) for draft in drafts]
        answers = []
        for draft, ends in zip(drafts, Refinement(self.network, context, alternatives + 4).run(encoded), strict=True):
            ends.pop(tuple(context.line), None)
            # Other brackets than these would not fit the lines around, whether or not the bug is a missing one.
            fitting = (line for line in ends if loose_brackets(context.decode(line)) in ([], loose_brackets(words)))
            best = sorted(fitting, key=lambda line: -ends[line])[:alternatives]
            answers.append([(_written(draft.draft, context.decode(line)), ends[line]) for line in best])
        return answers


def _lookalikes(words: Sequence[str], code: str) -> list[str]:
    """The file's names that are spelt most like the line's, however far away they are."""
    names = sorted(set(re.findall(r"[^\W\d]\w+", code)).difference(words))
    matches = [
        match
        for word in dict.fromkeys(filter(str.isidentifier, words))
        for match in process.extract(word, names, scorer=fuzz.ratio, limit=3, score_cutoff=70)
    ]
    return [name for name, _, _ in sorted(matches, key=lambda match: -match[1])[:_LOOKALIKES]]


def _written(draft: str, words: Sequence[str]) -> str:
    """Spaced as the draft is wherever that is unchanged."""
    line = Line(draft.strip(), PYTHON)
    origins = oracle(line.texts, words).origins
    return render(line, [word if origin < 0 else origin for word, origin in zip(words, origins, strict=True)])
