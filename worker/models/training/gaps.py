"""The completer's lessons: lines taken out of real code."""

import random
from collections.abc import Sequence

from worker.models.completer.sanar import lesson
from worker.models.network.scene import lex
from worker.models.network.transformer import Batch, Transformer
from worker.models.training.examples import Code, Line

# Someone who is still writing a function has nothing below the line.
_OPEN_ENDED = 0.1


def gap_lesson(network: Transformer, lines: Sequence[Line]) -> Batch:
    return lesson([(network.scene(line.above, (), line.below), lex(line.text)) for line in lines])


def draw_gaps(network: Transformer, code: Code, size: int, rng: random.Random) -> Batch:
    lines = [code.draw(rng) for _ in range(size)]
    return gap_lesson(network, [Line(x.above, x.text, ()) if rng.random() < _OPEN_ENDED else x for x in lines])
