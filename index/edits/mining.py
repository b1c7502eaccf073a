"""Counts the abstracted edits in a set of one-line changes and short insertions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from index.edits.abstract import abstract
from index.edits.counts import Counts
from index.edits.gaps import LEFT, Gap
from index.edits.spans import Line
from index.history import Commit
from index.languages import Language

_MAX_TOKENS = 60
# A context that saw no edit is worth a row only once it has occurred this often.
_SELDOM = 2.0
_LONE_WEIGHT = 0.1
# Stands for the insertions that cannot be abstracted, which still count among the occurrences.
_UNKNOWN = "?"
_LONE_DISCOUNT = 0.3


@dataclass(frozen=True)
class Example:
    before: str
    after: str
    weight: float
    commit: str
    above: str = ""
    below: str = ""
    """What surrounds an insertion, which has no `before`."""


def weight(edits_in_commit: int, is_fix: bool, in_test: bool) -> float:
    """Repairs are small, say so, and leave tests alone; a sweeping change is one decision made many times."""
    return float((1.0 if is_fix else 0.5) * (0.4 if in_test else 1.0) / max(1.0, edits_in_commit / 2) ** 0.6)


def examples(commits: Iterable[Commit], language: Language) -> list[Example]:
    """The distinct one-line edits and short insertions of these commits."""
    found: dict[tuple[str, ...], Example] = {}
    for commit in commits:
        for edit in commit.edits:
            if (edit.is_one_line or edit.is_insertion) and edit.language == language.name:
                worth = weight(len(commit.edits), commit.is_fix, edit.in_test)
                key = edit.before.strip() or edit.above, edit.after.strip()
                found[key] = Example(edit.before, edit.after, worth, commit.sha, edit.above, edit.below)
    return list(found.values())


def mine(seen: Sequence[Example], language: Language, *, prune: bool = False, sample: int | None = None) -> Counts:
    """`prune` drops or discounts edits that only one commit made.

    Counting where left sides stood untouched costs the most, so that can be done on a `sample` of the lines.
    """
    uses: defaultdict[tuple[str, str], list[tuple[Example, tuple[str, ...]]]] = defaultdict(list)
    totals: defaultdict[str, float] = defaultdict(float)
    lines = []
    for example in seen:
        if not example.before:
            gap = Gap(example.above, example.below, language)
            if layout := gap.layout(example.after):
                uses[LEFT, gap.abstract(layout) or _UNKNOWN].append((example, gap.contexts()))
            continue
        before = Line(example.before.strip(), language)
        if (
            before.is_prose
            or len(before.tokens) > _MAX_TOKENS
            or (after := Line(example.after.strip(), language)).is_prose
        ):
            continue
        changes = abstract(before, after)
        lines.append((example, {span[:3] for span, _ in changes}))
        for span, right in changes:
            uses[span.left, right].append((example, before.contexts(span.start, span.end)))
    made: defaultdict[str, defaultdict[str | int, float]] = defaultdict(lambda: defaultdict(float))
    for left, right in sorted(uses):
        scale = 0.0 if right == _UNKNOWN else _credit(right, [each for each, _ in uses[left, right]]) if prune else 1.0
        position = len(made.get(left, ()))
        for example, contexts in uses[left, right]:
            for key in (left, *(f"{left}\t{context}" for context in contexts)):
                totals[key] += example.weight
                if scale:
                    made[key][right if key == left else position] += example.weight * scale
    stride = -(-len(lines) // sample) if sample and lines else 1
    for example, touched in lines[::stride]:
        before, share = Line(example.before.strip(), language), example.weight * stride
        for left, start, end, _, _ in before.spans():
            if left in made and (left, start, end) not in touched:
                totals[left] += share
                for context in before.contexts(start, end):
                    totals[f"{left}\t{context}"] += share
    rows = {
        key: f"{total:.2g}"
        for key, total in totals.items()
        if total > _SELDOM * stride and key.partition("\t")[0] in made
    }
    for key, counts in made.items():
        # A sample misses most of what is rare.
        total = totals[key] + (stride - 1) / 8
        rows[key] = "\t".join([f"{total:.3g}", *(f"{right}\t{count:.2g}" for right, count in counts.items())])
    return Counts(rows)


def _credit(right: str, uses: list[Example]) -> float:
    """An edit from a single commit may be a fluke. It stays, discounted, if it is simple and looks like a repair."""
    if len({example.commit for example in uses}) > 1:
        return 1.0
    return _LONE_DISCOUNT / len(uses) if uses[0].weight >= _LONE_WEIGHT and right.count("?") < 2 else 0.0
