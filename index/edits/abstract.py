"""Abstracts a one-line change into a right side for each view of the part that changed.

A right side is a list of words. `$0`, `$1`... keep a slot of the left side. `?N0` is a hole for a name, `?L0` for one
that the line already has, `?A0` for an attribute, `?S0` for a string and `?D0` for a number; holes with the same
number get the same filling. Any other word is a token of the language itself.
"""

from index.edits.spans import CLOSERS, Line, Span

_MAX_HOLES = 3
_MAX_WORDS = 14


def abstract(before: Line, after: Line) -> list[tuple[Span, str]]:
    old, new = before.texts, after.texts
    shared = min(len(old), len(new))
    prefix = next((i for i in range(shared) if old[i] != new[i]), shared)
    suffix = next((i for i in range(shared) if old[-1 - i] != new[-1 - i]), shared)
    growth = len(new) - len(old)
    if old == new:
        return []
    found: dict[int, tuple[Span, str]] = {}
    for span in sorted(before.spans(prefix, len(old) - suffix), key=lambda span: (span.end - span.start, -span.start)):
        # A gap has no slots, so it looks the same in every view.
        if span.level in found or span.end + growth < span.start or not _balanced(new[span.start : span.end + growth]):
            continue
        right = _right_side(before, after, span, span.end + growth)
        if right is not None:
            found[span.level] = (span, right)
    return list(found.values())


def _balanced(texts: list[str]) -> bool:
    awaited = []
    for text in texts:
        if text in CLOSERS:
            awaited.append(CLOSERS[text])
        elif text in ")]}" and (not awaited or awaited.pop() != text):
            return False
    return not awaited


def _right_side(before: Line, after: Line, span: Span, end: int) -> str | None:
    slots = [(n, before.texts[i:j]) for n, (label, i, j) in enumerate(span.slots) if label[0] == "$" and label != "$"]
    slots.sort(key=lambda slot: -len(slot[1]))
    words: list[str] = []
    holes: dict[str, str] = {}
    position = span.start
    while position < end:
        text, label = after.texts[position], after.labels[position]
        fits = [slot for slot in slots if after.texts[position : min(end, position + len(slot[1]))] == slot[1]]
        if fits:
            number, kept = next((slot for slot in fits if f"${slot[0]}" not in words), fits[0])
            words.append(f"${number}")
            position += len(kept)
            continue
        if label in ("$N", "$A", "$S", "$D"):
            kind = "L" if label == "$N" and text in before.texts else label[1]
            label = holes.setdefault(text, f"?{kind}{len(holes)}")
        elif label[0] in "$?" or not label.isascii():
            return None
        words.append(label)
        position += 1
    return " ".join(words) if len(holes) <= _MAX_HOLES and len(words) <= _MAX_WORDS else None
