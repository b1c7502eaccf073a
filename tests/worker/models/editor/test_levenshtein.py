import itertools
import math
import random

import pytest
import torch

from worker.models.editor import Draft, Editor
from worker.models.editor.levenshtein import EDITED, JUST_EDITED, UNTOUCHED, Levenshtein, make_batch
from worker.models.editor.refinement import likeliest_edits
from worker.models.network.context import lex
from worker.models.training.loop import Plan, fit


def task(rng):
    """The fix needs a deletion, and a name that only the line above holds."""
    limit, index = (f"{rng.choice('abcdef')}_{rng.randrange(10**6)}" for _ in range(2))
    return f"def f({limit}):", f"if {index} <= None:", f"if {index} < {limit}:"


def test_learns_from_nothing_to_edit_with_names_that_it_never_saw(tiny):
    network = Levenshtein(*tiny)

    def draw_batch(rng):
        tasks = [task(rng) for _ in range(16)]
        return make_batch(
            [(network.context([above], lex(bug), []), lex(bug), lex(fix)) for above, bug, fix in tasks], rng
        )

    tasks = [task(random.Random(seed)) for seed in range(10)]

    def solved():
        answers = Editor(network.eval()).refine([Draft(above, bug, "", bug) for above, bug, _ in tasks], 2)
        return sum(bool(offers) and offers[0][0] == fix for offers, (_, _, fix) in zip(answers, tasks, strict=True))

    assert solved() == 0
    fit(network, [torch.optim.AdamW(network.parameters())], draw_batch, Plan(steps=120, rate=5e-3))
    assert solved() == len(tasks)


@pytest.mark.parametrize("seed", range(5))
def test_the_likeliest_edits_are_those_that_enumeration_finds(seed):
    torch.manual_seed(seed)
    table = (torch.randn(5, 3, 3) + torch.tensor([2.0, 0, 0])).softmax(-1).tolist()

    def probability(choices):
        states = [
            JUST_EDITED if at and choices[at - 1] else EDITED if any(choices[:at]) else UNTOUCHED for at in range(5)
        ]
        return math.prod(table[at][states[at]][choices[at]] for at in range(5))

    every = sorted((probability(c) for c in itertools.product(range(3), repeat=5) if any(c)), reverse=True)
    (nothing, unchanged), *edits = likeliest_edits(table, 4)
    assert (nothing, unchanged) == ({}, pytest.approx(probability([0] * 5)))
    assert [p for _, p in edits] == pytest.approx(every[:4])
    assert [probability([edit.get(at, 0) for at in range(5)]) for edit, _ in edits] == pytest.approx(every[:4])
