"""How often each abstracted edit was made, out of the times that its left side stood in a changed line."""

import lzma
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from index.edits.abstract import abstract
from index.edits.spans import Line, Span
from index.history import Commit
from index.languages import Language

Row = tuple[float, list[tuple[str, float]]]
"""How often a left side occurred in one context, and how often it became each right side, commonest first."""

_MAX_TOKENS = 60
# How many occurrences a context needs before it counts for as much as the wider one that it backs off to.
_PATIENCE = 60.0
_RAREST = 4e-6


@dataclass(frozen=True)
class Example:
    before: str
    after: str
    weight: float
    source: str
    """An edit's standing is the number of different sources, such as commits, that made it."""


def weight(edits_in_commit: int, is_fix: bool, in_test: bool) -> float:
    """Repairs are small, say so, and leave tests alone; a sweeping change is one decision made many times."""
    return float((1.0 if is_fix else 0.5) * (0.4 if in_test else 1.0) / max(1.0, edits_in_commit / 2) ** 0.6)


def examples(commits: Iterable[Commit], language: Language) -> list[Example]:
    """The distinct one-line edits of these commits."""
    found: dict[tuple[str, str], Example] = {}
    for commit in commits:
        for edit in commit.edits:
            if edit.is_one_line and edit.language == language.name:
                pair = edit.before.strip(), edit.after.strip()
                found[pair] = Example(*pair, weight(len(commit.edits), commit.is_fix, edit.in_test), commit.sha)
    return list(found.values())


class Counts:
    def __init__(self, rows: dict[str, Row], packed: dict[str, str] | None = None) -> None:
        self._rows = rows
        self._packed = packed or {}

    @classmethod
    def mine(cls, seen: Sequence[Example], language: Language, *, sources: int = 1, sample: int | None = None) -> Self:
        """Keeps edits that enough `sources` made. Occurrences cost the most, so they can be counted in a `sample`."""
        made: defaultdict[tuple[str, str], list[tuple[Example, tuple[str, ...]]]] = defaultdict(list)
        lines = []
        for example in seen:
            before, after = Line(example.before, language), Line(example.after, language)
            if before.is_prose or after.is_prose or len(before.tokens) > _MAX_TOKENS:
                continue
            changes = abstract(before, after)
            lines.append((example, changes))
            for span, right in changes:
                made[span.left, right].append((example, before.contexts(span.start, span.end)))
        rights: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for (left, right), uses in made.items():
            if len({example.source for example, _ in uses}) >= sources:
                for example, contexts in uses:
                    for context in contexts:
                        rights[f"{left}\t{context}"][right] += example.weight
        stride = -(-len(lines) // sample) if sample and lines else 1
        unchanged: defaultdict[str, float] = defaultdict(float)
        for example, changes in lines[::stride]:
            before = Line(example.before, language)
            changed = {span for span, right in changes if right in rights.get(f"{span.left}\t", ())}
            for span in before.spans():
                if f"{span.left}\t" in rights and span not in changed:
                    for context in before.contexts(span.start, span.end):
                        unchanged[f"{span.left}\t{context}"] += example.weight * stride
        rows: dict[str, Row] = {key: (total, []) for key, total in unchanged.items() if total > _PATIENCE / 4}
        for key, counts in rights.items():
            total = unchanged.get(key, (stride - 1) / 8) + sum(counts.values())
            rows[key] = (total, sorted(counts.items(), key=lambda item: (-item[1], item[0])))
        return cls(rows)

    @classmethod
    def load(cls, path: Path) -> Self:
        # Rows stay as text until a line needs them: most never do.
        fields = lzma.decompress(path.read_bytes()).decode().split("\n")
        return cls({}, dict(zip(fields[::2], fields[1::2], strict=True)))

    def save(self, path: Path) -> None:
        fields = []
        for key, (total, rights) in sorted(self._rows.items()):
            fields += [key, "\t".join([f"{total:.3g}", *(f"{right}\t{count:.2g}" for right, count in rights)])]
        path.write_bytes(lzma.compress("\n".join(fields).encode()))

    def edits(self) -> Counter[str]:
        """The weighted count of each abstracted edit, by its key."""
        keys = [key for key in (*self._rows, *self._packed) if key.endswith("\t")]
        rows = {key[:-1]: self._row(key) for key in keys}
        return Counter({edit_key(left, right): n for left, row in rows.items() if row for right, n in row[1]})

    def evidence(self, left: str) -> float:
        """How often this left side was edited."""
        row = self._row(f"{left}\t")
        return sum(count for _, count in row[1]) if row else 0.0

    def predict(self, line: Line, span: Span, doubt: float) -> dict[str, float]:
        """The chance of each right side. `doubt` is added to the occurrences, to temper left sides seldom seen."""
        chances: dict[str, float] = {}
        if (anywhere := self._row(f"{span.left}\t")) is None:
            return chances
        _, left, right, both, wide = (self._row(f"{span.left}\t{c}") for c in line.contexts(span.start, span.end))
        shares = []
        remaining = 1.0
        for tier in ((wide,), (both,), (left, right)):
            taken = 0.0
            for row in filter(None, tier):
                share = remaining / len(tier) / (row[0] + _PATIENCE)
                shares.append((share, row))
                taken += share * row[0]
            remaining -= taken
        for share, (_, rights) in (*shares, (remaining / (anywhere[0] + doubt), anywhere)):
            for text, count in rights:
                if (chance := share * count) < _RAREST:
                    break
                chances[text] = chances.get(text, 0.0) + chance
        return chances

    def _row(self, key: str) -> Row | None:
        row = self._rows.get(key)
        if row is None and key in self._packed:
            total, *fields = self._packed[key].split("\t")
            row = self._rows[key] = (float(total), list(zip(fields[::2], map(float, fields[1::2]), strict=True)))
        return row


def edit_key(left: str, right: str) -> str:
    return f"{left} => {right}".strip()
