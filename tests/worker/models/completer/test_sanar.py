import random

import pytest
import torch

from bench.models.twin import OnePass, Twin
from worker.models.completer import Completer, Gap
from worker.models.completer.sanar import KEYWORD, LITERAL, NAME, OPERATOR, Sanar, glance, make_batch
from worker.models.network.context import lex
from worker.models.network.transformer import stack
from worker.models.training.loop import Plan, fit


def task(rng):
    """Both the line's length and a name in it depend on the line above."""
    name = f"{rng.choice('abcdef')}_{rng.randrange(10**6)}"
    return rng.choice([(f"{name} = open()", f"{name}.close()"), (f"if {name} is not None:", f"return {name}")])


TASKS = [task(random.Random(seed)) for seed in range(10)]


def taught(network):
    def draw_batch(rng):
        return make_batch(
            [(network.context([above], (), []), lex(line)) for above, line in (task(rng) for _ in range(16))]
        )

    fit(network, [torch.optim.AdamW(network.parameters())], draw_batch, Plan(steps=150, rate=5e-3))
    return network


@torch.inference_mode()
def written(network, decode):
    contexts = [network.context([above], (), []) for above, _ in TASKS]
    return [context.decode(decode(network, network.encode(stack([context])))) for context in contexts]


def one_pass(network, memory):
    return OnePass(network)(memory)


def test_learns_from_nothing_to_write_a_line_in_one_pass(tiny):
    network = Sanar(*tiny).eval()
    assert not set(written(network, one_pass)) & {lex(line) for _, line in TASKS}
    assert written(taught(network), one_pass) == [lex(line) for _, line in TASKS]
    offers = Completer(network).complete([Gap(above, "") for above, _ in TASKS])
    assert [lines[0][0] for lines in offers] == [line for _, line in TASKS]


def test_the_twin_learns_the_same_task_and_decodes_it_from_its_cache(tiny):
    assert written(taught(Twin(*tiny)), Twin.greedy) == [lex(line) for _, line in TASKS]


SYNTAX = torch.tensor([[KEYWORD] * 4 + [NAME] * 4 + [OPERATOR] * 4 + [LITERAL] * 4 + [0] * 4] * 50)


def test_syntax_aware_glancing_reveals_each_kind_by_its_quota():
    shown = glance(SYNTAX, torch.full((50,), 4.0), guided_share=1)
    assert shown.view(50, 5, 4).sum(2).tolist() == [[2, 1, 1, 0, 0]] * 50


@pytest.mark.parametrize("count", [0, 3, 16])
def test_random_glancing_reveals_the_count_asked_for_and_never_padding(count):
    shown = glance(SYNTAX, torch.full((50,), count), guided_share=0)
    assert shown.sum(1).tolist() == [count] * 50
    assert not shown[:, 16:].any()
