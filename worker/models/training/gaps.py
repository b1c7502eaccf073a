"""The completer's training batches: lines taken out of real code."""

import random
from collections.abc import Sequence

from worker.models.completer.sanar import make_batch
from worker.models.network.context import lex
from worker.models.network.transformer import Batch, Transformer
from worker.models.training.examples import Code, Line

# Someone who is still writing a function has nothing below the line.
_OPEN_ENDED = 0.1


def gap_batch(network: Transformer, lines: Sequence[Line]) -> Batch:
    return make_batch([(network.context(line.above, (), line.below), lex(line.text)) for line in lines])


def draw_gaps(network: Transformer, code: Code, size: int, rng: random.Random) -> Batch:
    lines = [code.draw(rng) for _ in range(size)]
    return gap_batch(network, [Line(x.above, x.text, ()) if rng.random() < _OPEN_ENDED else x for x in lines])
