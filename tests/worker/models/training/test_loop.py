import copy
from dataclasses import replace
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from bench.models.muon import Muon
from index.errors import SargamError
from worker.models.completer.sanar import Sanar
from worker.models.training import loop
from worker.models.training.examples import Code
from worker.models.training.gaps import draw_gaps
from worker.models.training.loop import Plan, fit

CODE = Code([[f"name_{n} = open({n})" for n in range(20)]])


def trained(start, plan, progress=lambda step, share: None):
    network = copy.deepcopy(start)
    fit(network, [torch.optim.AdamW(network.parameters())], partial(draw_gaps, network, CODE, 4), plan, progress)
    return torch.nn.utils.parameters_to_vector(network.parameters())


def test_the_seed_decides_the_result(tiny):
    start, plan = Sanar(*tiny), Plan(steps=5, rate=1e-3, seed=1)
    assert torch.equal(trained(start, plan), trained(start, plan))
    assert not torch.equal(trained(start, plan), trained(start, replace(plan, seed=2)))


def test_an_interrupted_run_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    start, plan = Sanar(*tiny), Plan(steps=8, rate=1e-3, checkpoint=tmp_path / "run.checkpoint")

    def interrupt(step, share):
        if step == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(start, plan, interrupt)
    steps = []
    resumed = trained(start, plan, lambda step, share: steps.append(step))
    assert steps == [6, 7, 8]
    assert torch.equal(resumed, trained(start, replace(plan, checkpoint=None)))


@pytest.mark.parametrize("content", [b"", b"nonsense", b"PK\x03\x04 cut short"])
def test_a_damaged_checkpoint_is_named(tiny, tmp_path, content):
    (tmp_path / "run.checkpoint").write_bytes(content)
    with pytest.raises(SargamError, match=r"run\.checkpoint is damaged"):
        trained(Sanar(*tiny), Plan(steps=2, rate=1e-3, checkpoint=tmp_path / "run.checkpoint"))


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_steps_against_the_gradient_by_about_as_much_in_every_direction(shape):
    matrix = torch.nn.Parameter(torch.zeros(shape))
    matrix.grad = torch.randn(shape) * torch.logspace(0, 1.5, shape[0])[:, None]
    optimiser = Muon([matrix], weight_decay=0)
    optimiser.param_groups[0]["lr"] = 1.0
    optimiser.step()
    singular = torch.linalg.svdvals(matrix.detach())
    assert singular.max() / singular.min() < 2
    assert (matrix * matrix.grad).sum() < 0


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_batches_made_by_workers_give_the_same_weights(tiny):
    start, plan = Sanar(*tiny), Plan(steps=4, rate=1e-3)
    assert torch.equal(trained(start, replace(plan, workers=1)), trained(start, plan))


def test_a_run_that_is_out_of_time_ends_with_its_schedule_complete(tiny, monkeypatch):
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=count().__next__))
    shares = []
    trained(Sanar(*tiny), Plan(steps=1000, rate=1e-3, seconds=10), lambda step, share: shares.append(share))
    assert shares == [n / 10 for n in range(1, 10)]
