"""The editor's training batches: real fixes and planted bugs, each with a draft such as a repair would hand over."""

import keyword
import random
from collections.abc import Sequence
from itertools import chain

from worker.models.editor.levenshtein import make_batch
from worker.models.network.context import LONGEST_LINE, UNKNOWN, Context, lex
from worker.models.network.transformer import Batch, Transformer
from worker.models.training.corruption import Words, corrupt
from worker.models.training.examples import Code, Fix, Line

Example = tuple[Context, Words, Words]
# Most lines that a repair suspects are correct, and the editor should be able to say so.
_CORRECT_SHARE = 0.08
_SECOND_BUG = 0.08
_UNHINTED = 0.15
_HINTED_SHARE = 0.3
_NEARBY_LINES = 8


def can_write(network: Transformer, fix: Fix) -> bool:
    """Whether every token of the fix is in the vocabulary or the context."""
    return _context(network, fix.line, lex(fix.bug), fix.intent) is not None


def fix_batch(network: Transformer, fixes: Sequence[Fix]) -> Batch:
    """The fixes with no random changes, for evaluation."""
    examples = [
        (network.context(f.line.above, lex(f.bug), f.line.below, hint=f.intent), lex(f.bug), lex(f.line.text))
        for f in fixes
    ]
    return make_batch(examples, random.Random(0))


def draw_drafts(
    network: Transformer, code: Code, fixes: Sequence[Fix], real_share: float, size: int, rng: random.Random
) -> Batch:
    examples: list[Example] = []
    band = _band(code.draw(rng))
    while len(examples) < size:
        fix = rng.choice(fixes) if rng.random() < real_share else None
        line = fix.line if fix else code.draw(rng)
        if _band(line) == band and (example := _example(network, line, fix, rng)):
            examples.append(example)
    return make_batch(examples, rng)


def _band(line: Line) -> int:
    """A batch holds lines of like length, or most of the decoder's work would go on padding."""
    return min(len(lex(line.text)) // 8, 2)


def _example(network: Transformer, line: Line, fix: Fix | None, rng: random.Random) -> Example | None:
    target = lex(line.text)
    nearby = tuple(chain.from_iterable(map(lex, [*line.above[-_NEARBY_LINES:], *line.below[: _NEARBY_LINES // 2]])))
    if fix:
        bug = lex(fix.bug)
    else:
        bug = corrupt(target, nearby, rng)
        if (chance := rng.random()) < _SECOND_BUG:
            bug = corrupt(bug, nearby, rng)
        elif chance > 1 - _CORRECT_SHARE:
            bug = target
        elif bug == target:
            # No bug could be planted. Few such lines are kept, or they would make up most of the correct ones.
            return None if rng.random() > _CORRECT_SHARE / 4 else _with_draft(network, line, bug, bug, "")
    chance = rng.random()
    if fix and fix.mistakes and chance < 0.3:
        draft = lex(rng.choice(fix.mistakes))
    elif chance < 0.8:
        draft = bug
    else:
        draft = corrupt(target if chance < 0.88 else bug, nearby, rng)
    hint = fix.intent if fix else _planted_hint(bug, target, nearby, rng)
    return _with_draft(network, line, bug, draft, hint if rng.random() > _UNHINTED else "")


def _planted_hint(bug: Words, target: Words, nearby: Words, rng: random.Random) -> str:
    """Names such as an error holds: some that the fix changes, perhaps, among others that it leaves alone."""
    changed = sorted({*bug} ^ {*target})
    others = [*bug, *nearby]
    words = [word for word in changed if rng.random() < _HINTED_SHARE] + rng.choices(others, k=rng.randrange(12))
    rng.shuffle(words)
    return " ".join(word for word in words if word.isidentifier() and not keyword.iskeyword(word))


def _with_draft(network: Transformer, line: Line, bug: Words, draft: Words, hint: str) -> Example | None:
    context = _context(network, line, bug, hint) if len(draft) <= LONGEST_LINE else None
    return (context, draft, lex(line.text)) if context else None


def _context(network: Transformer, line: Line, bug: Words, hint: str) -> Context | None:
    if len(bug) > LONGEST_LINE:
        return None
    context = network.context(line.above, bug, line.below, hint=hint)
    return None if UNKNOWN in context.writable(context.encode(lex(line.text))) else context
