"""The Levenshtein Transformer (Gu et al. 2019): one decoder, with heads that delete, open gaps and fill them.

The paper's heads decide each position alone, which cannot tell "this token or that" from "both". Here the first two
give one answer for each state of the edit so far, so a single pass still yields the probability of a whole edit.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from worker.models.editor.oracle import oracle
from worker.models.network.context import BEGIN, END, HOLE, PAD, Context, Vocabulary
from worker.models.network.transformer import Batch, Memory, Shape, Transformer, cross_entropy, padded, stack, visible

DELETE, OPEN, FILL = range(3)
UNTOUCHED, JUST_EDITED, EDITED = range(3)
WIDEST_GAP = 15
_NEW, _BEFORE_CUT, _AS_WRITTEN, _MARKS = 1, 2, 4, 5
_RANDOM_DROP = 0.05
_OWN_ROLL_IN = 4


class View(NamedTuple):
    """A decoder input: its symbols, how each differs from the suspect line, and where it stands in the context."""

    symbols: list[int]
    marks: list[int]
    places: list[int]


def view(line: Sequence[int], line_start: int, symbols: Sequence[int], head: int) -> View:
    written, current = [BEGIN, *line, END], [BEGIN, *symbols, END]
    deleted, _, origins = oracle(written, current)
    deleted.append(False)
    marks = [_NEW if origin < 0 else _BEFORE_CUT * deleted[origin + 1] for origin in origins]
    if written == current:
        marks = [_AS_WRITTEN] * len(marks)
    return View(current, [head * _MARKS + mark for mark in marks], [line_start + o if o >= 0 else 0 for o in origins])


def stack_views(views: Sequence[View], multiple: int = 1) -> Tensor:
    return torch.stack([padded(part, multiple) for part in zip(*views, strict=True)])


def _edit_views(
    line: Sequence[int], line_start: int, draft: Sequence[int], target: Sequence[int], kept: Sequence[int] | None = None
) -> tuple[list[View], list[list[int]]]:
    """Inputs and the oracle's answers for the deletion and placeholder heads. An answer is stored plus one."""
    deleted = oracle(draft, target).deleted
    if kept is None:
        kept = [symbol for symbol, gone in zip(draft, deleted, strict=True) if not gone]
    views = [view(line, line_start, draft, DELETE), view(line, line_start, kept, OPEN)]
    gaps = [min(count, WIDEST_GAP) + 1 for count in oracle(kept, target).gaps]
    return views, [[PAD, *(gone + 1 for gone in deleted), PAD], [*gaps, PAD]]


def make_batch(examples: Sequence[tuple[Context, Sequence[str], Sequence[str]]], rng: random.Random) -> Batch:
    """A training batch from contexts, each with a draft and its target."""
    views, answers, targets = [], [], []
    for context, draft_words, target_words in examples:
        draft, target = context.encode(draft_words), context.encode(target_words)
        kept = [s for s, gone in zip(draft, oracle(draft, target).deleted, strict=True) if not gone]
        if rng.random() < _RANDOM_DROP:
            start = rng.randrange(len(target))
            kept = target[:start] + target[start + rng.randint(1, 4) :]
        edit_views, edit_answers = _edit_views(context.line, context.line_start, draft, target, kept)
        # Holes are filled a few at a time when refining, so some are shown already filled.
        shown = max(0.0, rng.uniform(-0.5, 0.9))
        origins = oracle(kept, target).origins
        holed = [HOLE if o < 0 and rng.random() >= shown else s for s, o in zip(target, origins, strict=True)]
        views += [*edit_views, view(context.line, context.line_start, holed, FILL)]
        answers += [*edit_answers, [BEGIN, *context.writable(target), END]]
        targets.append(target)
    contexts = [context for context, _, _ in examples]
    return {
        **stack(contexts),
        "views": stack_views(views, 4),
        "answers": padded(answers, 4),
        "line": padded([[context.line_start, *context.line] for context in contexts]),
        "target": padded(targets),
    }


class Levenshtein(Transformer):
    def __init__(self, vocabulary: Vocabulary, shape: Shape) -> None:
        super().__init__(vocabulary, shape)
        self.marks = self.embedding(3 * _MARKS)
        self.deletion = nn.Linear(shape.width, 3 * 2)
        self.placeholder = nn.Linear(2 * shape.width, 3 * (WIDEST_GAP + 1))

    def read(self, views: Tensor, memory: Memory) -> Tensor:
        symbols, marks, places = views.to(self.device)
        index = places.view(len(memory.states), -1, 1).expand(-1, -1, self.shape.width)
        in_context = memory.states.gather(1, index).view(*places.shape, -1)
        return self.decode(self.embed(symbols, memory.slots) + self.marks(marks) + in_context, visible(symbols), memory)

    def choices(self, states: Tensor, head: int) -> Tensor:
        """Log-probabilities by position, state of the edit, and choice: keep or delete, or how many holes follow."""
        logits = (
            self.deletion(states) if head == DELETE else self.placeholder(torch.cat([states, states.roll(-1, 1)], -1))
        )
        return F.log_softmax(logits.float().unflatten(-1, (3, -1)), -1)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The losses, in nats for each example."""
        memory, answers = self.encode(batch), batch["answers"]
        states = self.read(batch["views"], memory)
        symbols = batch["views"][0, FILL::3]
        probabilities = self.distribution(states[FILL::3], memory)
        losses = {
            "delete": self._imitate(states[DELETE::3], answers[DELETE::3], DELETE),
            "open": self._imitate(states[OPEN::3], answers[OPEN::3], OPEN),
            "fill": (cross_entropy(probabilities, answers[FILL::3]) * (symbols == HOLE)).sum() / len(symbols),
        }
        if self.training:
            count = max(1, len(symbols) // _OWN_ROLL_IN)
            # Dividing by exponential noise and taking the largest draws from the distribution.
            drawn = (probabilities[:count].detach() / torch.empty_like(probabilities[:count]).exponential_())[
                ..., END + 1 :
            ]
            filled = torch.where(symbols[:count] == HOLE, drawn.argmax(-1) + END + 1, symbols[:count])
            losses["roll-in"] = self._correct_own(filled, batch, memory.part(0, count)) / _OWN_ROLL_IN
        return losses

    def _correct_own(self, filled: Tensor, batch: Batch, memory: Memory) -> Tensor:
        """The dual policy: the first two heads also learn from what the third really writes."""
        views, answers = [], []
        rows = (filled, batch["line"][: len(filled)], batch["target"][: len(filled)])
        for draft, (start, *line), target in zip(*(row.tolist() for row in rows), strict=True):
            own = _edit_views([*filter(None, line)], start, draft[1 : draft.index(END)], [*filter(None, target)])
            views += own[0]
            answers += own[1]
        states, wanted = self.read(stack_views(views, 4), memory), padded(answers, 4).to(self.device)
        return self._imitate(states[::2], wanted[::2], DELETE) + self._imitate(states[1::2], wanted[1::2], OPEN)

    def _imitate(self, states: Tensor, answers: Tensor, head: int) -> Tensor:
        just_edited = F.pad(answers > 1, (1, -1))
        progress = torch.where(just_edited, JUST_EDITED, torch.where(just_edited.cumsum(1) > 0, EDITED, UNTOUCHED))
        choices = self.choices(states, head)
        chosen = choices.flatten(2).gather(2, (progress * choices.shape[-1] + (answers - 1).clamp(min=0))[..., None])
        return -(chosen[..., 0] * (answers != PAD)).sum() / len(answers)
